"""Avro, as fastavro writes and reads it."""

import io
import json
import random
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import contents, guest, run
from seeded import words
from tables import cat

TYPES = {
    "id": "long",
    "word": "string",
    "note": ["null", "string"],
    "late": ["double", "null"],
    "flag": "boolean",
    "raw": "bytes",
    "suit": {"type": "enum", "name": "Suit", "symbols": ["HEARTS", "SPADES"]},
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
    "instant": {"type": "long", "logicalType": "timestamp-micros"},
    "local": {"type": "long", "logicalType": "local-timestamp-millis"},
    "key": {"type": "string", "logicalType": "uuid"},
    "tags": {"type": "array", "items": "int"},
    "sizes": {"type": "map", "values": "long"},
    "part": ["null", {"type": "record", "name": "Part", "fields": [{"name": "a", "type": "int"}]}],
}
SCHEMA = {"type": "record", "name": "Row", "fields": [{"name": n, "type": of} for n, of in TYPES.items()]}


def some_rows(count):
    chance = random.Random(count)
    return [
        {
            "id": n,
            "word": word,
            "note": chance.choice([None, "", word]),
            "late": chance.choice([None, chance.random()]),
            "flag": n % 2 == 0,
            "raw": chance.randbytes(n % 9),
            "suit": chance.choice(["HEARTS", "SPADES"]),
            "price": Decimal(chance.randint(-(10**19), 10**19)) / 100,
            "day": date.fromordinal(chance.randint(1, 3_000_000)),
            "instant": datetime(2024, 1, 31, microsecond=n, tzinfo=UTC),
            "local": datetime(1960, 1, 31, second=n % 60),
            "key": uuid.UUID(int=chance.getrandbits(128)),
            "tags": [n] * (n % 3),
            "sizes": {word: n} if n % 2 else {},
            "part": {"a": -n} if n % 3 else None,
        }
        for n, word in enumerate(words(chance, count))
    ]


def write(path, rows, **options):
    with path.open("wb") as file:
        fastavro.writer(file, SCHEMA, rows, sync_interval=2000, **options)


def read(data):
    return list(fastavro.reader(io.BytesIO(data)))


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_rows_pass_through_at_any_split_size(tmp_path, codec):
    rows = some_rows(1500)
    write(tmp_path / "in", rows, codec=codec)
    assert read(cat("in", "--output-format=avro", cwd=tmp_path)) == rows
    run(guest("sieve"), "in", "--split-size=7K", "-o", "out.avro", cwd=tmp_path)
    parts = [data for name, data in contents(tmp_path / "out.avro").items() if name.endswith(".avro")]
    assert len(parts) > 3
    assert [row for part in parts for row in read(part)] == rows


@pytest.mark.parametrize("codec", ["none", "deflate", "snappy", "zstd", "bzip2"])
def test_a_jobs_own_pairs_give_the_same_bytes_each_time(tmp_path, codec):
    (tmp_path / "in").write_text("b a b\n")
    for name in "one.avro", "two.avro":
        run("wordcount", "in", "--compress", codec, "-o", name, cwd=tmp_path)
    assert contents(tmp_path / "one.avro") == contents(tmp_path / "two.avro")
    found = read((tmp_path / "one.avro/part-r-00000.avro").read_bytes())
    assert found == [{"key": "a", "value": 1}, {"key": "b", "value": 2}]


def test_types_carry_over_to_parquet_and_fields(tmp_path):
    rows = some_rows(50)
    write(tmp_path / "in.avro", rows)
    table = pq.read_table(io.BytesIO(cat("in.avro", "--output-format=parquet", cwd=tmp_path)))
    assert table.to_pylist(maps_as_pydicts="strict") == rows
    columns = json.loads(
        run(guest("tally"), "in.avro", "--column=word=suit", "--output-format=jsonl", cwd=tmp_path).split(
            "\n"
        )[1]
    )
    assert columns == {"key": "HEARTS", "value": sum(row["suit"] == "HEARTS" for row in rows)}


def test_damage_is_an_error(tmp_path):
    write(tmp_path / "in.avro", some_rows(5), sync_marker=b"0123456789abcdef")
    whole = (tmp_path / "in.avro").read_bytes()
    count = whole.index(b"0123456789abcdef") + 16
    assert whole[count] == 2 * 5
    with_count = [whole[:count] + bytes([2 * rows]) + whole[count + 1 :] for rows in (0, 2, 4, 6)]
    for damaged in [whole[:-1], whole[: count + 9], whole[:40], whole[:-3] + b"xyz", *with_count]:
        (tmp_path / "in.avro").write_bytes(damaged)
        assert "in.avro" in cat("in.avro", cwd=tmp_path, status=1)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("first name", pa.array(["a"])),
        ("huge", pa.array([2**63], pa.uint64())),
        ("took", pa.array([1], pa.duration("s"))),
    ],
)
def test_what_avro_cannot_hold_is_refused_by_name(tmp_path, name, column):
    pq.write_table(pa.table({name: column}), tmp_path / "in.parquet")
    status = 1 if name == "huge" else 2
    assert f"`{name}`" in cat("in.parquet", "--output-format=avro", cwd=tmp_path, status=status)
