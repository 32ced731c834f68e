"""The shortcuts of the plan change no result."""

import json
import random

import duckdb
import mrhost
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import contents

SEARCHES = {
    "contains(line, 'ab c')": lambda line: "ab c" in line,
    "starts_with(line, 'cé')": lambda line: line.startswith("cé"),
    "line like '%b_a\\%'": lambda line: line[-4:-3] == "b" and line.endswith("a%"),
    "line not like '%ab%'": lambda line: "ab" not in line,
    "line ilike '%ABA%'": lambda line: "aba" in line,
    "contains(upper(line), 'ABA')": lambda line: "aba" in line,
    "contains(line, 'a\nb')": lambda _: False,
    "contains(line, '')": lambda _: True,
}


def rows_of_steps(report):
    stages = json.loads(report.read_text())["stages"]
    return [(step["name"], step["rows"]) for stage in stages for step in stage.get("steps", [])]


@pytest.mark.parametrize("condition", SEARCHES)
def test_a_search_keeps_the_same_lines_and_counts_all(condition, tmp_path):
    chance = random.Random(1)
    lines = ["".join(chance.choices("abc é%", k=chance.randint(1, 12))) for _ in range(60_000)]
    text = "".join(line + chance.choice(["\n", "\r\n", "\r"]) for line in lines[:-1]) + lines[-1]
    (tmp_path / "in.txt").write_bytes(text.encode())
    table = mrhost.read(tmp_path / "in.txt", format="text").filter(condition)
    result = table.write(
        tmp_path / "out", output_format="parquet", split_size="200K", report=tmp_path / "r.json"
    )
    expected = list(filter(SEARCHES[condition], lines))
    assert pq.read_table(result.files())["line"].to_pylist() == expected
    assert [rows for _, rows in rows_of_steps(tmp_path / "r.json")][:2] == [len(lines), len(expected)]


def test_a_search_still_fails_on_a_line_that_is_no_text(tmp_path):
    (tmp_path / "in.txt").write_bytes(b"a line\n" * 50_000 + b"caf\xe9\n")
    with pytest.raises(mrhost.JobError, match="not valid UTF-8"):
        mrhost.read(tmp_path / "in.txt", format="text").filter("contains(line, 'word')").to_arrow()


@pytest.mark.parametrize("is_sorted", [False, True])
def test_parquet_has_the_same_bytes_from_columns_and_from_rows(is_sorted, tmp_path):
    duckdb.sql(f"""
        COPY (SELECT i, i % 900 AS k, i % 3 = 0 AS flag, (i / 7)::DECIMAL(12, 2) AS amount,
                     date '2024-01-01' + (i % 50)::INT AS day, timestamp '2024-01-01' + to_seconds(i) AS time,
                     if(i % 11 = 0, NULL, repeat(md5(i::TEXT), i % 4)) AS text
              FROM range(200_000) AS t(i)) TO '{tmp_path}/left.parquet' (ROW_GROUP_SIZE 200_000)""")
    right = pa.table({"k": range(0, 900, 2), "name": [f"a rather long name {k}" for k in range(450)]})
    table = mrhost.read(tmp_path / "left.parquet").filter("i % 13 <> 0").join(mrhost.read(right), "k", "left")
    table = table.sort("i") if is_sorted else table
    result = table.write(tmp_path / "columns", output_format="parquet")
    # A work folder keeps a task's rows, so those are written.
    table.write(tmp_path / "rows", output_format="parquet", work_dir=tmp_path / "work")
    assert contents(tmp_path / "columns") == contents(tmp_path / "rows")
    assert pq.read_metadata(result.files()[0]).num_row_groups > 1
    query = f"FROM '{tmp_path}/left.parquet' LEFT JOIN right_side USING (k) WHERE i % 13 <> 0 ORDER BY i"
    with duckdb.connect() as database:
        database.register("right_side", right)
        assert pq.read_table(result.files()).equals(database.sql(query).to_arrow_table())


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_a_large_right_side_is_thinned_first(how, tmp_path):
    chance = random.Random(2)
    keys = [chance.choice([None, chance.randrange(30_000)]) for _ in range(40)]
    pq.write_table(pa.table({"k": keys, "a": range(40)}), tmp_path / "left.parquet")
    keys = [chance.choice([None, chance.randrange(30_000)]) for _ in range(50_000)]
    pq.write_table(pa.table({"k": keys, "b": range(50_000)}), tmp_path / "right.parquet")
    table = mrhost.read(tmp_path / "left.parquet").join(mrhost.read(tmp_path / "right.parquet"), "k", how)
    result = table.write(tmp_path / "out", output_format="parquet", report=tmp_path / "r.json")
    expected = duckdb.sql(f"""
        FROM '{tmp_path}/left.parquet' {how} JOIN '{tmp_path}/right.parquet' USING (k)
        ORDER BY a {", b" * (how in ("inner", "left"))}""")
    assert pq.read_table(result.files()).equals(expected.to_arrow_table())
    assert dict(rows_of_steps(tmp_path / "r.json"))["keep the rows that the left side can match"] < 100


@pytest.mark.parametrize("letters", ["ab é", "a\0"])
def test_text_goes_through_a_function_unchanged(letters):
    chance = random.Random(3)
    lengths = [chance.choice([None, 0, 1, 13, 200]) for _ in range(10_000)]
    texts = [None if length is None else "".join(chance.choices(letters, k=length)) for length in lengths]
    table = mrhost.read(pa.table({"text": texts, "n": range(len(texts))}))
    found = table.select(same=lambda text: text, more=lambda text, n: f"{text}{n}").to_arrow()
    assert found["same"].to_pylist() == texts
    assert found["more"].to_pylist() == [f"{text}{n}" for n, text in enumerate(texts)]
