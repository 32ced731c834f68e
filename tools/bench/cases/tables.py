"""Jobs on Parquet, beside DuckDB and Polars. All write Parquet."""

from dataclasses import replace

from bench import data, synthetic
from bench.answers import same_as, same_rows_as
from bench.cases.common import ours
from bench.data import Dataset
from bench.model import Case, Contender, Work
from bench.programs import ripgrep_lines, script

duckdb, polars, python = (script(f"tables_with_{name}") for name in ("duckdb", "polars", "python"))
LEAST_SPEED = 0.4


def work(job: str, *flags: str, **inputs: Dataset) -> Work:
    names = [] if "input" in inputs else list(inputs)
    return Work(job, list(inputs.values()), same_rows_as(duckdb), ["--output-format=parquet", *flags], names)


def _race(title: str, work: Work) -> Case:
    peers = [Contender("DuckDB", duckdb, work, target=LEAST_SPEED), Contender("Polars", polars, work)]
    return Case(title, [ours("mrhost", work), *peers])


def _beside_duckdb(title: str, work: Work, target: float) -> Case:
    return Case(title, [ours("mrhost", work), Contender("DuckDB", duckdb, work, target=target)])


_GROUP_TITLES = [
    "a sum for 100 texts",
    "a sum for 10,000 pairs of texts",
    "a sum and a mean for 100,000 texts",
    "three means for 100 numbers",
    "three sums for 100,000 numbers",
    "median and deviation for 10,000 pairs",
    "a range for 100,000 texts",
    "the largest two for 100,000 numbers",
    "a correlation for 10,000 pairs",
    "a sum and a count for ten million keys",
]
_JOINS = [
    ("to 10 rows", synthetic.SMALL),
    ("to 10,000 rows", synthetic.MEDIUM),
    ("left, to 10,000 rows", synthetic.MEDIUM),
    ("on text, to 10,000 rows", synthetic.MEDIUM),
    ("to ten million rows", synthetic.BIG),
]
OPERATIONS = {
    f"group-{number}": _race(f"group {number}: {title}", work(f"group-{number}", input=synthetic.GROUPS))
    for number, title in enumerate(_GROUP_TITLES, 1)
} | {
    f"join-{number}": _race(
        f"join {number}: {title}", work(f"join-{number}", left=synthetic.LEFT, right=right)
    )
    for number, (title, right) in enumerate(_JOINS, 1)
}

_TPCH_TABLES = {
    1: "lineitem",
    3: "customer orders lineitem",
    4: "orders lineitem",
    5: "customer orders lineitem supplier nation region",
    6: "lineitem",
    10: "customer orders lineitem nation",
    12: "orders lineitem",
    13: "customer orders",
    14: "lineitem part",
    18: "customer orders lineitem",
}


def tpch(number: int) -> Work:
    tables = {name: data.tpch(name) for name in _TPCH_TABLES[number].split()}
    return work("shipping-priority" if number == 3 else f"tpch-{number}", **tables)


TPCH = {f"tpch-{number}": _race(f"query {number}", tpch(number)) for number in _TPCH_TABLES}

_SHOP = {
    "orders": synthetic.SHOP_ORDERS,
    "items": synthetic.SHOP_ITEMS,
    "customers": synthetic.SHOP_CUSTOMERS,
}
_MAIL = work("mail-orders", orders=data.ORDERS, lineitem=data.LINEITEM)
_FIND = Work("find-word", [data.GCIDE_200MB], same_as(ripgrep_lines), parameters={"pattern": "Shakespeare"})
OTHERS = {
    "find-word": Case(
        "the lines of 200 MB that have a word, as a table's filter",
        [ours("mrhost", _FIND), Contender("ripgrep", ripgrep_lines, _FIND, target=0.5)],
    ),
    "rare-items": _beside_duckdb(
        "as roles: 2% of `lineitem`, with a `rest`", work("rare-items", input=data.LINEITEM), 0.8
    ),
    "mail-orders": _beside_duckdb("as roles: `orders` joined to `lineitem`, and counted", _MAIL, 0.6),
    "medians": _beside_duckdb(
        "as roles: the medians of 10,000 groups", work("medians", input=synthetic.GROUPS), 0.8
    ),
    "etl": _beside_duckdb("the ETL example, in Python", work("etl-py", "--partition-by=day", **_SHOP), 0.6),
    "tpch-python": Case(
        "TPC-H's query 14, written in Python",
        [ours("mrhost", replace(tpch(14), job="promotions-py")), ours("mrhost, written in Rust", tpch(14))],
    ),
}


def _own_code(title: str, job: str, source: Dataset) -> Case:
    rust = work(job, input=source)
    script = replace(rust, job=f"{job}-py")
    peers = {"DuckDB": duckdb, "Polars": polars, "plain Python": python}
    return Case(
        title,
        [
            replace(ours("Rust", rust), target=10),
            replace(ours("Python, unsandboxed", script, "--unsandboxed", runs=3), target=1.3),
            replace(ours("Python, sandboxed", script, runs=3), target=0.5),
            *(Contender(name, program, rust, runs=3) for name, program in peers.items()),
        ],
    )


OWN_CODE = {
    "agents": _own_code("browsers of 2 million user agents", "agents", synthetic.REQUESTS),
    "addresses": _own_code("streets of 2 million addresses", "addresses", synthetic.DELIVERIES),
    "funnels": _own_code("a state machine over 4 million clicks", "funnels", synthetic.CLICKS),
}
