"""What a Python script cannot do in the sandbox, and what `mrhost build` makes of one."""

import shutil
import sys

import pytest

from authoring import assert_counts_words, call, path_for
from bench.places import MRHOST
from harness import rows, run
from python_jobs import FAULTS, WORD_COUNT, lines, script, write

MEMORY_MIB = 48
SMALL_MEMORY = ["--plugin-memory", f"{MEMORY_MIB}M"]


def test_the_top_level_sees_only_modules(tmp_path):
    source = """
        import os, pathlib
        FILES = sorted(str(path) for path in pathlib.Path("/job").rglob("*") if path.is_file())
        SECRET = os.environ.get("SECRET", "unset")

        @mrhost.mapper
        def tell(line: str) -> Iterator[tuple[str, str]]:
            yield " ".join(FILES), SECRET

        def never() -> None:
            import again, helper, linked, notes.private.settings, renamed, tools
    """
    project = tmp_path / "project"
    write(tmp_path, {"private/settings.py": "", "project/notes/secret.txt": "", "project/helper.py": ""})
    (project / "linked.py").symlink_to(tmp_path / "private/settings.py")
    (project / "notes/private").symlink_to(tmp_path / "private")
    (project / "renamed.py").symlink_to(project / "notes/secret.txt")
    write(project, {"tools/__init__.py": ""})
    (project / "again").symlink_to("tools")
    shown = run(script(project, source), piped=b"\n", settings={"SECRET": "set"})
    assert shown == "/job/again/__init__.py /job/helper.py /job/job.py /job/tools/__init__.py\tunset\n"


def test_the_interpreter_that_finds_packages_imports_nothing_of_the_job(tmp_path):
    # Python 3.13 imports `linecache` before any command. This makes every version do so.
    interpreter = tmp_path / "python"
    interpreter.write_text(
        f"#!{sys.executable} -I\n"
        "import os, sys\n"
        "open('asked', 'w').close()\n"
        "os.execv(sys.executable, [sys.executable, *sys.argv[1:-1], 'import linecache' + sys.argv[-1]])\n"
    )
    interpreter.chmod(0o755)
    project = shutil.copytree(WORD_COUNT, tmp_path / "project")
    (project / "linecache.py").write_text("open('escaped', 'w').close()")
    settings = {"MRHOST_PYTHON": str(interpreter), "PYTHONPATH": str(project)}
    assert run(project, piped=b"a\n", cwd=project, settings=settings) == "a\t1\n"
    assert (project / "asked").exists()
    assert not (project / "escaped").exists()


def test_a_file_of_the_machine_cannot_be_opened(tmp_path):
    text = lines(tmp_path, f"open {tmp_path}/lines.txt")
    message = run(FAULTS, text, status=1)
    assert "FileNotFoundError" in message
    assert "--file NAME=PATH" in message


@pytest.mark.parametrize("module", ["numpy", "ctypes", "nowhere"])
def test_an_import_that_the_sandbox_cannot_serve_names_the_flag(module, tmp_path):
    message = run(script(tmp_path, f"import {module}"), status=1)
    assert "cannot load" in message
    assert "--unsandboxed" in message


def test_emitting_ten_times_the_memory(tmp_path):
    kibibytes = 10 * MEMORY_MIB * 1024
    flood = lines(tmp_path, f"flood {kibibytes}")
    assert rows(run(FAULTS, flood, *SMALL_MEMORY)) == [("flood0", "1024"), ("flood1", "1024")]
    # Without the combiner it is the reducer that reads it all.
    half = str(kibibytes * 1024 // 2)
    assert rows(run(FAULTS, flood, *SMALL_MEMORY, "--no-combiner")) == [("flood0", half), ("flood1", half)]


def test_reading_ten_times_the_memory(tmp_path):
    text = tmp_path / "large.txt"
    with text.open("w") as file:
        file.writelines(["read " + "x" * 16 * 1024 + "\n"] * (10 * MEMORY_MIB * 64))
    assert run(FAULTS, text, *SMALL_MEMORY, "--split-size", "1G") == "read\t0\n"


def test_a_build_is_made_again_only_after_a_change(tmp_path):
    project = shutil.copytree(WORD_COUNT, tmp_path / "count")
    component = tmp_path / "count.wasm"

    def build(succeeds=True):
        return call(
            MRHOST, "build", "--out-dir", tmp_path, cwd=project, path=path_for("python"), succeeds=succeeds
        )

    build()
    built = component.stat().st_mtime_ns
    assert_counts_words(component)
    run(project, "job.py", "-o", "out", cwd=project)
    build()
    assert component.stat().st_mtime_ns == built

    (project / "job.py").write_text("raise ValueError('changed')")
    assert "ValueError: changed" in build(succeeds=False)
