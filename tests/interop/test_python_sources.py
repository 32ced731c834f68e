"""Which files a Python job gets, and that a work folder knows the code that ran."""

import os
import subprocess
import sys
import time

import pytest

from bench.places import MRHOST
from harness import command, run, stream
from peak_memory import CODE_MIB, peak_mib
from python_jobs import WORD_COUNT, install, lines, script, write

LISTS_ITS_FILES = """
    import pathlib

    @mrhost.mapper
    def tell(line: str) -> Iterator[tuple[str, None]]:
        for root in "/job", "/packages":
            yield from ((str(path), None) for path in pathlib.Path(root).rglob("*") if path.is_file())

    def never() -> None:
        {}
"""
APP = {"app/__init__.py": "", "app/util.py": "", "app/other.py": "", "app/conf/service-account.json": ""}


def seen(folder, statement, *flags, **settings):
    job = script(folder / "project", LISTS_ITS_FILES.format(statement))
    return set(run(job, *flags, piped=b"\n", cwd=folder, settings=settings).split()) - {"/job/job.py"}


def test_beside_it_a_job_sees_only_what_it_imports(tmp_path):
    files = {"tools/__init__.py": "", "tools/text.py": "from . import words", "tools/words.py": ""}
    write(tmp_path / "project", APP | files | {"tools/unused.py": "", "settings.py": ""})
    statement = "from tools import text; 'app', 'import app'  # import settings"
    assert seen(tmp_path, statement) == {f"/job/{name}" for name in files}


def test_a_folder_of_pythonpath_shows_only_its_distributions(tmp_path):
    site = tmp_path / "site"
    write(site, APP | {"wanted/unrecorded.json": ""})
    requires = ["Needed.One (>=1)", "optional; extra == 'all'", "absent"]
    install(site, "wanted", {"wanted/__init__.py": "import app", "wanted/data.txt": ""}, requires)
    install(site, "needed-one", {"needed.py": ""})
    install(site, "optional", {"optional.py": ""})
    with (site / "wanted-1.0.dist-info/RECORD").open("a") as record:
        record.write("../project/job.py,,\nwanted/linked.json,,\n")
    (site / "wanted/linked.json").symlink_to(site / "app/conf/service-account.json")
    found = seen(tmp_path, "import wanted, app.util", PYTHONPATH=str(site))
    assert {path.removeprefix("/packages/") for path in found if "dist-info" not in path} == {
        "wanted/__init__.py",
        "wanted/data.txt",
        "needed.py",
    }
    inspect = [MRHOST, "inspect", tmp_path / "project/job.py"]
    shown = subprocess.check_output(inspect, env=os.environ | {"PYTHONPATH": str(site)}, text=True)
    listed = [
        str(tmp_path / "project/job.py"),
        "the distribution needed_one 1.0",
        "the distribution wanted 1.0",
    ]
    assert [line.strip() for line in shown.partition("imports\n")[2].splitlines()] == listed


def test_an_editable_install_shows_only_the_modules_that_are_imported(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    write(tmp_path / "checkout", APP | {"deploy.py": ""})
    install(site, "app", {"_app.pth": f"{tmp_path / 'checkout'}\n"})
    environment = str(tmp_path / "venv")
    assert seen(tmp_path, "'app'", VIRTUAL_ENV=environment) == set()
    found = seen(tmp_path, "import app.util, deploy", VIRTUAL_ENV=environment)
    assert {path for path in found if "/app/" in path or "deploy" in path} == {
        "/packages/app/__init__.py",
        "/packages/app/util.py",
    }


def test_the_operator_names_a_whole_folder(tmp_path):
    write(tmp_path, {f"more/{name}": "" for name in [*APP, ".env"]} | {"secret.py": ""})
    (tmp_path / "more/linked.py").symlink_to(tmp_path / "secret.py")
    assert seen(tmp_path, "pass", "--python-path", "more") == {f"/packages/{name}" for name in APP}
    inspect = [MRHOST, "inspect", "project/job.py", "--python-path=more"]
    assert "more/app/conf/service-account.json" in subprocess.check_output(inspect, cwd=tmp_path, text=True)
    assert "not a folder" in run(WORD_COUNT, "--python-path", "nowhere", cwd=tmp_path, status=2)


def rewrite(path, text):
    """Edits a file so that its size and time of change stay."""
    before = path.stat()
    # A file's `ctime` moves in ticks of the kernel.
    time.sleep(0.02)
    path.write_text(text)
    assert path.stat().st_size == before.st_size
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


TELLS_THE_WORD = """
    import word

    @mrhost.mapper
    def tell(line: str) -> Iterator[tuple[str, None]]:
        yield word.WORD, None
"""


@pytest.mark.parametrize(
    ("place", "flags"),
    [
        ("project", []),
        ("site", []),
        ("project", ["--unsandboxed"]),
        ("linked", ["--unsandboxed"]),
        ("path", ["--unsandboxed"]),
    ],
)
def test_a_work_folder_notices_an_edited_module(place, flags, tmp_path):
    job, module = script(tmp_path / "project", TELLS_THE_WORD), tmp_path / place / "word.py"
    write(module.parent, {"word.py": "WORD = 'old'"})
    if place == "site":
        install(module.parent, "word", {"word.py": "WORD = 'old'"})
    if place == "linked":
        (job.parent / "word.py").symlink_to(module)
    subprocess.run([sys.executable, "-m", "compileall", "-q", module.parent], check=True)
    settings = {"PYTHONPATH": f"{tmp_path / 'site'}:{tmp_path / 'path'}"}
    arguments = [job, lines(tmp_path, "a"), "--work-dir", tmp_path / "work", *flags]
    assert run(*arguments, settings=settings) == "old\n"
    rewrite(module, "WORD = 'new'")
    assert run(*arguments, settings=settings) == "new\n"


def test_an_edit_does_not_reach_an_unsandboxed_job_that_is_running(tmp_path):
    edits = "\n        open(word.__file__, 'w').write('WORD = \"new\"')"
    job = script(tmp_path, TELLS_THE_WORD + edits)
    write(tmp_path, {"word.py": "WORD = 'old'"})
    assert run(job, lines(tmp_path, *"abc"), "--split-size=2", "--unsandboxed").split() == ["old"] * 3


@pytest.mark.parametrize("edited", ["mapper.py", "word.py"])
def test_a_work_folder_notices_an_edited_script_with_an_absolute_path(edited, tmp_path):
    files = {
        "mapper.py": "import sys, word; sys.stdin.read(); print('old', word.WORD)",
        "word.py": "WORD = 'old'",
    }
    write(tmp_path, files)
    subprocess.run([sys.executable, "-m", "compileall", "-q", tmp_path], check=True)
    arguments = ["-input", lines(tmp_path, "a"), "-mapper", tmp_path / "mapper.py", "--work-dir=work"]
    assert stream(*arguments, "--unsandboxed", cwd=tmp_path) == "old old\t\n"
    rewrite(tmp_path / edited, files[edited].replace("old", "new"))
    assert "new" in stream(*arguments, "--unsandboxed", cwd=tmp_path)


def test_a_work_folder_notices_an_edit_on_a_commands_own_pythonpath(tmp_path):
    write(tmp_path, {"mapper.py": "import word; open(0).read(); print(word.WORD)", "lib/word.py": "WORD = 1"})
    arguments = ["-input", lines(tmp_path, "a"), "-mapper", "mapper.py", "--work-dir=work", "--unsandboxed"]
    for number in 1, 2:
        rewrite(tmp_path / "lib/word.py", f"WORD = {number}")
        assert stream(*arguments, "-cmdenv", f"PYTHONPATH={tmp_path}/lib", cwd=tmp_path) == f"{number}\t\n"


def test_a_command_that_changes_while_its_results_are_kept_fails(tmp_path):
    write(tmp_path, {"map.sh": 'cat; sleep 0.02; echo >> "$0"'})
    arguments = ["-input", lines(tmp_path, "a"), "-mapper", f"sh {tmp_path}/map.sh", "--unsandboxed"]
    assert "map.sh changed while" in stream(*arguments, "--work-dir=work", cwd=tmp_path, status=1)


def test_sandboxed_python_stays_within_its_memory(tmp_path):
    text = lines(tmp_path, *(f"w{number} the" for number in range(100_000)))
    # The compiler is not bounded, so its code must be in the cache.
    run(WORD_COUNT, piped=b"a\n")
    ended, peak = peak_mib(command(WORD_COUNT, text, "--memory=32M"))
    assert ended.returncode == 0, ended.stderr
    assert peak + CODE_MIB <= 32 + 64
