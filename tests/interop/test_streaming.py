"""Streaming jobs in C, Go and Python give the right parts, and see only what they are sent."""

import os
import shutil
import subprocess

import pytest

import spark_cluster
from bench.cases.streaming import SAMPLES, compile_c
from bench.places import ROOT, tool
from bench.programs import SPARK_ENVIRONMENT
from harness import contents, rows, run, stream

COMMANDS = ROOT / "tests/interop/commands"
SCRIPTS = ["-files", "mapper.py,reducer.py", "-mapper", "mapper.py", "-reducer", "python3 reducer.py"]
IN_C = ["-mapper", "wordcount.wasm map", "-reducer", "wordcount.wasm reduce"]


@pytest.fixture
def folder(tmp_path):
    """It has the samples, and some text in `in`."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    compile_c(tmp_path / "wordcount.c", tmp_path / "wordcount.wasm")
    (tmp_path / "in").write_text("".join(f"w{line % 97} é{line % 1009} the\n" for line in range(20_000)))
    return tmp_path


def assert_counts_words(folder, *arguments, settings=None):
    common = ["-input", "in", "-output", "out", "-D", "mapred.reduce.tasks=3", "--split-size=100K"]
    stream(*common, *arguments, cwd=folder, settings=settings)
    run("wordcount", "in", "-r", 3, "-o", "expected", cwd=folder)
    expected = {name.replace("-r-", "-"): data for name, data in contents(folder / "expected").items()}
    assert contents(folder / "out") == expected


@pytest.mark.parametrize(
    "arguments",
    [
        IN_C,
        [*IN_C, "-combiner", "wordcount.wasm reduce"],
        SCRIPTS,
        [*SCRIPTS, "-combiner", "python reducer.py"],
        [*SCRIPTS, "--unsandboxed"],
    ],
    ids=["c", "c-combiner", "python", "python-combiner", "python-unsandboxed"],
)
def test_word_count(folder, arguments):
    assert_counts_words(folder, *arguments)


def test_word_count_on_spark(folder):
    settings = [f"--spark-conf={setting}" for setting in spark_cluster.SETTINGS]
    roles = ["-mapper", "mapper.py", "-reducer", "wordcount.wasm reduce"]
    assert_counts_words(
        folder, *roles, "--spark=local-cluster[1,1,1024]", *settings, settings=SPARK_ENVIRONMENT
    )


def test_word_count_in_go(folder):
    target = {"GOOS": "wasip1", "GOARCH": "wasm", "GOTOOLCHAIN": "local"}
    build = [tool("go"), "build", "-o", "go.wasm", COMMANDS / "wordcount.go"]
    subprocess.run(build, cwd=folder, env=os.environ | target, check=True)
    (folder / "stop.txt").write_text("the\nw5\n")
    roles = ["-mapper", "go.wasm map", "-combiner", "go.wasm reduce", "-reducer", "go.wasm reduce"]
    counts = rows(stream("-input", "in", "-file", "stop.txt", *roles, cwd=folder))
    expected = [row for row in rows(run("wordcount", "in", cwd=folder)) if row[0] not in ("the", "w5")]
    assert sorted(counts) == sorted(expected)
    assert "open stop.txt: No such file" in stream("-input", "in", *roles, cwd=folder, status=1)


def ask(folder, command, answers):
    """Runs a mapper that answers each line, with a folder shipped to it and a secret beside that."""
    (folder / "data/inner").mkdir(parents=True)
    (folder / "data/inner/words").write_text("shipped")
    (folder / "data/near").symlink_to("inner/words")
    (folder / "secret").write_text("secret")
    (folder / "in").write_text("".join(f"{question}\n" for question in answers))
    arguments = [
        "-input",
        "in",
        "-files",
        "data",
        "-cmdenv",
        "GIVEN=yes",
        "-mapper",
        command,
        "-reducer",
        "NONE",
    ]
    printed = stream(*arguments, cwd=folder, settings={"SECRET": "secret"})
    assert dict(zip(answers, (row[0].strip() for row in rows(printed)), strict=True)) == answers


def test_a_c_command_sees_only_its_own(tmp_path):
    compile_c(COMMANDS / "curious.c", tmp_path / "curious.wasm")
    missing, forbidden, read_only = (
        "No such file or directory",
        "Operation not permitted",
        "Read-only file system",
    )
    answers = {
        "read data/inner/words": "shipped",
        "read ./data/inner/../near": "shipped",
        "tail data/near": "ed",
        "size data/near": "7",
        "list .": "curious.wasm data",
        "list /data": "inner near",
        "read data": "Is a directory",
        "read secret": missing,
        "read in": missing,
        f"read {tmp_path}/secret": missing,
        f"raw {tmp_path}/secret": forbidden,
        "raw data/near": "shipped",
        "raw data/../../secret": forbidden,
        f"raw ../{tmp_path.name}/secret": forbidden,
        "list ..": forbidden,
        "write data/near": read_only,
        "create new": read_only,
        "create /tmp/../new": read_only,
        "scratch /tmp/folder": "first second",
        "scratch data/folder": read_only,
        "remove data/near": read_only,
        f"link {tmp_path}/secret": read_only,
        "variable GIVEN": "yes",
        "variable map_input_file": f"file:{tmp_path}/in",
        "variable SECRET": "unset",
        "sleep 86400": "86400",
    }
    ask(tmp_path, "curious.wasm", answers)


CURIOUS = """
import os, sys
for line in sys.stdin:
    try:
        print(eval(line))
    except OSError as error:
        print(type(error).__name__)
"""


def test_a_python_script_sees_only_its_own(tmp_path):
    (tmp_path / "curious.py").write_text(CURIOUS)
    answers = {
        "open('data/near').read()": "shipped",
        "sorted(os.listdir())": "['curious.py', 'data']",
        "open('secret')": "FileNotFoundError",
        f"open('{tmp_path}/secret')": "FileNotFoundError",
        "open('data/../../secret')": "PermissionError",
        "open('new', 'w')": "OSError",
        f"os.symlink('{tmp_path}/secret', 'link')": "OSError",
        "sys.argv, __name__": "(['curious.py', 'a b', '-c'], '__main__')",
        "[os.getenv(name) for name in ('GIVEN', 'SECRET')]": "['yes', None]",
    }
    ask(tmp_path, "python3 curious.py 'a b' -c", answers)


@pytest.mark.parametrize("flags", [[], ["--unsandboxed"]], ids=["sandboxed", "unsandboxed"])
def test_a_script_imports_its_neighbours_and_shows_its_traceback(folder, flags):
    (folder / "helper.py").write_text("def check(line):\n    assert not line.startswith('w96'), 'too high'\n")
    (folder / "picky.py").write_text("import sys, helper\nfor line in sys.stdin:\n    helper.check(line)\n")
    arguments = ["-input", "in", "-output", "out", "-files", "picky.py,helper.py", "-mapper", "picky.py"]
    messages = stream(*arguments, *flags, cwd=folder, status=1)
    for words in ("status 1", "its input: in", 'helper.py", line 2', "AssertionError: too high"):
        assert words in messages
    assert not (folder / "out").exists()
