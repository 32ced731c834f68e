"""DuckDB reads our Parquet, CSV and JSON Lines, and we read its."""

import duckdb
import pytest

from harness import guest, run

ORDERS = """
create table orders as select
    i - 5 as id,
    ['plain', 'a,"b"', e'two\\nlines', ' padded ', '中文', '=1+1'][1 + i % 6] as name,
    ((i - 3)::decimal(38, 2) * 12345678901234567 + 0.05)::decimal(38, 2) as price,
    date '1969-12-25' + i::int as day,
    if(i % 3 = 0, null, timestamp '2024-02-28 23:59:59.25' + to_microseconds(i * 1000003)) as "at",
    [true, false, null][1 + i % 3] as paid,
    if(i % 4 = 0, null, i / 7e5) as weight,
    ['x', 'y,z', ''][:i % 4] as tags,
    if(i % 2 = 0, map {}, map {'a': i::int, 'b': -1}) as stock,
    if(i % 5 = 0, null, {'city': 'Oslo', 'floor': if(i % 2 = 0, null, i % 200)::utinyint}) as place
from range(5000) t(i)
"""
NESTED = {"tags": "varchar[]", "stock": "map(varchar, int)", "place": "struct(city varchar, floor utinyint)"}
IN_UTC = 'select * replace (make_timestamp(epoch_us("at")) as "at")'
AS_JSON = f"select * replace ({', '.join(f'to_json({name}) as {name}' for name in NESTED)}) from orders"


@pytest.fixture
def sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.sql(ORDERS)
        yield connection.sql


def assert_same(sql, query):
    assert sql(f"select * from ({query}) order by id").fetchall() == sql("from orders").fetchall()


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [
        ("in.parquet", "select 1 as extra, * from orders", "(row_group_size 2048)"),
        (
            "in.parquet",
            'select * replace (id::short as id, "at"::timestamp_ns as "at") from orders',
            "(compression zstd)",
        ),
        # Padding counts only inside quotes.
        ("in.csv", AS_JSON, "(force_quote (name))"),
        ("in.csv.gz", AS_JSON, "(force_quote (name), delimiter ';', dateformat '%d.%m.%Y')"),
        ("in.jsonl", "select * replace (price::varchar as price) from orders", ""),
        ("in.jsonl.zst", "select * replace (price::varchar as price) from orders", "(format json)"),
    ],
)
def test_we_read_duckdbs(sql, name, source, options):
    sql(f"copy ({source}) to '{name}' {options}")
    run(guest("typed"), name, "--split-size=20K", "-o", "out.parquet")
    assert_same(sql, f"{IN_UTC} from 'out.parquet/*.parquet'")
    assert sql("from 'out.parquet/*.parquet'").types == sql("from orders").types


@pytest.mark.parametrize("codec", ["none", "gzip", "zstd"])
def test_duckdb_reads_ours(sql, codec):
    sql("copy orders to 'in.parquet'")
    for name in ("parquet", "csv", "jsonl"):
        run(guest("typed"), "in.parquet", "-o", name, "--output-format", name, "--compress", codec)
    types = {name: str(of) for name, of, *_ in sql("describe orders").fetchall()}
    assert_same(sql, f"{IN_UTC} from read_parquet('parquet/part*')")
    # DuckDB reads a number in JSON as a float first, so the exact decimal is taken from the text.
    exact = """regexp_extract(json, '"price":([^,]*)', 1)::decimal(38, 2) as price"""
    lines = "read_csv('jsonl/part*', columns = {json: varchar}, delim = e'\\x01', quote = '', header = false)"
    parsed = f"read_json('jsonl/part*', columns = {types})"
    assert_same(sql, f"select t.* replace ({exact}) from {parsed} t positional join {lines}")
    casts = ", ".join(f"{name}::json::{of} as {name}" for name, of in NESTED.items())
    flat = types | dict.fromkeys(NESTED, "varchar")
    assert_same(sql, f"select * replace ({casts}) from read_csv('csv/part*', types = {flat})")


def test_only_the_declared_columns_of_parquet_are_read(sql, tmp_path):
    sql(
        "copy (select 'k' as key, md5(i::varchar) as other, i as value from range(9999) t(i)) to 'in.parquet'"
    )
    ((start,),) = sql(
        "select data_page_offset from parquet_metadata('in.parquet') where path_in_schema = 'other'"
    ).fetchall()
    with (tmp_path / "in.parquet").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 1000)
    assert run("top", "in.parquet", "-Dn=1") == "k\t9998\n"
