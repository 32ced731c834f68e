"""The jobs on tables in DuckDB. It may write rows in any order, and calls Python with Arrow batches."""

from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow

from bench.jobs.python import logic
from bench.peers import named, timed
from bench.peers.queries import QUERIES


def _add_function(database: Any, name: str, function: Callable[..., Any], *types: str) -> None:
    database.create_function(name, function, list(map(duckdb.sqltype, types)), "VARCHAR", type="arrow")


def _outcomes(times: Any, actions: Any) -> Any:
    return pyarrow.array(map(logic.outcome, map(zip, times.to_pylist(), actions.to_pylist())))


def run(job: str, output: str, inputs: list[str]) -> None:
    with duckdb.connect(config={"preserve_insertion_order": False}) as database:
        database.execute("SET enable_progress_bar = false")
        for name, path in named(inputs).items():
            numbers = ", file_row_number = true" if job == "distinct-rows" else ""
            database.execute(f"""CREATE VIEW "{name}" AS FROM read_parquet('{path}'{numbers})""")
        if job in ("agents", "addresses"):
            function = logic.browser if job == "agents" else logic.street
            each = lambda texts: pyarrow.array(map(function, texts.to_pylist()))  # noqa: E731
            _add_function(database, function.__name__, each, "VARCHAR")
        elif job == "funnels":
            _add_function(database, "outcome", _outcomes, "BIGINT[]", "VARCHAR[]")
        partitions = ", PARTITION_BY (day)" if job == "etl" else ""
        database.execute(f"COPY ({QUERIES[job]}) TO '{output}' (FORMAT parquet{partitions})")


if __name__ == "__main__":
    timed(run)
