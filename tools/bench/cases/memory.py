"""Awkward inputs and flags, which must stay within the memory budget and 64 MiB."""

from bench import crawl, data, synthetic
from bench.answers import has_distinct_texts, row_for_each_line, same_as, same_as_for
from bench.cases.common import SORT, WORDS, sort, word_count
from bench.cases.tables import work
from bench.model import Case, Contender, Work
from bench.programs import duckdb, mrhost

SLACK_MIB = 64
LISTS = Work("growing-lists", [data.LINES_300MB], same_as(duckdb))


def _shape(
    name: str, work: Work, *options: str, mib: int = 256, piped: bool = False, runs: int = 1
) -> Contender:
    program = mrhost(f"--memory={mib}M", *options, piped=piped, open_files=128)
    return Contender(name, program, work, runs, warms_up=True, most_mib=mib + SLACK_MIB)


SHAPES = {
    "shapes-wordcount": Case(
        "word count",
        [
            _shape("200 MB", WORDS),
            _shape("standard input", WORDS, piped=True),
            _shape("1,000 reducers", word_count(data.GCIDE_200MB, ordered=False), "-r", "1000"),
            _shape("32 threads", WORDS, "--threads=32"),
            _shape("10,000 files", Work("wordcount", [data.GCIDE_SMALL_FILES], same_as_for(WORDS))),
            _shape("100,000 files", Work("wordcount", [data.GCIDE_TINY_FILES], same_as_for(WORDS))),
            _shape("20 million distinct words", word_count(data.DISTINCT_WORDS)),
            _shape("one word 100 million times, no combiner", word_count(data.ONE_WORD), "--no-combiner"),
            _shape("words of 10 to 30 MB", word_count(data.LONG_LINES)),
        ],
    ),
    "shapes-sort": Case(
        "sort",
        [
            _shape("1 GB", SORT),
            _shape("standard input", SORT, piped=True),
            _shape("1,000 reducers", sort(data.LINES_1GB, ordered=False), "-r", "1000"),
            _shape("32 threads", SORT, "--threads=32"),
            _shape("lines that share 89 bytes", sort(data.PREFIXED_LINES)),
            _shape("sorted lines", sort(data.SORTED_LINES)),
            _shape("lines of 10 to 30 MB", sort(data.LONG_LINES)),
        ],
    ),
    "shapes-lists": Case(
        "growing lists, 300 MB",
        [
            _shape("two threads", LISTS, "--threads=2"),
            _shape("two threads in 128M", LISTS, "--threads=2", mib=128),
            _shape("one thread in 128M", LISTS, "--threads=1", mib=128),
        ],
    ),
    "shapes-parquet": Case(
        "Parquet",
        [
            _shape("row groups of 6 million", Work("revenue", [data.LINEITEM_LARGE_GROUPS], same_as(duckdb))),
            _shape("output of 513 columns", Work("wide-rows", [data.LINES_20MB], row_for_each_line)),
        ],
    ),
}


def _tenfold(title: str, job: str) -> Case:
    sizes = {"4 million rows": synthetic.GROUPS_TENTH, "40 million": synthetic.GROUPS_LARGE}
    return Case(title, [_shape(name, work(job, input=rows)) for name, rows in sizes.items()])


TABLES = {
    "shapes-tables": Case(
        "tables, with one key in half of the rows",
        [
            _shape("aggregate", work("group-3", input=synthetic.GROUPS_HOT)),
            _shape("distinct", work("distinct-rows", input=synthetic.GROUPS_HOT)),
            _shape("join", work("join-5", left=synthetic.LEFT_HOT, right=synthetic.BIG)),
            _shape(
                "join, with that key on the right",
                work("join-5", left=synthetic.BIG, right=synthetic.LEFT_HOT),
            ),
        ],
    ),
    "aggregate-tenfold": _tenfold("aggregate, a group for each row", "group-10"),
    "distinct-tenfold": _tenfold("distinct", "distinct-rows"),
    "shuffle-tenfold": _tenfold("shuffle", "shuffled-rows"),
    "corpus-tenfold": Case(
        "the corpus example",
        [
            _shape(name, Work("corpus-py", [pages], has_distinct_texts))
            for name, pages in {"the crawl": crawl.CRAWL, "ten times that": crawl.LARGE_CRAWL}.items()
        ],
    ),
    "join-tenfold": Case(
        "join",
        [
            _shape(
                "2 million rows a side", work("join-5", left=synthetic.LEFT_TENTH, right=synthetic.BIG_TENTH)
            ),
            _shape("20 million", work("join-5", left=synthetic.LEFT_LARGE, right=synthetic.BIG_LARGE)),
        ],
    ),
}

TENFOLD = {
    "wordcount-tenfold": Case(
        "word count", [_shape("200 MB", WORDS, runs=5), _shape("2 GB", word_count(data.GCIDE_2GB), runs=3)]
    ),
    "sort-tenfold": Case(
        "sort", [_shape("1 GB", SORT, runs=5), _shape("10 GB", sort(data.LINES_10GB), runs=3)]
    ),
}
