"""The jobs in DuckDB's SQL."""

import duckdb

from bench.peers import timed

# The types are given and there are no quotes to look for, which spares DuckDB work that mrhost does.
PLAIN = "header = false, auto_detect = false, quote = '', escape = ''"
LINES = f"read_csv($first, columns = {{line: 'VARCHAR'}}, delim = '\x01', {PLAIN})"
EMPLOYEES = f"""read_csv($first, {PLAIN}, columns = {{empno: 'BIGINT', ename: 'VARCHAR', job: 'VARCHAR',
    mgr: 'BIGINT', hiredate: 'VARCHAR', sal: 'BIGINT', comm: 'BIGINT', deptno: 'BIGINT'}})"""
DEPARTMENTS = f"read_csv($second, {PLAIN}, columns = {{deptno: 'BIGINT', dname: 'VARCHAR', loc: 'VARCHAR'}})"
TEXT = "FORMAT csv, header false, delimiter '\t', quote '', escape ''"

QUERIES = {
    "wordcount": f"""
        SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES})
        WHERE word <> '' GROUP BY word ORDER BY word""",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "emp-dept-total": f"SELECT deptno, sum(sal) FROM {EMPLOYEES} GROUP BY deptno ORDER BY deptno",
    "emp-join": f"SELECT dname, ename FROM {EMPLOYEES} JOIN {DEPARTMENTS} USING (deptno)",
}


def run(job: str, output: str, inputs: list[str]) -> None:
    with duckdb.connect(config={"preserve_insertion_order": job != "emp-join"}) as database:
        database.execute("SET enable_progress_bar = false")
        copy = f"COPY ({QUERIES[job]}) TO $output ({TEXT})"
        database.execute(copy, {"output": output, **dict(zip(["first", "second"], inputs, strict=False))})


if __name__ == "__main__":
    timed(run)
