"""The examples of the wider programming model give the answers that DuckDB works out from the same files."""

import gzip
import json
import random
import zlib
from datetime import UTC, datetime

import duckdb
import numpy as np
import pytest

import seeded
from bench.places import plugin
from harness import contents, rows, run

SMALL_SPLITS = ("--split-size", 20_011)


@pytest.fixture
def sql(tmp_path, monkeypatch):
    """Runs a query in the test's folder. `lines(glob)` is a table of file names and lines."""
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as database:
        database.execute("""
            SET autoinstall_known_extensions = false;
            CREATE MACRO lines(files) AS TABLE
            SELECT filename, line FROM read_csv(files, columns = {line: 'VARCHAR'}, delim = '\x01',
                quote = '', header = false, auto_detect = false, filename = true)""")
        yield lambda query, *parameters: database.execute(query, parameters).fetchall()


@pytest.fixture
def requests(sql, tmp_path):
    """Writes gzipped logs to logs/, and reads them into the table `requests`."""
    (tmp_path / "logs").mkdir()
    for seed in range(3):
        (tmp_path / f"logs/{seed}.log.gz").write_bytes(gzip.compress(seeded.access_log(seed, 2000).encode()))
    sql(r"""
        CREATE TABLE requests AS
        SELECT split_part(line, ' ', 1) AS client, split_part(line, ' ', 7) AS url,
               epoch(strptime(regexp_extract(line, '\[(.*)\]', 1), '%d/%b/%Y:%H:%M:%S %z'))::BIGINT AS second
        FROM lines('logs/*.gz')""")


def as_text(table):
    assert table, "an empty answer would prove nothing"
    return [tuple(map(str, row)) for row in table]


def epoch(timestamp):
    return int(datetime.fromisoformat(timestamp).replace(tzinfo=UTC).timestamp())


@pytest.mark.usefixtures("requests")
@pytest.mark.parametrize(("options", "gap"), [([], 1800), (["-D", "gap=300"], 300)])
def test_sessionize(sql, options, gap):
    expected = sql(
        """
        WITH pauses AS (SELECT *, second - lag(second) OVER (PARTITION BY client ORDER BY second) AS pause
                        FROM requests),
             visits AS (SELECT *, count(*) FILTER (pause > ?) OVER (PARTITION BY client ORDER BY second)
                        AS visit FROM pauses)
        SELECT client, min(second), max(second), count(*) FROM visits GROUP BY client, visit ORDER BY ALL""",
        gap,
    )
    visits = rows(run("sessionize", "logs", *options))
    assert [
        (client, epoch(start), epoch(end), int(count)) for client, start, end, count in visits
    ] == expected


@pytest.mark.usefixtures("requests")
@pytest.mark.parametrize("reducers", [1, 4])
def test_daily_top_urls(sql, tmp_path, reducers):
    top = sql("""
        SELECT make_timestamp(second * 1000000)::DATE AS day, url, count(*) AS hits
        FROM requests GROUP BY day, url
        QUALIFY row_number() OVER (PARTITION BY day ORDER BY hits DESC, url) <= 10 ORDER BY hits DESC, url""")
    expected = {}
    for day, url, count in top:
        expected.setdefault(str(day), []).append((url, str(count)))
    assert sorted(expected) == ["2024-02-28", "2024-02-29", "2024-03-01"]

    run("daily-top-urls", "logs", "-r", reducers, "-o", "out")
    files = [(name, data) for name, data in contents(tmp_path / "out").items() if data]
    assert [(name.split("-r-")[0], rows(data.decode())) for name, data in files] == sorted(expected.items())


def test_logs_with_a_virtual_host_or_no_request(tmp_path):
    time = "[10/Oct/2024:13:55:36 +0000]"
    lines = [
        f'example.org:443 192.0.2.1 - - {time} "GET /a HTTP/1.1" 200 5',
        f'[2001:db8::1]:80 192.0.2.2 - ada {time} "GET /a HTTP/1.1" 200 5',
        f'192.0.2.3 - ada b lovelace {time} "GET /b HTTP/1.1" 200 5',
        f'192.0.2.4 - - {time} "-" 408 -',
        f'192.0.2.5 - - {time} "" 400 0 "-" "an agent"',
    ]
    log = "\n".join(lines).encode()
    assert [row[0] for row in rows(run("sessionize", piped=log))] == [f"192.0.2.{n}" for n in range(1, 6)]
    run("daily-top-urls", "-o", tmp_path / "out", piped=log)
    assert (tmp_path / "out/2024-10-10-r-00000").read_text() == "/a\t2\n/b\t1\n"


@pytest.mark.parametrize("reducers", [1, 3])
def test_emp_join(sql, tmp_path, reducers):
    (tmp_path / "emp.csv").write_text(seeded.employees(1, 3000).replace("\r", ""), "utf-8")
    # One department twice, one with no employees, and many employees with no department.
    departments = (
        '10,Finance,Lisbon\n20,"Research, applied",Tallinn\n10,Audit,Porto\n-7,Büro,Bern\n99,Idle,Quito\n'
    )
    (tmp_path / "dept.csv").write_text(departments, "utf-8")
    expected = sql("""
        SELECT dept.column1, emp.column1
        FROM read_csv('emp.csv', header = false) emp JOIN read_csv('dept.csv', header = false) dept
        ON emp.column7 = dept.column0""")

    inputs = ["--input", "emp=emp.csv", "--input", "dept=dept.csv"]
    assert sorted(rows(run("emp-join", *inputs, "-r", reducers, *SMALL_SPLITS))) == sorted(as_text(expected))


@pytest.fixture
def books(tmp_path):
    """Writes books/, and returns its words, the commonest first."""
    chance = random.Random(1)
    vocabulary = seeded.words(chance, 3000, "abcdeABCDE01éÉжЖ中")
    (tmp_path / "books").mkdir()
    for name in ["b.txt", "a.txt", "c d.txt", "é.txt"]:
        words = seeded.skewed(chance, vocabulary, 8000)
        text = "".join(word + chance.choice([" ", " ", ", ", "-", ".\n"]) for word in words)
        (tmp_path / "books" / name).write_text(text, "utf-8")
    return vocabulary


def test_inverted_index(sql, books, tmp_path):
    (tmp_path / "stop.txt").write_text("\n".join(books[:20]), "utf-8")
    expected = sql(r"""
        SELECT word, to_json(list(DISTINCT filename ORDER BY filename))
        FROM (SELECT filename, unnest(regexp_extract_all(lower(line), '[\pL\pN]+')) AS word
              FROM lines('books/*'))
        WHERE word NOT IN (SELECT lower(line) FROM lines('stop.txt')) GROUP BY word ORDER BY word""")
    index = run("inverted-index", "books", "--file", "stop-words=stop.txt", *SMALL_SPLITS)
    assert rows(index) == as_text(expected)


MATCHES = """
    SELECT found, count(*) AS hits
    FROM (SELECT unnest(regexp_extract_all(line, ?)) AS found FROM lines('books/*')) GROUP BY found"""


@pytest.mark.usefixtures("books")
@pytest.mark.parametrize("pattern", ["ab", "[A-EЖ][a-eé]+"])
def test_grep(sql, pattern):
    expected = sql(f"{MATCHES} ORDER BY found", pattern)
    assert rows(run("grep", "books", "-D", f"pattern={pattern}", *SMALL_SPLITS)) == as_text(expected)


@pytest.mark.usefixtures("books")
@pytest.mark.parametrize(("options", "kept"), [([], 10), (["-D", "n=150"], 150)])
def test_grep_then_top(sql, options, kept):
    pattern = "[A-E][a-e]+"
    expected = sql(f"{MATCHES} ORDER BY hits DESC, found LIMIT ?", pattern, kept)
    top = run("grep", "books", "-D", f"pattern={pattern}", "-r", 3, "--then", plugin("top"), *options)
    assert rows(top) == as_text(expected)


def web(folder):
    """Writes pages.jsonl. Some pages have no links, and some have no row."""
    chance = random.Random(1)
    names = [f"page {number}" for number in range(200)]
    links = {name: seeded.skewed(chance, names, chance.randint(0, 5)) for name in names[20:]}
    pages = [json.dumps({"page": name, "links": targets}) + "\n" for name, targets in links.items()]
    (folder / "pages.jsonl").write_text("".join(pages))
    return {target: [] for targets in links.values() for target in targets} | links


@pytest.mark.parametrize(("most", "options"), [(3, []), (100, ["--until-zero", "moved"])])
def test_pagerank(tmp_path, most, options):
    links = web(tmp_path)
    names = sorted(links)
    # The chance of going from the column's page to the row's.
    surf = np.array([[(links[source] or names).count(name) for source in names] for name in names])
    google = 0.85 * surf / surf.sum(axis=0) + 0.15 / len(names)
    ranks = np.ones(len(names))
    for _ in range(most):
        before, ranks = ranks, google @ ranks
        if abs(ranks - before).max() <= 0.001:
            break

    job = ("pagerank", "pages.jsonl", "-D", "tolerance=0.001", "--repeat", most, *options)
    ranked = rows(run(*job, cwd=tmp_path))
    # Far tighter than the tolerance, so that one round too many or too few shows.
    assert [float(rank) for _, rank, _ in ranked] == pytest.approx(ranks, rel=1e-10)
    assert [(page, json.loads(targets)) for page, _, targets in ranked] == sorted(links.items())


def test_a_total_that_overflows_fails(tmp_path):
    (tmp_path / "emp.csv").write_text(f"1,A,C,0,x,{2**63 - 1},0,10\n2,B,C,0,x,5,0,10\n")
    for job in ("emp-dept-total", "emp-dept-average"):
        for options in ([], ["--no-combiner"], ["--max-bad-records", 5]):
            assert "with overflow" in run(job, "emp.csv", *options, cwd=tmp_path, status=1)


def tera_parts(folder):
    parts = [data for name, data in contents(folder).items() if name.startswith("part-")]
    return [[part[at : at + 100] for at in range(0, len(part), 100)] for part in parts]


def test_terasort(sql, tmp_path):
    count, reducers = 20_000, 4
    run("teragen", "-D", f"rows={count}", "-o", "rows")
    generated = [row for part in tera_parts(tmp_path / "rows") for row in part]
    assert [int.from_bytes(row[10:18]) for row in generated] == list(range(count))

    run("terasort", "rows", "-r", reducers, "--total-order", "-o", "sorted", *SMALL_SPLITS)
    parts = tera_parts(tmp_path / "sorted")
    (tmp_path / "rows.hex").write_text("".join(row.hex() + "\n" for row in generated))
    expected = sql("SELECT unhex(line) FROM lines('rows.hex') ORDER BY ALL")
    assert [(row,) for part in parts for row in part] == expected
    assert [len(part) for part in parts] == pytest.approx([count / reducers] * reducers, rel=0.2)

    totals = [("rows", count), ("checksum", sum(map(zlib.crc32, generated)))]
    assert rows(run("teravalidate", "sorted", *SMALL_SPLITS)) == as_text(totals)


def test_teravalidate_refuses_parts_that_overlap(tmp_path):
    run("teragen", "-D", "rows=1000", "-o", "rows", cwd=tmp_path)
    run("terasort", "rows", "-r", 2, "-o", "hashed", cwd=tmp_path)
    assert "out of order" in run("teravalidate", "hashed", cwd=tmp_path, status=1)
