"""The classic jobs beside the tools of one machine."""

from dataclasses import replace

from bench import data
from bench.answers import close_to, same_as
from bench.cases.common import BUDGET, SORT, WORDS, beside_duckdb, ours, word_count
from bench.model import Case, Contender, Work
from bench.programs import duckdb, gnu_sort, native, polars, python, ripgrep

TOTALS = Work("emp-dept-total", [data.EMPLOYEES], same_as(duckdb))
JOIN = Work(
    "emp-join",
    [data.EMPLOYEES, data.DEPARTMENTS],
    same_as(duckdb, ordered=False),
    input_names=["emp", "dept"],
)
PYTHON_WORDS = replace(word_count(data.GCIDE_40MB), job="wordcount-py")
PYTHON_TFIDF = Work("tfidf-py", [data.FEW_DOCUMENTS], close_to(python))
# The times on one thread are close, and five runs do not tell them apart on a shared machine.
CLOSE_RUNS = 9


def _grep(title: str, pattern: str) -> Case:
    work = Work("grep", [data.GCIDE_200MB], same_as(ripgrep), parameters={"pattern": pattern})
    return Case(title, [ours("mrhost", work), Contender("ripgrep", ripgrep, work, target=0.5)])


def _python(title: str, work: Work, *options: str, target: float | None = None) -> Case:
    plain = Contender("plain Python", python, work, target=target)
    return Case(title, [ours("mrhost", work, *options, runs=3), plain])


CASES = {
    "wordcount": Case(
        "word count, 200 MB",
        [
            ours("mrhost", WORDS),
            Contender("DuckDB", duckdb, WORDS, target=1.3),
            Contender("Polars", polars, WORDS),
        ],
    ),
    "one-thread": Case(
        "word count on one thread",
        [
            ours("mrhost", WORDS, "--threads=1", runs=CLOSE_RUNS),
            Contender("plain Rust", native, WORDS, CLOSE_RUNS, target=1),
        ],
    ),
    "two-threads": Case(
        "word count on two threads",
        [
            ours("mrhost", WORDS, "--threads=2", runs=CLOSE_RUNS),
            replace(ours("mrhost on one", WORDS, "--threads=1", runs=CLOSE_RUNS), target=1.7),
        ],
    ),
    "sort": Case(
        "sort, 1 GB",
        [
            ours("mrhost", SORT),
            Contender("DuckDB", duckdb, SORT, target=1.5),
            Contender("Polars", polars, SORT, target=1.5),
            Contender("GNU sort", gnu_sort("4G"), SORT, runs=3),
        ],
    ),
    "sort-256m": Case(
        "sort, 1 GB in 256 MiB",
        [ours("mrhost", SORT, *BUDGET), Contender("GNU sort", gnu_sort("256M"), SORT, runs=3, target=2)],
    ),
    "csv": beside_duckdb("totals of 10 million CSV rows", TOTALS, target=0.8),
    "join": beside_duckdb("join of 10 million CSV rows to 1,000", JOIN, target=0.5),
    "grep-regex": _grep("grep for a pattern, 200 MB", "[A-Z][a-z]+ (of|and) [A-Z][a-z]+"),
    "grep-literal": _grep("grep for a word, 200 MB", "Shakespeare"),
    "python": _python("word count in Python, 40 MB", PYTHON_WORDS, target=0.5),
    "python-unsandboxed": _python(
        "word count in Python, unsandboxed", PYTHON_WORDS, "--unsandboxed", target=1
    ),
    "python-tfidf": _python("`tfidf` in Python, 5 MB", PYTHON_TFIDF),
    "python-tfidf-unsandboxed": _python("`tfidf` in Python, unsandboxed", PYTHON_TFIDF, "--unsandboxed"),
}
