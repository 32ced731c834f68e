"""The jobs with code of their own as plain scripts, which read and filter with pyarrow."""

from collections import Counter
from itertools import groupby
from operator import itemgetter

import pyarrow
import pyarrow.dataset
from pyarrow import parquet

from bench.jobs.python import logic
from bench.peers import named, timed


def run(job: str, output: str, inputs: list[str]) -> None:
    path = named(inputs)["input"]
    if job == "agents":
        names = map(
            logic.browser, parquet.read_table(path, filters=[("status", "=", 200)])["agent"].to_pylist()
        )
    elif job == "addresses":
        addresses = parquet.read_table(path, filters=[("country", "=", "US")])["address"]
        names = map(logic.street, addresses.to_pylist())
    else:
        events = parquet.read_table(path, filters=[("action", "!=", "ping")])
        columns = events.sort_by([("visitor", "ascending"), ("time", "ascending")]).to_pydict().values()
        visits = groupby(zip(*columns, strict=True), itemgetter(0))
        names = map(logic.outcome, (map(itemgetter(1, 2), visit) for _, visit in visits))
    counts = Counter(names)
    parquet.write_table(pyarrow.table({"name": list(counts), "count": list(counts.values())}), output)


if __name__ == "__main__":
    timed(run)
