"""The jobs in DuckDB's SQL, with a thread for each core."""

import duckdb

from bench.peers import timed

# The types are given and there are no quotes to look for, which spares DuckDB work that mrhost does.
PLAIN = "header = false, auto_detect = false, quote = '', escape = ''"
LINES = f"read_csv(getvariable('first'), columns = {{line: 'VARCHAR'}}, delim = '\x01', {PLAIN})"
EMPLOYEES = f"""read_csv(getvariable('first'), {PLAIN}, columns = {{empno: 'BIGINT', ename: 'VARCHAR',
    job: 'VARCHAR', mgr: 'BIGINT', hiredate: 'VARCHAR', sal: 'BIGINT', comm: 'BIGINT', deptno: 'BIGINT'}})"""
DEPARTMENTS = f"""read_csv(getvariable('second'), {PLAIN},
    columns = {{deptno: 'BIGINT', dname: 'VARCHAR', loc: 'VARCHAR'}})"""
READINGS = f"""read_csv(getvariable('first'), {PLAIN}, delim = ';',
    columns = {{station: 'VARCHAR', temperature: 'DECIMAL(4, 1)'}})"""
EVENTS = """read_ndjson(getvariable('first'),
    columns = {kind: 'VARCHAR', "user": 'STRUCT(country VARCHAR)', amount: 'BIGINT'})"""
PAGES = "read_ndjson(getvariable('first'), columns = {page: 'VARCHAR', links: 'VARCHAR[]'})"
LINEITEM = "read_parquet(getvariable('first'))"
TEXT = "FORMAT csv, header false, delimiter '\t', quote '', escape ''"

SUMMARY = f"""
    SELECT station, min(temperature), avg(temperature)::DECIMAL(4, 1), max(temperature)
    FROM {READINGS} GROUP BY station ORDER BY station"""

QUERIES = {
    "wordcount": f"""
        SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES})
        WHERE word <> '' GROUP BY word ORDER BY word""",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "emp-dept-total": f"SELECT deptno, sum(sal) FROM {EMPLOYEES} GROUP BY deptno ORDER BY deptno",
    "emp-join": f"SELECT dname, ename FROM {EMPLOYEES} JOIN {DEPARTMENTS} USING (deptno)",
    "readings": SUMMARY,
    "readings-from-lines": SUMMARY,
    "events": f'SELECT kind, "user".country, sum(amount) FROM {EVENTS} GROUP BY ALL ORDER BY 1, 2',
    "revenue": f"""
        SELECT l_returnflag, l_linestatus, sum(l_extendedprice * (1 - l_discount)) FROM {LINEITEM}
        WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY 1, 2""",
    "quantities": f"SELECT l_partkey, l_suppkey, sum(l_quantity) FROM {LINEITEM} GROUP BY ALL ORDER BY 1, 2",
    "word-pairs": f"""
        WITH lines AS (
            SELECT list_filter(string_split(line, ' '), lambda word: word <> '') AS words FROM {LINES}),
        pairs AS (SELECT unnest(words[:-2]) || ' ' || unnest(words[2:]) AS pair FROM lines)
        SELECT pair, count(*) FROM pairs GROUP BY pair ORDER BY pair""",
    "growing-lists": f"SELECT line[1], count(*) FROM {LINES} GROUP BY ALL ORDER BY 1",
    "pagerank": """
        SELECT page, rank, to_json(links) FROM ranks JOIN pages USING (page) ORDER BY page""",
}


def rank_pages(database: duckdb.DuckDBPyConnection, rounds: int = 10) -> None:
    database.execute(f"CREATE TABLE pages AS FROM {PAGES}")
    database.execute(
        "CREATE TABLE links AS SELECT page, unnest(links) AS target, len(links) AS fan FROM pages"
    )
    database.execute("CREATE TABLE dead_ends AS SELECT page FROM pages WHERE len(links) = 0")
    database.execute("CREATE TABLE ranks AS SELECT page, 1.0::DOUBLE AS rank FROM pages")
    for _ in range(rounds):
        database.execute("""
            CREATE OR REPLACE TABLE ranks AS
            WITH shares AS (
                SELECT target AS page, sum(rank / fan) AS total
                FROM links JOIN ranks USING (page) GROUP BY target),
            spread AS (
                SELECT coalesce(sum(rank), 0) / (SELECT count(*) FROM pages) AS part
                FROM ranks SEMI JOIN dead_ends USING (page))
            SELECT page, 0.15 + 0.85 * (coalesce(total, 0) + part) AS rank
            FROM pages LEFT JOIN shares USING (page), spread""")


def run(job: str, output: str, inputs: list[str]) -> None:
    with duckdb.connect(config={"preserve_insertion_order": job != "emp-join"}) as database:
        database.execute("SET enable_progress_bar = false")
        for name, path in zip(["first", "second"], inputs, strict=False):
            database.execute(f"SET VARIABLE {name} = ?", [path])
        if job == "pagerank":
            rank_pages(database)
        database.execute(f"COPY ({QUERIES[job]}) TO ? ({TEXT})", [output])


if __name__ == "__main__":
    timed(run)
