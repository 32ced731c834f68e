"""What may be added to a table, and parts that are cut into files."""

import csv
import gzip
import io
import random
import subprocess

import duckdb
import fastavro
import mrhost
import pytest

import seeded
from bench.places import MRHOST, plugin
from harness import contents, run

ROWS = "select 'old' as key, 1::bigint as value"


@pytest.mark.parametrize(
    ("suffix", "query", "complaint"),
    [
        ("parquet", ROWS, None),
        ("parquet", "select 1::bigint as value, 'old' as key", None),
        (
            "parquet",
            "select 'old' as key, 'x' as value",
            "(value: text, …), but the job writes (value: i64, …)",
        ),
        ("parquet", f"{ROWS}, 2 as more", "(more: i32, …)"),
        ("csv", ROWS, None),
        ("csv", "select 1 as value, 'old' as key", "header value,key, but the job writes key,value"),
        ("jsonl", f"{ROWS}, 2 as more", None),
        ("jsonl", "select 'old' as key, 1 as count", "count"),
    ],
)
def test_only_columns_that_fit_are_added(suffix, query, complaint, tmp_path):
    table = tmp_path / f"t.{suffix}"
    table.mkdir()
    duckdb.sql(f"copy ({query}) to '{table}/data_0.{suffix}'")
    old = contents(table)
    assert "the job writes text" in run(
        "wordcount", "-o", table, "--append", "--output-format=text", status=2
    )
    messages = run("wordcount", "-o", table, "--append", piped=b"new new", status=2 if complaint else 0)
    if complaint:
        assert complaint in messages
        assert contents(table) == old
    else:
        assert duckdb.sql(f"select key, value from '{table}/*.{suffix}' order by all").fetchall() == [
            ("new", 2),
            ("old", 1),
        ]


@pytest.mark.parametrize(("kind", "old", "fits"), [("long", 1, True), ("string", "x", False)])
def test_avro_is_added_only_to_avro_of_its_types(kind, old, fits, tmp_path):
    table = tmp_path / "t.avro"
    table.mkdir()
    fields = [{"name": "key", "type": "string"}, {"name": "value", "type": kind}]
    with (table / "data.avro").open("wb") as file:
        fastavro.writer(
            file, {"type": "record", "name": "Old", "fields": fields}, [{"key": "old", "value": old}]
        )

    messages = run("wordcount", "-o", table, "--append", piped=b"new new", status=0 if fits else 2)

    files = [io.BytesIO(file.read_bytes()) for file in table.glob("*.avro")]
    rows = sorted((row["key"], row["value"]) for file in files for row in fastavro.reader(file))
    assert rows == ([("new", 2), ("old", old)] if fits else [("old", old)])
    assert fits or "(value: text, …), but the job writes (value: i64, …)" in messages


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_columns_of_a_rest_are_checked_at_the_commit(s3, suffix, tmp_path):
    def add(text, table, status):
        flags = ["--format=csv", "-o", table, "--append"]
        return run("dedup", *flags, settings=s3.settings, piped=text, status=status)

    for table in (tmp_path / f"t.{suffix}", f"s3://data/rest.{suffix}"):
        add(b"text,source\nthe first,a\n", table, 0)
        add(b"text,source\nthe second,b\n", table, 0)
        assert "does not fit the table" in add(b"text,origin\nthe third,c\n", table, 2)
    assert len(contents(tmp_path / f"t.{suffix}")) == len(s3.contents(f"rest.{suffix}")) == 3


def test_a_program_appends(tmp_path):
    (tmp_path / "in").write_text("a")
    for _ in range(2):
        mrhost.run(plugin("wordcount"), tmp_path / "in", output=tmp_path / "t", append=True)
    assert run("sort", tmp_path / "t") == "a\t1\n" * 2


def cat(folder):
    return subprocess.check_output([MRHOST, "cat", folder, "--output-format=jsonl"])


@pytest.mark.parametrize(
    "form", ["text", "csv", "jsonl", "text.gz", "parquet", "avro", "sequence", "records"]
)
def test_files_of_a_part_follow_from_its_rows_and_sort_in_their_order(form, tmp_path):
    (tmp_path / "in").write_text("\n".join(seeded.words(random.Random(1), 60_000)))
    job = ["wordcount", tmp_path / "in", "-r2", f"--output-format={form}", "-o"]
    run(*job, tmp_path / "whole")
    run(*job, tmp_path / "cut", "--max-file-size=50K")
    run(*job, tmp_path / "other", "--max-file-size=50K", "--threads=1", "--split-size=70K", "--memory=32M")
    files = contents(tmp_path / "cut")
    assert files == contents(tmp_path / "other")
    assert cat(tmp_path / "cut") == cat(tmp_path / "whole")
    assert len(files) > 4
    largest = max(map(len, files.values()))
    assert (50 << 10) - 100 < largest <= 50 << 10 if form in ("text", "csv", "jsonl") else largest < 128 << 10
    run(*job, tmp_path / "cut", "--overwrite")


def test_a_file_ends_only_between_rows_also_in_partitions(tmp_path):
    chance = random.Random(2)
    rows = [[word, str(chance.randrange(3))] for word in set(seeded.words(chance, 100, 'a"\n,'))]
    with (tmp_path / "in.csv").open("w") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["key", "value"], *rows])
    run(
        "top",
        "in.csv",
        "-Dn=100",
        "-o",
        "t.csv.gz",
        "--partition-by=value",
        "--max-file-size=1",
        "--append",
        cwd=tmp_path,
    )
    files = {
        name: gzip.decompress(file).decode() for name, file in contents(tmp_path / "t.csv.gz").items() if file
    }
    found = [(name[: len("value=0")], *csv.reader(io.StringIO(text))) for name, text in files.items()]
    assert sorted(found) == sorted((f"value={value}", ["key"], [key]) for key, value in rows)


@pytest.mark.parametrize("form", ["text", "csv", "jsonl", "parquet"])
def test_rows_with_a_rest_are_cut_too(form, tmp_path):
    rows = "".join(f"{word},{number}\n" for number, word in enumerate(seeded.words(random.Random(3), 300)))
    job = ["dedup", "--format=csv", f"--output-format={form}", "-o"]
    for name, flags in [("whole", []), ("cut", ["--max-file-size=1K"])]:
        run(*job, tmp_path / name, *flags, piped=f"text,number\n{rows}".encode())
    assert len(contents(tmp_path / "cut")) > 3
    assert cat(tmp_path / "cut") == cat(tmp_path / "whole")


def test_an_empty_part_is_still_written(tmp_path):
    run("wordcount", "-r2", "-o", tmp_path / "t", "--max-file-size=1M", piped=b"a")
    assert contents(tmp_path / "t") == {
        "_SUCCESS": b"",
        "part-r-00000-c00000": b"a\t1\n",
        "part-r-00001-c00000": b"",
    }
