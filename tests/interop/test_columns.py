"""Mappers that get columns, and rests that stay in the host."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import contents, guest, run
from seeded import skewed, words
from tables import some_value

FLAT = {
    "flag": pa.bool_(),
    "tiny": pa.int8(),
    "short": pa.uint16(),
    "int": pa.int32(),
    "long": pa.uint64(),
    "single": pa.float32(),
    "double": pa.float64(),
    "price": pa.decimal128(12, 2),
    "day": pa.date32(),
    "at": pa.timestamp("us", "UTC"),
    "word": pa.string(),
    "text": pa.string(),
    "bytes": pa.binary(),
}
REQUIRED = {"tiny", "int", "single", "day", "text", "bytes"}


@pytest.mark.parametrize("dictionaries", [True, False])
def test_each_flat_type_reaches_the_mapper(tmp_path, dictionaries):
    chance = random.Random(1)

    def column(name):
        values = [some_value(chance, FLAT[name]) for _ in range(14_000)]
        if name in REQUIRED:
            values = [value for value in values if value is not None]
        return pa.array(values[:10_000], FLAT[name])

    table = pa.table({name: column(name) for name in FLAT})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=7000, use_dictionary=dictionaries)
    run(guest("flat"), "in.parquet", "-o", "out.parquet", cwd=tmp_path)
    found = pq.read_table(tmp_path / "out.parquet")
    assert found["key"].to_pylist() == list(range(10_000))
    assert set(found["missing"].to_pylist()) == {7}
    assert found.select(list(FLAT)).cast(table.schema).equals(table)


def test_keys_of_a_dictionary_that_changes_are_counted(tmp_path):
    chance = random.Random(2)
    drawn = skewed(chance, ["", *words(chance, 50), "a long word, of more than sixteen bytes"], 60_000)
    pq.write_table(pa.table({"word": drawn}), tmp_path / "in.parquet", row_group_size=9000)
    expected = Counter(drawn) + Counter(word[:1] for word in drawn)
    lines = run(guest("tally"), "in.parquet", cwd=tmp_path).split("\n")[:-1]
    assert {word: int(count) for word, count in (line.split("\t") for line in lines)} == expected


@pytest.fixture
def documents(tmp_path):
    chance = random.Random(3)
    rows = [
        {"text": word * 20, "id": n, "tags": [n] * (n % 3)} for n, word in enumerate(words(chance, 60_000))
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet", row_group_size=25_000)
    return rows


@pytest.mark.parametrize(("every", "copies"), [(1, 1), (1, 3), (7, 1), (20_001, 2)])
def test_a_filter_gets_the_rests_of_the_rows_that_it_keeps(tmp_path, documents, every, copies):
    flags = ["-D", f"every={every}", "-D", f"copies={copies}", "--output-format=jsonl"]
    printed = run(guest("sieve"), "in.parquet", *flags, cwd=tmp_path)
    expected = [row for row in documents[::every] for _ in range(copies)]
    assert [json.loads(line) for line in printed.splitlines()] == expected


def test_bad_records_are_shown_whole(tmp_path, documents):
    flags = ["-D", "every=1000", "-D", "bad=3000", "-D", "fatal=41000", "--max-bad-records", 2]
    run(guest("sieve"), "in.parquet", *flags, "-o", "out.parquet", cwd=tmp_path)
    kept = [row for row in documents[::1000] if row["id"] not in (3000, 41_000)]
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == kept
    bad = contents(tmp_path / "out.parquet")["_bad-records.jsonl"].splitlines()
    assert [json.loads(json.loads(line)["record"]) for line in bad] == [documents[3000], documents[41_000]]


@pytest.mark.usefixtures("documents")
def test_rests_count_against_the_limit_on_output(tmp_path):
    assert "--max-emit" in run(guest("sieve"), "in.parquet", "--max-emit=3M", cwd=tmp_path, status=1)
