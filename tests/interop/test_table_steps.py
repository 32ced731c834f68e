"""Chains of steps give DuckDB's rows, in their defined order, and the same bytes under any budget."""

import os

import duckdb
import mrhost
import pyarrow.parquet as pq
import pytest

from harness import contents
from random_tables import Chains, is_same

EVERYDAY = [
    "b - a > interval '30 days'",
    "b - a between interval '1 hour' and interval '1 day'",
    "interval '25 hours' > interval '1 day'",
    "date_part('epoch', b - a)::bigint",
    "d + interval '2 hours'",
    "(d - interval '1 month')::date",
    "d > timestamp '2024-01-31 10:00:00'",
    "coalesce(d, '2020-01-01')",
    "case when p > 1 then d else '2020-01-01' end",
    "date_trunc('month', a)",
    "date_trunc('month', a::date)::date",
    "(p * 100)::int",
    "cast(m as int)",
    "m * m - m + 1",
    "m * 12345678901234567890.5",
    "trunc(9007199254740993 + i)",
]
SMALL = {"memory": "32M", "threads": 3, "split_size": "16K"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 60))))
def test_a_random_chain(seed, tmp_path):
    chains = Chains(seed, tmp_path)
    twin = chains.source([0, 1, 40, 3000, 3000, 20000])
    for _ in range(chains.chance.randint(1, 5)):
        twin = chains.step(twin)
    result = twin.ours.write(tmp_path / "roomy", output_format="parquet")
    table = pq.read_table(result.files())
    assert table.column_names == list(twin.columns), twin.log
    found, expected = list(zip(*table.to_pydict().values(), strict=True)), chains.expected(twin)
    assert len(found) == len(expected), twin.log
    wrong = next((pair for pair in zip(found, expected, strict=True) if not is_same(*pair)), None)
    assert wrong is None, twin.log

    output_format = ["jsonl", "parquet"][seed % 2]
    twin.ours.write(tmp_path / "one", output_format=output_format, threads=1, split_size="16K")
    twin.ours.write(tmp_path / "small", output_format=output_format, **SMALL)
    assert contents(tmp_path / "small") == contents(tmp_path / "one"), twin.log


def test_everyday_expressions():
    rows = duckdb.sql("""
        FROM (VALUES
            (timestamp '2024-01-01', timestamp '2024-03-01', date '2024-01-31', 19.99::DOUBLE, 2.75, 0),
            (timestamp '2024-02-09 03:00:00', timestamp '2024-02-09 05:00:00', date '9999-12-30', 0.29, -0.5, 1),
            (NULL, NULL, NULL, NULL, NULL, NULL)) AS t(a, b, d, p, m, i)""")
    found = (
        mrhost.read(rows).select(**{f"c{number}": text for number, text in enumerate(EVERYDAY)}).to_arrow()
    )
    for text, column in zip(EVERYDAY, found.columns, strict=True):
        assert column.to_pylist() == [value for (value,) in rows.select(text).fetchall()], text


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("length([1])", "array_length"),
        ("to_char(a, 'YYYY')", "%Y"),
        ("substr('ab', -1)", "right"),
        ("date_part('minute', a - a)", "epoch"),
        ("year(a)", "date_part"),
    ],
)
def test_a_call_that_would_surprise_is_refused(text, advice):
    with pytest.raises(mrhost.JobError, match=advice):
        mrhost.read(duckdb.sql("SELECT timestamp '2024-01-01' AS a")).select(x=text).to_arrow()
