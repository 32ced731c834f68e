"""Seeded tables, and seeded chains of steps that mrhost and DuckDB both take."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import mrhost
import pyarrow as pa
import pyarrow.parquet as pq

TYPES = {
    "int": pa.int64(),
    "text": pa.string(),
    "float": pa.float64(),
    "money": pa.decimal128(12, 2),
    "day": pa.date32(),
}
OWN_COLUMNS = "COLUMNS(lambda name: name NOT IN ('was', 'other'))"
# For each type of result: the types of the operands, our expression, and DuckDB's where that differs.
EXPRESSIONS: dict[str, list[tuple[str, str, str]]] = {
    "int": [
        ("int int", "{0} % 7 + {1} % 5 * 2", ""),
        ("int int", "coalesce({0}, {1}, -1)", ""),
        ("int", "{0} // 3", ""),
        ("text", "length({0})", ""),
        ("day", "date_part('month', {0})", ""),
        ("int int", "case when {1} <> 0 then {0} % {1} else 0 end", ""),
    ],
    "text": [
        ("text text", "left({0}, 9) || left({1}, 9)", ""),
        ("text", "lower({0})", ""),
        ("int", "{0}::varchar", ""),
    ],
    "float": [("float int", "{0} / 4 + {1}", ""), ("float", "-{0}", ""), ("money", "{0} / 8", "")],
    "money": [
        ("money money", "{0} - {1}", ""),
        ("money int", "{0} * ({1} % 3)", ""),
        ("money", "abs({0})", ""),
    ],
    "bool": [
        ("int int", "{0} < {1} or {0} is null", ""),
        ("int", "{0} not in (1, 2, 3)", ""),
        ("float", "{0} > 0", ""),
        ("money", "{0} between -400.5 and 900", ""),
        ("text", "{0} not like '%a_'", ""),
        ("day int", "{0} >= date '2024-01-10' or {1} = 0", ""),
    ],
}
# The type of the operand, that of the result, ours, and DuckDB's.
AGGREGATES = [
    *((kind, "int", text, "") for kind in TYPES for text in ("count({0})", "count(distinct {0})")),
    *((kind, kind, text, "") for kind in TYPES for text in ("min({0})", "max({0})")),
    *(
        (kind, kind, f"{end}({{0}})", f"{end}({{0}} order by place)")
        for kind in TYPES
        for end in ("first", "last")
    ),
    *((kind, kind, "sum({0})", "") for kind in ("int", "float", "money") * 3),
    ("int", "int", "count(*) filter (where {0} > 2)", ""),
    ("int", "int", "quantile({0}, 0.9)", "quantile_disc({0}, 0.9)"),
    *(
        ("int", "rounded", text, "")
        for text in ("avg({0})", "median({0})", "stddev({0})", "quantile_cont({0}, 0.3)")
    ),
    ("money", "rounded", "avg({0})", ""),
    ("text", "list", "list({0})", "list({0} order by place)"),
]


def _cell(chance: random.Random, kind: str, spread: int) -> Any:
    number = chance.choice([0, chance.randrange(-spread, spread)])
    values: dict[str, Any] = {
        "int": number,
        "text": chance.choice(["", "a", "A", "é", "a text too long to lie inline "])
        + "b" * (number % 3)
        + str(number),
        "float": chance.choice([number / 4] * 30 + [math.nan, -0.0, math.inf]),
        "money": Decimal(number * 37).scaleb(-2),
        "day": date(2024, 1, 15) + timedelta(number % 50),
    }
    return None if chance.random() < 0.1 else values[kind]


@dataclass
class Twin:
    """One table in both engines. DuckDB's has the order of its rows in the column `place`."""

    ours: mrhost.Table
    theirs: str
    columns: dict[str, str]
    log: list[str]


class Chains:
    def __init__(self, seed: int, folder: Path) -> None:
        self.chance, self.folder, self.database = random.Random(seed), folder, duckdb.connect()
        self.names = 0

    def _name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def _stored(self, query: str, order: str) -> str:
        """`query` gives the columns `was` and `other` to sort by, beside those of the table."""
        name = self._name("t")
        numbered = f"SELECT {OWN_COLUMNS}, row_number() OVER (ORDER BY {order}) AS place"
        self.database.execute(f"CREATE TABLE {name} AS {numbered} FROM ({query})")
        return name

    def source(self, sizes: list[int]) -> Twin:
        rows, spread = self.chance.choice(sizes), self.chance.choice([4, 50, 5000])
        columns = {self._name(kind): kind for kind in [*TYPES, "int"]}
        cells = {
            name: [_cell(self.chance, kind, spread) for _ in range(rows)] for name, kind in columns.items()
        }
        path = self.folder / f"{self._name('input')}.parquet"
        table = pa.table(cells, pa.schema((name, TYPES[kind]) for name, kind in columns.items()))
        pq.write_table(table, path, row_group_size=self.chance.choice([100, 3000]))
        query = (
            f"SELECT * RENAME (file_row_number AS was) FROM read_parquet('{path}', file_row_number = true)"
        )
        return Twin(mrhost.read(path), self._stored(query, "was"), columns, [f"read {path.name}"])

    def _pick(self, twin: Twin, kind: str) -> str:
        return self.chance.choice([name for name, own in twin.columns.items() if own == kind])

    def _expression(self, twin: Twin, kind: str) -> tuple[str, str]:
        operands, ours, theirs = self.chance.choice(EXPRESSIONS[kind])
        names = [self._pick(twin, operand) for operand in operands.split()]
        return ours.format(*names), (theirs or ours).format(*names)

    def _keys(self, twin: Twin, least: int = 1) -> list[str]:
        names = [name for name, kind in twin.columns.items() if kind in TYPES]
        return self.chance.sample(names, self.chance.randint(least, 2))

    def _terms(self, twin: Twin) -> list[str]:
        return [key + self.chance.choice(["", " desc"]) for key in self._keys(twin)]

    def step(self, twin: Twin) -> Twin:
        chance, ours, columns = self.chance, twin.ours, twin.columns
        rows, order = f"(SELECT * RENAME (place AS was) FROM {twin.theirs})", "was"
        kind = chance.choice(
            [
                "filter",
                "compute",
                "call",
                "join",
                "join",
                "aggregate",
                "top",
                "distinct",
                "sort",
                "limit",
                "union",
                "explode",
            ]
        )
        note: object
        match kind:
            case "filter":
                note, theirs = self._expression(twin, "bool")
                ours, query = ours.filter(note), f"FROM {rows} WHERE {theirs}"
            case "compute":
                of = chance.choice(["int", "text", "float", "money"])
                name, (note, theirs) = self._name(of), self._expression(twin, of)
                ours, columns = ours.with_columns(**{name: note}), columns | {name: of}
                query = f"SELECT *, {theirs} AS {name} FROM {rows}"
            case "call":
                name, note = self._name("int"), self._pick(twin, "text")
                ours, columns = ours.with_columns(**{name: _length_of(note)}), columns | {name: "int"}
                query = f"SELECT *, length({note}) AS {name} FROM {rows}"
            case "join":
                return self._join(twin, rows)
            case "aggregate":
                return self._aggregate(twin)
            case "top":
                keys, terms, count = note = self._keys(twin), self._terms(twin), chance.randint(1, 3)
                ours, order = ours.group_by(*keys).top(count, terms), ", ".join([*keys, *terms, "was"])
                window = f"PARTITION BY {', '.join(keys)} ORDER BY {order}"
                query = f"FROM {rows} QUALIFY row_number() OVER ({window}) <= {count}"
            case "distinct":
                note = self._keys(twin)
                ours = ours.distinct(*note)
                query = (
                    f"FROM {rows} QUALIFY row_number() OVER (PARTITION BY {', '.join(note)} ORDER BY was) = 1"
                )
            case "sort":
                note = self._terms(twin)
                ours, query, order = ours.sort(*note), f"FROM {rows}", ", ".join([*note, "was"])
            case "limit":
                note = chance.choice([0, 5, 500, 9000, 9000])
                ours, query = ours.limit(note), f"FROM {rows} WHERE was <= {note}"
            case "union":
                note, theirs = self._expression(twin, "bool")
                ours, order = ours.filter(note).union(ours), "other, was"
                query = f"SELECT *, 0 AS other FROM {rows} WHERE {theirs} UNION ALL SELECT *, 1 FROM {rows}"
            case _:
                name, note = self._name("text"), self._pick(twin, "text")
                ours, columns = (
                    ours.with_columns(**{name: f"split({note}, 'b')"}).explode(name),
                    columns | {name: "text"},
                )
                parts = f"string_split({note}, 'b')"
                items = f"unnest({parts}) AS {name}, generate_subscripts({parts}, 1) AS other"
                query = f"SELECT *, {items} FROM {rows}"
                order = "was, other"
        return Twin(ours, self._stored(query, order), columns, [*twin.log, f"{kind} {note}"])

    def _join(self, twin: Twin, rows: str) -> Twin:
        right, how = (
            self.source([0, 7, 300, 12000]),
            self.chance.choice(["inner", "left", "right", "full", "semi", "anti"]),
        )
        kinds = self.chance.sample(list(TYPES), self.chance.randint(1, 2))
        on = {self._pick(twin, kind): self._pick(right, kind) for kind in kinds}
        condition = " AND ".join(f"{mine} = {theirs}" for mine, theirs in on.items())
        other = f"(SELECT * RENAME (place AS other) FROM {right.theirs})"
        query, keeps_right = f"FROM {rows} {how} JOIN {other} ON {condition}", how not in ("semi", "anti")
        if self.database.sql(f"SELECT count(*) {query}").fetchall()[0][0] > 60_000:
            return twin
        theirs = self._stored(query, "was, other" if keeps_right else "was")
        columns = twin.columns | right.columns if keeps_right else twin.columns
        ours = twin.ours.join(right.ours, on, how)
        return Twin(ours, theirs, columns, [*twin.log, f"{how} join {right.log} {on}"])

    def _aggregate(self, twin: Twin) -> Twin:
        keys = self._keys(twin, least=0)
        columns, ours, theirs = {key: twin.columns[key] for key in keys}, {}, list(keys)
        # Later steps need a column of each type.
        each_kind = [self.chance.choice([one for one in AGGREGATES if one[1] == kind]) for kind in TYPES]
        for operand, kind, text, other in [*each_kind, *self.chance.sample(AGGREGATES, 4)]:
            name, column = self._name(kind), self._pick(twin, operand)
            columns[name], ours[name] = kind, text.format(column)
            theirs.append(f"{(other or text).format(column)}{'::BIGINT' if kind == 'int' else ''} AS {name}")
        query = f"SELECT {', '.join(theirs)} FROM {twin.theirs} {'GROUP BY ALL' if keys else ''}"
        stored = self._stored(query, ", ".join(keys) or "NULL")
        return Twin(
            twin.ours.group_by(*keys).aggregate(**ours), stored, columns, [*twin.log, f"by {keys} {ours}"]
        )

    def expected(self, twin: Twin) -> list[tuple[Any, ...]]:
        return self.database.sql(
            f"SELECT {', '.join(twin.columns)} FROM {twin.theirs} ORDER BY place"
        ).fetchall()


def _length_of(column: str) -> Callable[..., int | None]:
    def length(**row: Any) -> int | None:
        return None if row[column] is None else len(row[column])

    return length


def is_same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, tuple):
        return ours == theirs or all(map(is_same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9) or (
            math.isnan(ours) and math.isnan(theirs)
        )
    return bool(ours == theirs)
