"""`mrhost mrjob` gives what mrjob's own inline runner gives."""

import shutil
import subprocess
import sys

import pytest

import seeded
from bench.places import MRHOST, ROOT
from harness import contents
from python_jobs import write

JOB = """
    from mrjob.job import MRJob
    from mrjob.protocol import *
    from mrjob.step import *

    class Job(MRJob):
        {}

    if __name__ == "__main__":
        Job.run()
"""
FIRST_LETTERS = """
        FILES = ["data/suffix.txt"]
        DIRS = ["lists#known"]
        SORT_VALUES = True
        OUTPUT_PROTOCOL = RawValueProtocol

        def configure_args(self):
            super().configure_args()
            self.add_passthru_arg("--least", type=int, default=1)
            self.add_file_arg("--stop-words")

        def start(self):
            self.stop = {*open(self.options.stop_words).read().split(), *open("known/more").read().split()}

        def split(self, _, line):
            from tools.text import words
            for word in set(words(line)) - self.stop:
                if len(word) >= self.options.least:
                    yield word[0], word

        def distinct(self, letter, words):
            yield from ((letter, word) for word in sorted(set(words)))

        def join(self, letter, words):
            yield letter, list(dict.fromkeys(words))

        def show(self, letter, words):
            from mrjob.compat import jobconf_from_env
            yield None, " ".join([*words, open("suffix.txt").read(), jobconf_from_env("my.word")])

        def steps(self):
            return [
                MRStep(mapper_init=self.start, mapper=self.split, combiner=self.distinct, reducer=self.join),
                MRStep(mapper=self.show, jobconf={"my.word": "set"}),
            ]
"""


def ours(folder, *arguments, status=0):
    ended = subprocess.run([MRHOST, "mrjob", *arguments], cwd=folder, input=b"", capture_output=True)
    assert ended.returncode == status, ended.stderr.decode()
    return (ended.stderr if status else ended.stdout).decode()


def inline(folder, *arguments):
    return subprocess.check_output([sys.executable, *arguments, "--quiet"], cwd=folder).decode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "books").write_text(seeded.prose(1, 500).replace("\r", ""))
    return tmp_path


@pytest.mark.parametrize("flags", [[], ["--unsandboxed"]], ids=["sandboxed", "unsandboxed"])
def test_two_steps(flags, folder):
    shutil.copy(ROOT / "tests/interop/commands/most_used.py", folder)
    arguments = ["most_used.py", "--no-conf", "books"]
    expected = inline(folder, *arguments)
    assert expected.count("\n") == 3
    assert ours(folder, *flags, *arguments) == expected


def test_options_files_and_sorted_values(folder):
    files = {
        "job/job.py": JOB.format(FIRST_LETTERS.strip()),
        "job/tools/text.py": "words = str.split",
        "job/data/suffix.txt": "end",
        "job/lists/more": (folder / "books").read_text()[:200],
        "stop": (folder / "books").read_text()[-200:],
    }
    write(folder, files)
    arguments = ["job/job.py", "--no-conf", "--least=3", "books", "--stop-words", "stop"]
    expected = inline(folder, *arguments)
    assert expected.count(" end set\n") > 3
    ours(folder, "--split-size=4K", *arguments, "-o", "out")
    # The inline runner prints its parts in no order.
    assert sorted(contents(folder / "out")["part-00000"].decode().split("\n")) == sorted(expected.split("\n"))


def test_a_mapper_of_whole_files(folder):
    body = """def mapper_raw(self, path, uri):
            with open(path, "rb") as file:
                yield uri.rpartition("/")[2], file.read().hex()
    """
    write(folder, {"job.py": JOB.format(body), "in/lines": "a\r\nb\n", "in/open": "c", "in/empty": ""})
    arguments = ["job.py", "--no-conf", "in/empty", "in/lines", "in/open"]
    assert ours(folder, *arguments).splitlines() == sorted(inline(folder, *arguments).splitlines())


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("FILES = ['../books']\n        def mapper(self, *pair): yield pair", 2, "outside its folder"),
        ("def steps(self): return [JarStep(jar='a.jar')]", 1, "a step of the type `jar`"),
        ("def mapper_cmd(self): return 'wc -l'", 2, "--unsandboxed"),
    ],
)
def test_what_cannot_run_is_refused(body, status, words, folder):
    write(folder, {"job/job.py": JOB.format(body)})
    assert words in ours(folder, "job/job.py", "--no-conf", status=status)


def test_a_script_that_is_not_mrjobs_is_told_so(folder):
    write(folder, {"job.py": "print('a')"})
    assert "does not import mrjob" in ours(folder, "job.py", status=1)


def test_commands_and_filters_run_outside_the_sandbox(folder):
    body = """def steps(self):
            return [MRStep(mapper_pre_filter="head -n 999", mapper=self.count), MRStep(reducer_cmd="uniq -c")]
        def count(self, _, line):
            yield "line", 1
    """
    write(folder, {"job.py": JOB.format(body), "three": "a\nb\nc\n"})
    assert ours(folder, "--unsandboxed", "job.py", "--no-conf", "three").split() == ["3", '"line"', "1"]
