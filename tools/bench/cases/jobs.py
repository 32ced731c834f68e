"""Eight everyday jobs beside DuckDB. Their plugins are written the first way that comes to mind."""

from bench import data
from bench.answers import close_to, same_as
from bench.cases.common import beside_duckdb
from bench.data import Dataset
from bench.model import Case, Work
from bench.programs import duckdb

LEAST_SPEED = 0.8


def _job(title: str, job: str, source: Dataset, *flags: str) -> Case:
    return beside_duckdb(title, Work(job, [source], same_as(duckdb), flags), LEAST_SPEED)


CASES = {
    "readings": _job("50 million CSV readings by station", "readings", data.READINGS, "--delimiter=;"),
    "readings-from-lines": _job(
        "50 million readings, parsed by the plugin", "readings-from-lines", data.READINGS
    ),
    "events": _job("2 million nested JSON events by two keys", "events", data.EVENTS),
    "revenue": _job("12 million Parquet rows into 4 groups", "revenue", data.LINEITEM),
    "quantities": _job("12 million Parquet rows into 1.6 million groups", "quantities", data.LINEITEM),
    "word-pairs": _job("word pairs, 180 MB", "word-pairs", data.GCIDE_180MB),
    "gzip": _job("word count of one gzip file, 200 MB", "wordcount", data.GCIDE_GZIP),
    "pagerank": beside_duckdb(
        "PageRank, 5 million links, ten rounds",
        Work("pagerank", [data.PAGES], close_to(duckdb), ["--repeat=10"]),
        LEAST_SPEED,
    ),
}
