"""Chains of steps give DuckDB's rows, in their defined order, and the same bytes under any budget."""

import os

import pyarrow.parquet as pq
import pytest

from harness import contents
from random_tables import Chains, is_same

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

    twin.ours.write(tmp_path / "one", output_format="jsonl", threads=1, split_size="16K")
    twin.ours.write(tmp_path / "small", output_format="jsonl", **SMALL)
    assert contents(tmp_path / "small") == contents(tmp_path / "one"), twin.log
