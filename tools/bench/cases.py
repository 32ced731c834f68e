"""What is measured. Ratios are to the first contender of a case."""

from dataclasses import replace

from bench import data
from bench.model import Case, Contender, Work
from bench.programs import CLUSTER, duckdb, gnu_sort, hadoop, mrhost, native, polars, python, ripgrep, spark

WORDS = Work("wordcount", [data.GCIDE_200MB])
WORDS_2GB = Work("wordcount", [data.GCIDE_2GB])
SORT = Work("sort", [data.LINES_1GB])
ONE_LINE = Work("wordcount", [data.ONE_LINE])
TOTALS = Work("emp-dept-total", [data.EMPLOYEES])
JOIN = Work("emp-join", [data.EMPLOYEES, data.DEPARTMENTS], ordered=False)
BUDGET = ("--memory", "256M")
START_UP = (
    "Times leave out Python's imports and the start of Spark's session; the others are whole processes."
)


def _ours(name: str, work: Work, *options: str, runs: int = 5) -> Contender:
    return Contender(name, mrhost(*options), work, runs, warms_up=True)


def _both_outputs(work: Work, *options: str) -> list[Contender]:
    printing = Contender("mrhost-stdout", mrhost(*options, prints=True), work, warms_up=True)
    return [_ours("mrhost", work, *options), printing]


def _engines(work: Work) -> list[Contender]:
    return [
        Contender("duckdb", duckdb, work),
        Contender("polars", polars, work),
        Contender("spark", spark("local[*]"), work, runs=3),
        Contender("hadoop", hadoop, work, runs=3),
    ]


def _tenfold(title: str, small: Work, large: Work, runs: int) -> Case:
    contenders = [_ours("mrhost", small, *BUDGET), _ours("mrhost-tenfold", large, *BUDGET, runs=runs)]
    return Case(f"{title}, at --memory 256M", contenders, race=False)


def _shape(name: str, work: Work, *options: str, piped: bool = False) -> Contender:
    program = mrhost(*BUDGET, *options, piped=piped, open_files=128)
    # All shapes of a job share one compiled plugin, so the plain shape warms it up for the rest.
    return Contender(name, program, work, runs=1, warms_up=name == work.job)


def _grep(pattern: str) -> Case:
    work = Work("grep", [data.GCIDE_200MB], pattern)
    return Case(
        f"Grep for {pattern}, 200 MB of GCIDE",
        [_ours("mrhost", work), Contender("ripgrep", ripgrep, work)],
        "ripgrep only prints the matches, which are counted outside its time. It gives one file one thread.",
    )


def _on_cluster(title: str, work: Work) -> Case:
    return Case(
        f"{title}, on Spark's {CLUSTER}",
        [
            _ours("mrhost", work, "--spark", CLUSTER, runs=3),
            _ours("mrhost-two-parts", work, "--spark", CLUSTER, "-r", "2", "--total-order", runs=3),
            Contender("spark", spark(CLUSTER), work, runs=3),
        ],
        "All are whole processes, with the cluster's start. Spark's job writes several sorted parts. "
        "Peak memory is that of one process, not of the cluster.",
    )


CASES = {
    "wordcount": Case("Word count, 200 MB of GCIDE", [*_both_outputs(WORDS), *_engines(WORDS)], START_UP),
    "one-thread": Case(
        "Word count on one thread, 200 MB of GCIDE",
        [
            # These times are close, and five runs do not tell them apart on a shared machine.
            replace(contender, runs=15)
            for contender in [
                *_both_outputs(WORDS, "--threads", "1"),
                Contender("native", native, WORDS),
                _ours("mrhost-two-threads", WORDS, "--threads", "2"),
            ]
        ],
        "native is a plain Rust program with a fast hasher.",
    ),
    "sort": Case(
        "Sort, 1 GB of 100-byte lines",
        [*_both_outputs(SORT), Contender("gnu-sort", gnu_sort("4G"), SORT), *_engines(SORT)],
        START_UP,
    ),
    "sort-256m": Case(
        "Sort, 1 GB in 256 MiB of memory",
        [*_both_outputs(SORT, *BUDGET), Contender("gnu-sort", gnu_sort("256M"), SORT)],
    ),
    "wordcount-tenfold": _tenfold("Word count, 200 MB and 2 GB", WORDS, WORDS_2GB, runs=5),
    "sort-tenfold": _tenfold("Sort, 1 GB and 10 GB", SORT, Work("sort", [data.LINES_10GB]), runs=3),
    "one-line": Case(
        "Word count of one line", [*_both_outputs(ONE_LINE), Contender("hadoop", hadoop, ONE_LINE)]
    ),
    "shapes": Case(
        "Awkward shapes, at --memory 256M and ulimit -n 128",
        [
            _shape("wordcount", WORDS),
            _shape("distinct-keys", Work("wordcount", [data.DISTINCT_WORDS])),
            _shape("one-key", Work("wordcount", [data.ONE_WORD]), "--no-combiner"),
            _shape("small-files", Work("wordcount", [data.GCIDE_SMALL_FILES])),
            _shape("wordcount-1000-reducers", replace(WORDS, ordered=False), "-r", "1000"),
            _shape("wordcount-stdin", WORDS, piped=True),
            _shape("wordcount-32-threads", WORDS, "--threads", "32"),
            _shape("sort", SORT),
            _shape("common-prefix", Work("sort", [data.PREFIXED_LINES])),
            _shape("sorted-input", Work("sort", [data.SORTED_LINES])),
            _shape("sort-1000-reducers", replace(SORT, ordered=False), "-r", "1000"),
            _shape("sort-stdin", SORT, piped=True),
            _shape("sort-32-threads", SORT, "--threads", "32"),
        ],
        "All rows are mrhost, and should peak within 320 MiB. distinct-keys counts 20 million words, one-key "
        "100 million with no combiner, small-files reads 10,000, and common-prefix shares 89 bytes.",
        race=False,
    ),
    "csv": Case(
        "Salary totals, 10 million CSV rows", [_ours("mrhost", TOTALS), Contender("duckdb", duckdb, TOTALS)]
    ),
    "grep-literal": _grep("Shakespeare"),
    "grep-regex": _grep("[A-Z][a-z]+ (of|and) [A-Z][a-z]+"),
    "join": Case(
        "Join, 10 million CSV rows to 1,000",
        [_ours("mrhost", JOIN), Contender("duckdb", duckdb, JOIN)],
        "DuckDB may write its rows in any order.",
    ),
    "python": Case(
        "Word count in Python, 40 MB of GCIDE",
        [
            _ours("mrhost", Work("wordcount-py", [data.GCIDE_40MB])),
            Contender("python", python, Work("wordcount", [data.GCIDE_40MB])),
        ],
    ),
    "spark-start": Case(
        f"Word count of one line, on Spark's {CLUSTER}",
        [_ours("mrhost", ONE_LINE, "--spark", CLUSTER, runs=3)],
        "This is the cost of starting the cluster.",
    ),
    "spark-wordcount": _on_cluster("Word count, 2 GB of GCIDE", WORDS_2GB),
    "spark-sort": _on_cluster("Sort, 1 GB of 100-byte lines", SORT),
}
