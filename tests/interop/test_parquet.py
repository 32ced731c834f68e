"""Every type of Parquet's column, as DuckDB writes and reads it."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from bench.places import MRHOST, ROOT
from harness import guest, run
from peak_memory import CODE_MIB, peak_mib

EVERY_TYPE = """
select i as id, i::tinyint as i8, i::utinyint as u8, i::short as i16, i::usmallint as u16, -i::int as i32,
    4294967295::uinteger as u32, 18446744073709551615::ubigint as u64, i % 2 = 0 as flag,
    (i / 8)::float as f32, (i / 4)::decimal(5, 2) as small, (-i / 4)::decimal(18, 3) as medium,
    (i * 1e20)::decimal(30, 1) as large, if(i % 3 = 0, null, repeat('é', i)) as "text",
    '\\xff\\x00'::blob as bytes, date '0001-01-01' + i::int as "day",
    time '23:59:59.25' as clock, '0a1b2c3d-0000-4000-8000-00000000abcd'::uuid as uuid,
    timestamp '9999-12-31 23:59:59' as "local", timestamp_ms '1969-12-31 23:59:59.999' as millis,
    timestamp_ns '2024-01-31 13:05:00.123456789' as nanos, timestamptz '2024-01-31 13:05:00+00' as instant,
    '{"a":[1]}'::json as document, if(i % 5 = 0, null, [[i, null], [], null][:i % 4]) as lists,
    map {'z': {'at': time '00:00:01'}, 'a': null} as places,
    if(i % 2 = 0, null, {'a': [i], 'b': null::int}) as part
from range(100) t(i)
"""


@pytest.fixture
def sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection.sql


def mrhost(*arguments):
    return subprocess.run([MRHOST, *arguments], stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("options", ["compression brotli", "parquet_version v2, compression lz4"])
def test_columns_are_passed_on_with_their_types(sql, tmp_path, options):
    sql(f"copy ({EVERY_TYPE}) to 'in.parquet' ({options})")
    (tmp_path / "out.parquet").write_bytes(mrhost("cat", "in.parquet", "--output-format=parquet"))
    assert sql("describe from 'out.parquet'").fetchall() == sql("describe from 'in.parquet'").fetchall()
    as_text = "select columns(*)::varchar from '{}.parquet'"
    assert sql(as_text.format("out")).fetchall() == sql(as_text.format("in")).fetchall()


def test_times_and_uuids_are_text(sql):
    sql(f"copy ({EVERY_TYPE}) to 'in.parquet'")
    row = json.loads(mrhost("cat", "in.parquet", "--output-format=jsonl", "--limit=1"))
    assert row["nanos"] == "2024-01-31 13:05:00.123456789"
    assert row["document"] == {"a": [1]}
    named = ["--column=name=uuid", "--column=note=clock", "--limit=1"]
    assert run(guest("echo"), "in.parquet", *named) == "0a1b2c3d-0000-4000-8000-00000000abcd\t23:59:59.25\n"


def test_the_dataclass_that_inspect_prints_can_be_run(sql):
    sql(f"copy ({EVERY_TYPE}) to 'in.parquet'")
    description = json.loads(mrhost("inspect", "in.parquet", "--json"))
    check = "\nfrom mrhost._types import codec_of\nprint(len(codec_of(Row).json['struct']['fields']))"
    sdk = {"PYTHONPATH": str(ROOT / "guest-sdk/python")}
    printed = subprocess.check_output([sys.executable, "-c", description["python"] + check], env=sdk)
    assert int(printed) == len(description["columns"]) == len(sql(EVERY_TYPE).columns)


def test_a_part_of_zero_bytes_has_no_rows(sql, tmp_path):
    (tmp_path / "table").mkdir()
    (tmp_path / "table/0.parquet").touch()
    sql("copy (select 'Ada' as name, 'Oslo' as note) to 'table/1.parquet'")
    assert run(guest("echo"), "table") == "Ada\tOslo\n"
    assert "zero bytes" in run(guest("echo"), "table", "--strict", status=1)


def peak_of_writing(*arguments):
    """Runs mrhost, puts what it prints in the file `out`, and returns its peak memory in MiB."""
    ended, peak = peak_mib([MRHOST, *arguments])
    assert ended.returncode == 0, ended.stderr
    Path("out").write_bytes(ended.stdout)
    return peak + CODE_MIB


def test_a_huge_page_is_read_if_the_budget_holds_it(sql):
    rows = "select if(i % 9 = 0, null, i || repeat('x', 4000)) as long, i % 1000 as id from range(30000) t(i)"
    sql(f"copy ({rows}) to 'in.parquet' (dictionary_size_limit 1000)")
    refusal = run(guest("sieve"), "in.parquet", "--memory=32M", status=1)
    assert "the column `long` has a page of" in refusal
    assert "--memory" in refusal
    assert (
        peak_of_writing("run", guest("sieve"), "in.parquet", "--memory=256M", "--output-format=parquet") < 320
    )
    assert sql(f"from read_parquet('out') except all {rows}").fetchall() == []
    assert sql("select count(*) from read_parquet('out')").fetchall() == [(30000,)]


def test_a_huge_page_of_indices_is_read_in_slices(sql, tmp_path):
    rows = "select if(i % 1000 = 0, null, hash(i) % 70000) as n from range(1100000) t(i)"
    sql(f"copy ({rows}) to 'in.parquet' (row_group_size 2000000)")
    assert "DICTIONARY" in sql("select encodings from parquet_metadata('in.parquet')").fetchall()[0][0]
    expected = "".join(f"{'' if n is None else n}\n" for (n,) in sql(rows).fetchall())
    assert mrhost("cat", "in.parquet").decode() == expected


def test_a_wide_table_is_written_in_little_memory(sql):
    columns = ", ".join(f"i * {n} as c{n}" for n in range(2000))
    sql(f"copy (select {columns} from range(200) t(i)) to 'in.parquet'")
    assert peak_of_writing("cat", "in.parquet", "--output-format=parquet.zst") < 80
    assert sql("from read_parquet('out')").fetchall() == sql("from 'in.parquet'").fetchall()


def test_a_file_with_no_rows_keeps_its_columns(sql, tmp_path):
    sql("copy (select 1 as a, 'x' as b limit 0) to 'in.parquet'")
    assert mrhost("cat", "in.parquet", "--output-format=csv") == b"a,b\n"


def test_a_date_that_cannot_be_printed_is_blamed_on_its_row(sql):
    sql("copy (select unnest([date '2024-01-31', date 'infinity']) as until) to 'in.parquet'")
    ended = subprocess.run([MRHOST, "cat", "in.parquet"], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "in.parquet, row 2: a date lies outside" in ended.stderr


def test_a_job_passes_on_the_columns_that_it_does_not_name(sql):
    sql(f"copy (select * replace (md5(id::varchar) as text) from ({EVERY_TYPE})) to 'in.parquet'")
    run("dedup", "in.parquet", "-o", "out.parquet")
    assert sql("from 'out.parquet/*.parquet'").types == sql("from 'in.parquet'").types
    as_text = "select columns(*)::varchar from read_parquet('{}') order by all"
    assert (
        sql(as_text.format("out.parquet/*.parquet")).fetchall()
        == sql(as_text.format("in.parquet")).fetchall()
    )
