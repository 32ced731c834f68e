"""The examples of tables, and those of the docs, against independent answers."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import seeded
from bench.crawl import response
from bench.places import ROOT, plugin
from harness import rows, run
from test_standard_plugins import GERMAN, english


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def texts(query):
    return [tuple(map(str, row)) for row in duckdb.sql(query).fetchall()]


def test_word_count():
    text = seeded.prose(3, 5000)
    Path("in").write_text(text, newline="")
    counts = Counter(re.findall("[^ \t\n\r\f]+", text))
    assert rows(run(plugin("words-py"), "in")) == [(word, str(counts[word])) for word in sorted(counts)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_etl(suffix):
    tables = {
        "orders": "i AS order_id, i % 70 AS customer_id, timestamp '2026-01-01' + to_minutes(i * 7) AS ordered_at",
        "items": "(hash(i) % 900)::BIGINT AS order_id, 1 + i % 4 AS quantity, (i * 0.07)::DECIMAL(12, 2) AS price",
        "customers": "i + 5 AS customer_id, 'name ' || i AS name",
    }
    for name, columns in tables.items():
        duckdb.execute(
            f"CREATE OR REPLACE VIEW {name} AS SELECT {columns} FROM range(1000) AS t(i); COPY {name} TO '{name}.{suffix}'"
        )
    run(
        plugin("etl-py"),
        *(f"--input={name}={name}.{suffix}" for name in tables),
        "-o",
        "out",
        "--partition-by=day",
    )
    expected = """
        SELECT order_id, any_value(name), coalesce(sum(quantity * price), 0), any_value(ordered_at)::DATE
        FROM orders LEFT JOIN items USING (order_id) LEFT JOIN customers USING (customer_id) GROUP BY 1 ORDER BY 1"""
    assert texts("SELECT order_id, name, total, day FROM 'out/*/*.parquet' ORDER BY 1") == texts(expected)


def test_traffic():
    chance = random.Random(1)
    Path("log").write_text(re.sub("512", lambda _: str(chance.randrange(9000)), seeded.access_log(1, 6000)))
    run(plugin("traffic-py"), "log", "-o", "out")
    duckdb.execute("""
        SET TimeZone = 'UTC';
        CREATE OR REPLACE TABLE visits AS
        SELECT *, time::DATE AS day, coalesce(time - lag(time) OVER (PARTITION BY client ORDER BY time) > INTERVAL 30 MINUTES, true) AS begins
        FROM (SELECT #1 AS client, strptime(#4 || #5, '[%d/%b/%Y:%H:%M:%S%z]') AS time, split_part(#6, ' ', 2) AS page, #8 AS size
            FROM read_csv('log', delim = ' ', header = false))""")
    days = "SELECT day, sum(begins::INT), count(DISTINCT client), quantile_disc(size, 0.95) FROM visits GROUP BY 1 ORDER BY 1"
    assert rows(Path("out/part-r-00000").read_text()) == texts(days)
    top = """
        SELECT day, page, count(*) AS hits FROM visits GROUP BY 1, 2
        QUALIFY row_number() OVER (PARTITION BY day ORDER BY hits DESC, page) <= 3 ORDER BY 1, 3 DESC, 2"""
    assert rows(Path("out/_top/part-r-00000").read_text()) == texts(top)


def test_corpus():
    pages = {f"good-{number}": english(number) for number in range(60)}
    pages |= {"same": pages["good-1"], "near": pages["good-2"] + " again", "german": GERMAN * 9}
    pages |= {"short": " ".join(english(99).split()[:30]), "filler": english(98) + " Lorem ipsum"}
    records = (
        response(f"http://example.org/{name}", f"<html><body><p>{text}</p></body></html>".encode())
        for name, text in pages.items()
    )
    Path("crawl.warc").write_bytes(b"".join(records))
    run(plugin("corpus-py"), "crawl.warc", "-o", "out", "--max-file-size=16K", "--report=report.json")

    def names(folder, suffix=".parquet"):
        return [url.rpartition("/")[2] for (url,) in texts(f"SELECT url FROM '{folder}/part-*{suffix}'")]

    assert sorted(names("out")) == sorted(list(pages)[:60]) != names("out")
    assert len(list(Path("out").glob("part-*"))) > 1
    assert (names("out/_rejects-quality", ".jsonl"), names("out/_not-prose", ".jsonl")) == (
        ["short"],
        ["filler"],
    )
    report = json.loads(Path("report.json").read_text())
    kept = {step["name"]: step["rows"] for stage in report["stages"] for step in stage.get("steps", [])}
    assert (kept["filter is_prose"], kept["shuffle"]) == (62, 60)


def first_python(page):
    Path("job.py").write_text(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[0])
    return Path("job.py").absolute()


def test_the_readme_shows_a_working_job():
    Path("orders.csv").write_text("order_id,comment\n1,REFUND please\n2,fine\n")
    Path("items.csv").write_text("order_id,product,price,quantity\n1,hat,3,2\n2,hat,3,1\n1,cap,7,1\n")
    assert (
        run(first_python("README.md"), "--input=orders=orders.csv", "--input=items=items.csv")
        == "cap\t7\nhat\t6\n"
    )


def test_the_page_on_tables_shows_a_working_job():
    Path("staff.csv").write_text("ename,sal,deptno\nAnn,1000.50,1\nAl,2000,1\nBo,10,2\n")
    assert (
        run(first_python("docs/tables.md"), "staff.csv", "-Dleast=1000")
        == "deptno,pay,initials\n1,3000.50,1\n"
    )


def test_the_page_on_corpora_quotes_the_example():
    assert first_python("docs/corpus.md").read_text() in (plugin("corpus-py") / "job.py").read_text()
