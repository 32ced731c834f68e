"""Values pass unchanged through `cat`, a rest and every pair of formats. pyarrow is the judge."""

import csv
import io
import itertools
import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import guest, run
from tables import INTEGERS, cat, some_table

PQ = "--output-format=parquet"


def as_table(data):
    return pq.read_table(io.BytesIO(data))


def saved(table, path, **options):
    """Writes a table, and returns it as pyarrow reads it again."""
    path.parent.mkdir(exist_ok=True)
    pq.write_table(table, path, **options)
    return pq.read_table(path)


def plain(table):
    """Without its dictionaries, whose codes differ from file to file."""
    types = pa.types

    def decoded(of):
        if types.is_map(of):
            return pa.map_(of.key_type, decoded(of.item_type))
        if types.is_list(of):
            return pa.list_(decoded(of.value_type))
        if types.is_struct(of):
            return pa.struct({member.name: decoded(member.type) for member in of})
        return of.value_type if types.is_dictionary(of) else of

    return table.cast(pa.schema({column.name: decoded(column.type) for column in table.schema}))


def assert_same(found, expected):
    assert found.column_names == expected.column_names
    assert found.schema.types == expected.schema.types
    for name in expected.column_names:
        assert plain(found)[name].equals(plain(expected)[name]), name


@pytest.mark.parametrize("seed", range(12))
def test_parquet_keeps_every_type_and_value(tmp_path, seed):
    table = saved(some_table(seed), tmp_path / "in.parquet", row_group_size=50)
    assert_same(as_table(cat("in.parquet", PQ, cwd=tmp_path)), table)
    for number, flags in enumerate([["-r", 0], ["-r", 1]]):
        run(guest("sieve"), "in.parquet", *flags, "-o", f"{number}.parquet", cwd=tmp_path)
        assert_same(pq.read_table(tmp_path / f"{number}.parquet"), table)
    run(guest("sieve"), "in.parquet", "-o", "kept.mrr", cwd=tmp_path)
    assert_same(as_table(cat("kept.mrr", PQ, cwd=tmp_path)), table)


FORMATS = ["csv", "tsv", "jsonl", "parquet", "avro", "records"]
SUFFIXES = {"records": "mrr"}
SHARED = [*INTEGERS[:-1], pa.bool_(), pa.float64(), pa.string(), pa.date32(), pa.timestamp("ns", "UTC")]


@pytest.mark.parametrize("seed", range(3))
def test_every_pair_of_formats_keeps_the_values(tmp_path, seed):
    table = saved(some_table(seed, SHARED, depth=0), tmp_path / "in.parquet")
    for first in FORMATS:
        name = f"first.{SUFFIXES.get(first, first)}"
        (tmp_path / name).write_bytes(cat("in.parquet", f"--output-format={first}", cwd=tmp_path))
    for first, second in itertools.product(FORMATS, repeat=2):
        names = [f"first.{SUFFIXES.get(first, first)}", f"second.{SUFFIXES.get(second, second)}"]
        (tmp_path / names[1]).write_bytes(cat(names[0], f"--output-format={second}", cwd=tmp_path))
        found = as_table(cat(names[1], PQ, cwd=tmp_path))
        assert found.cast(table.schema).equals(table), (first, second)


def test_files_that_differ_are_united_by_name(tmp_path):
    one = {
        "id": pa.array([1], pa.int32()),
        "x": pa.array([0.5], pa.float32()),
        "price": pa.array([Decimal("123.45")], pa.decimal128(7, 2)),
        "part": [{"a": 1}],
    }
    two = {
        "part": [{"b": "x"}],
        "price": pa.array([Decimal("1.2345")], pa.decimal128(6, 4)),
        "x": [0.1],
        "id": [2**40],
        "new": [True],
    }
    tables = [saved(pa.table(t), tmp_path / f"in/{n}.parquet") for n, t in enumerate([one, two])]
    expected = pa.concat_tables(tables, promote_options="permissive")
    assert_same(as_table(cat("in", PQ, cwd=tmp_path)), expected)
    run(guest("sieve"), "in", "-o", "out.parquet", cwd=tmp_path)
    assert_same(pq.read_table(tmp_path / "out.parquet"), expected)

    saved(pa.table({"id": [3], "x": ["text"]}), tmp_path / "in/2.parquet")
    assert "`x`" in cat("in", PQ, cwd=tmp_path, status=1)
    assert "`x`" in run(guest("sieve"), "in", "-o", "no.parquet", cwd=tmp_path, status=1)


@pytest.mark.parametrize(
    ("cells", "of"),
    [
        (["1.9", "1.10", "1.1"], pa.string()),
        (["007", "8"], pa.string()),
        (["9007199254740993", "1"], pa.int64()),
        (["2024-01-01T00:00:00.123456789Z", "2024-01-01T00:00:00.123456001Z"], pa.timestamp("ns", "UTC")),
        (["2024-01-04 08:01:00"], pa.timestamp("us")),
        (["  indented", " "], pa.string()),
    ],
)
def test_a_guessed_type_changes_no_value(tmp_path, cells, of):
    (tmp_path / "in.csv").write_text("v,n\n" + "".join(f"{cell},1\n" for cell in cells))
    assert as_table(cat("in.csv", PQ, cwd=tmp_path))["v"].combine_chunks() == pa.array(cells).cast(of)
    printed = cat("in.csv", "--output-format=csv", cwd=tmp_path).decode()
    assert [row["v"] for row in csv.DictReader(io.StringIO(printed))] == cells


def test_a_wide_number_of_json_stays_exact(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"id":9007199254740993}\n{"id":1e3}\n')
    found = as_table(cat("in.jsonl", PQ, cwd=tmp_path))["id"].to_pylist()
    assert [Decimal(value) for value in found] == [9007199254740993, 1000]


def test_a_member_that_comes_last_is_a_column_of_all_rows(tmp_path):
    rows = [{"id": n, "text": "x" * 300} for n in range(20_000)] + [{"id": 20_000, "late": "yes"}]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    printed = cat("in.jsonl", "--output-format=csv", cwd=tmp_path).decode()
    for text in printed, run(guest("sieve"), "in.jsonl", "--output-format=csv", cwd=tmp_path):
        found = list(csv.DictReader(io.StringIO(text)))
        assert (len(found), found[0]["late"], found[-1]["late"]) == (20_001, "", "yes")


def test_two_columns_of_one_name_are_both_kept(tmp_path):
    (tmp_path / "in.csv").write_text("text,v,v\nhello,1,2\n")
    assert as_table(cat("in.csv", PQ, cwd=tmp_path)).to_pylist() == [{"text": "hello", "v": 1, "v_2": 2}]


def test_a_column_that_fills_a_field_keeps_its_name(tmp_path):
    (tmp_path / "in.csv").write_text("number,note\n1, a \n")
    printed = run(guest("sieve"), "in.csv", "--column=id=number", "--output-format=jsonl", cwd=tmp_path)
    assert json.loads(printed) == {"number": 1, "note": " a "}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_timestamp_keeps_whether_it_has_a_zone(tmp_path, zone):
    at = pa.array([datetime(2024, 1, 4, 8, 1)], pa.timestamp("us", zone))
    saved(pa.table({"at": at}), tmp_path / "in.parquet")
    printed = json.loads(cat("in.parquet", "--output-format=jsonl", cwd=tmp_path))
    assert printed["at"].endswith("Z") == (zone is not None)
    row = {
        "tiny": [1],
        "int": [1],
        "single": [1.0],
        "day": [date.max],
        "text": [""],
        "bytes": [b""],
        "at": at,
    }
    saved(pa.table(row), tmp_path / "row.parquet")
    run(guest("flat"), "row.parquet", "-o", "out.parquet", cwd=tmp_path)
    assert pq.read_table(tmp_path / "out.parquet")["at"].combine_chunks() == at


def test_days_that_differ_in_sparks_legacy_calendar_are_refused(tmp_path):
    marks = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}
    for name, day in {"old": date(1582, 10, 14), "new": date(1582, 10, 15)}.items():
        saved(pa.table({"day": [day]}).replace_schema_metadata(marks), tmp_path / f"{name}.parquet")
    assert cat("new.parquet", cwd=tmp_path) == b"1582-10-15\n"
    assert "legacy calendar" in cat("old.parquet", cwd=tmp_path, status=1)
