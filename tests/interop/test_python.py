"""Python plugins in the host. There are only three, since each takes seconds to build and to compile."""

import subprocess

import pytest

import seeded
from authoring import call, path_for
from bench.places import MRHOST, ROOT, plugin
from harness import contents, rows, run

MEMORY_MIB = 48
SMALL_MEMORY = ["--plugin-memory", f"{MEMORY_MIB}M"]


def build(name, folder):
    project = ROOT / "python-sdk/tests/jobs" / name
    call(MRHOST, "build", project, "--out-dir", folder, cwd=folder, path=path_for("python"))
    return folder / f"{name}.wasm"


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return build("faults", tmp_path_factory.mktemp("faults"))


@pytest.fixture
def lines(tmp_path):
    def write(*texts):
        (tmp_path / "lines.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
        return tmp_path / "lines.txt"

    return write


@pytest.mark.parametrize(
    "job",
    [
        ["wordcount-py"],
        ["wordcount", "--mapper", plugin("wordcount-py")],
        ["wordcount-py", "--mapper", plugin("wordcount")],
    ],
    ids=["python", "python into rust", "rust into python"],
)
def test_word_count_equals_rusts(job, lines, tmp_path):
    # Python also splits at Unicode's spaces, which the Rust job takes as parts of words.
    prose = [" ".join(line.split()) for line in seeded.prose(1, 20_000).split("\n")]
    text = lines(*prose, "naïve 😀 " + "long" * 100)
    run(*job, text, "-r", 3, "-o", tmp_path / "python")
    run("wordcount", text, "-r", 3, "-o", tmp_path / "rust")
    assert len(contents(tmp_path / "rust")["part-r-00002"]) > 100
    assert contents(tmp_path / "python") == contents(tmp_path / "rust")


def test_every_role(tmp_path):
    files = {
        "sales.csv": "day,area,amount\n2024-01-01,north,1.50\n2024-01-01,north,\n2024-03-01,north,2\n"
        "2024-02-01,south,10.25\n2024-02-01,west,99\n",
        "refunds.txt": "south 02/02/2024\nsouth 15/01/2024\n",
        "closed.txt": "west\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    inputs = ["--input", "sales=sales.csv", "--input", "refunds=refunds.txt", "--file", "closed=closed.txt"]
    command = [MRHOST, "run", build("roles", tmp_path), *inputs, "-D", "refund=3", "-o", "out"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert ended.returncode == 0, ended.stderr
    assert contents(tmp_path / "out") == {
        "_SUCCESS": b"",
        "part-r-00000": b"north\t2024-03-01\t4.50\n",
        "part-r-00001": b"south\t2024-02-02\t4.25\n",
        "totals-r-00000": b"all\t2000-01-01\t4.50\n",
        "totals-r-00001": b"all\t2000-01-01\t4.25\n",
    }
    for words in "closed sales", "refund at 17 of refunds.txt", "finished 1 of 2":
        assert words in ended.stderr


def test_a_mappers_exception_shows_its_traceback_and_the_record(faults, lines):
    message = run(faults, lines("invert 1", "invert 0"), status=1)
    for words in "invert 0", 'File "job.py", line 12, in inverse', "return 1 // number", "ZeroDivisionError":
        assert words in message
    assert "_run.py" not in message


def test_a_wrong_type_is_blamed_on_its_line(faults, lines):
    message = run(faults, lines("mistype"), status=1)
    assert 'yield "mistyped", 7' in message
    assert "in the value, expected bytes, not int" in message


def test_a_bad_record_can_be_skipped(faults, lines, tmp_path):
    run(faults, lines("invert 0", "invert 1"), "--max-bad-records", 1, "-o", tmp_path / "out")
    assert contents(tmp_path / "out")["part-r-00000"] == b"inverse\t1\n"


def test_a_reducers_exception_fails_the_job(faults, lines):
    message = run(faults, lines("poison"), status=1)
    assert "in measure" in message
    assert "LookupError: no antidote" in message


def test_random_numbers_differ_by_task_and_not_by_run(faults, tmp_path):
    files = [tmp_path / name for name in ("a.txt", "b.txt")]
    for file in files:
        file.write_text("draw\n")
    output = run(faults, *files)
    assert len(rows(output)) == 2
    assert output == run(faults, *files)


def test_emitting_ten_times_the_memory(faults, lines):
    kibibytes = 10 * MEMORY_MIB * 1024
    flood = lines(f"flood {kibibytes}")
    assert rows(run(faults, flood, *SMALL_MEMORY)) == [("flood0", "1024"), ("flood1", "1024")]
    # Without the combiner it is the reducer that reads it all.
    half = str(kibibytes * 1024 // 2)
    assert rows(run(faults, flood, *SMALL_MEMORY, "--no-combiner")) == [("flood0", half), ("flood1", half)]


def test_reading_ten_times_the_memory(faults, tmp_path):
    text = tmp_path / "large.txt"
    with text.open("w") as file:
        file.writelines(["read " + "x" * 16 * 1024 + "\n"] * (10 * MEMORY_MIB * 64))
    assert run(faults, text, *SMALL_MEMORY, "--split-size", "1G") == "read\t0\n"
