"""Checks an output against a peer's answer, which is worked out once and kept beside the data."""

import hashlib
import zlib
from pathlib import Path

from bench import data, programs
from bench.measure import RunError, measured
from bench.model import Program, Work
from bench.places import made_once, visible_files

REFERENCES: dict[str, Program] = {
    "wordcount": programs.native,
    "wordcount-py": programs.native,
    "sort": programs.gnu_sort("2G"),
    "emp-dept-total": programs.duckdb,
    "emp-join": programs.duckdb,
    "grep": programs.ripgrep,
}


def check(work: Work, output: Path) -> None:
    if _digest(output, work.ordered) != _expected(work):
        raise RunError("wrong answer")


def _expected(work: Work) -> str:
    def work_out(path: Path) -> None:
        with measured(REFERENCES[work.job], work) as run:
            path.write_text(_digest(run.output, work.ordered))

    question = repr((work.job, [dataset.name for dataset in work.inputs], work.pattern, work.ordered))
    return made_once(
        data.FOLDER / "answers" / hashlib.sha256(question.encode()).hexdigest(), work_out
    ).read_text()


def _digest(output: Path, ordered: bool) -> str:
    """A hash of the parts joined, or, where order is free, the sum of a hash of each line."""
    whole, total = hashlib.sha256(), 0
    for part in visible_files(output):
        with part.open("rb") as file:
            if ordered:
                while block := file.read(1 << 20):
                    whole.update(block)
            else:
                total += sum(map(zlib.crc32, file))
    return whole.hexdigest() if ordered else str(total)
