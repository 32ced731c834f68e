"""Tables: rows with named columns, and the steps that make one from another."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from ._function import Function, Kind
from ._graph import Step
from ._parameters import as_text

if TYPE_CHECKING:
    from ._client import Result
    from ._described import Row
    from ._pipeline import Counter, Dataset, Pairs, Pipeline

Value = str | Callable[..., Any]
"""SQL text, or a function whose arguments name the columns that it takes."""
Names = str | Sequence[str]
How = Literal["inner", "left", "right", "full", "semi", "anti"]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Each method gives a new table. Nothing runs until the job does."""

    _job: Pipeline | None
    """None for a table of `mrhost.read`."""
    _step: Step

    def select(self, /, *names: str, **columns: Value) -> Self:
        """Keeps the columns `names`, and makes the others."""
        return self._then("select", columns=[[name, None] for name in _names(names)] + _values(columns))

    def with_columns(self, /, **columns: Value) -> Self:
        """Adds columns, or replaces those of the same names."""
        return self._then("with_columns", columns=_values(columns))

    def drop(self, *names: str) -> Self:
        return self._then("drop", names=_names(names))

    def filter(self, condition: Value, *, rejects: str | None = None) -> Self:
        """Keeps the rows for which `condition` is true. The others go to the output `rejects`, if named."""
        return self._then("filter", condition=_value(condition, "filter"), rejects=rejects)

    def map(self, function: Callable[[Any], Any], *, returns: Any = None) -> Self:
        """Replaces each row with the dict or dataclass that `function` makes of it."""
        return self._then("map", function=Function("map", function, returns))

    def flat_map(self, function: Callable[[Any], Any], *, returns: Any = None) -> Self:
        """Replaces each row with all that `function` yields or lists for it."""
        return self._then("map", function=Function("flat_map", function, returns))

    def map_batches(self, function: Callable[..., Any], *, size: int = 1024, returns: Any = None) -> Self:
        """Maps each `pyarrow.RecordBatch` of up to `size` rows. A class is made once for each worker."""
        return self._then("map", function=Function("batches", function, returns), size=_count(size))

    def explode(self, name: str) -> Self:
        """Makes a row for each item of a column of lists."""
        return self._then("explode", name=_names([name])[0])

    def union(self, other: Table) -> Self:
        """These rows, then those of a table with the same columns."""
        return self._then("union", other)

    def limit(self, rows: int) -> Self:
        return self._then("limit", rows=_count(rows))

    def sample(self, fraction: float, *, seed: int = 0) -> Self:
        """Keeps each row with that probability."""
        if not 0 <= fraction <= 1:
            raise ValueError(f"a fraction is from 0 to 1, not {fraction}")
        return self._then("sample", fraction=float(fraction), seed=_count(seed))

    def join(self, other: Table, on: Names | Mapping[str, str], how: How = "inner") -> Self:
        """Pairs the rows that agree in `on`: a name, a list, or a dict of left names to right ones."""
        if how not in How.__args__:  # type: ignore[attr-defined]
            raise ValueError(f"`how` is inner, left, right, full, semi or anti, not {how!r}")
        left = _names(list(on) if isinstance(on, Mapping) else [on])
        right = _names(list(on.values())) if isinstance(on, Mapping) else left
        return self._then("join", other, on=list(zip(left, right, strict=True)), how=how)

    def group_by(self, *names: str) -> Groups:
        return Groups(self, _names(names))

    def aggregate(self, /, **columns: Value) -> Table:
        """One row, of aggregates over all rows."""
        return self.group_by().aggregate(**columns)

    def distinct(self, *names: str) -> Self:
        """Keeps the first of the rows that agree in `names`, or else in all columns."""
        return self._then("distinct", names=_names(names))

    def sort(self, *terms: str) -> Self:
        """A term is `"x"` or `"x desc"`. Ties keep their order."""
        return self._then("sort", terms=_names(terms))

    def shuffle(self, *, seed: int = 0) -> Self:
        return self._then("shuffle", seed=_count(seed))

    def apply(self, plugin: str | os.PathLike[str], /, **parameters: Any) -> Self:
        """Runs another plugin on the rows, in its own sandbox. A table among `parameters` is its input."""
        tables = {name: each for name, each in parameters.items() if isinstance(each, Table)}
        given = [[name, as_text(each)] for name, each in parameters.items() if name not in tables]
        return self._then(
            "apply", *tables.values(), plugin=os.fspath(plugin), parameters=given, inputs=list(tables)
        )

    def repeat(self, rounds: int, body: Callable[[Table], Table]) -> Table:
        """Gives `body` this table, then its own result, so many times."""
        table: Table = self
        for _ in range(_count(rounds)):
            table = body(table)
            if not isinstance(table, Table):
                raise TypeError("the body of a loop must return a table")
        return table

    def pairs(self, mapper: Callable[..., Any], /, **sides: Dataset | Counter) -> Pairs:
        """Begins a stage of roles, whose mapper takes these rows as it would those of a file."""
        return self._pipeline("pairs")._read(self._step).map(mapper, **sides)

    def output(self, name: str = "", *, format: str | None = None) -> None:
        """Makes this the job's output, or a named one. `format` is the default for `--output-format`."""
        graph = self._pipeline("output")._graph
        graph.add_output(name, graph.source_of(self._step), format)

    def write(self, path: str | os.PathLike[str], /, **flags: Any) -> Result:
        """Runs the job, and writes the table to a folder. A keyword is a flag of `mrhost run`."""
        return self._program().run(self._step, output=path, **flags)  # type: ignore[no-any-return]

    def to_arrow(self, **flags: Any) -> Any:
        """Runs the job, and gives a `pyarrow.Table`."""
        return self._program().to_arrow(self._step, flags)

    def to_pandas(self, **flags: Any) -> Any:
        return self.to_arrow(**flags).to_pandas()

    def head(self, rows: int = 10) -> list[Row]:
        return self._program().Rows(self.limit(rows))  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Row]:
        return self._program().rows(self._step)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<mrhost.Table after `{self._step.name}`>"

    def _repr_html_(self) -> str | None:
        """A notebook shows the first rows."""
        return None if self._job else str(self.head()._repr_html_())  # type: ignore[attr-defined]

    def _then(self, step: str, /, *others: Table, **members: Any) -> Self:
        for other in others:
            if not isinstance(other, Table) or other._job is not self._job:
                raise TypeError(f"`{step}` takes a table of the same pipeline, or both are from mrhost.read")
        takes = [self._step, *(other._step for other in others)]
        return type(self)(self._job, Step(step, takes, members))

    def _pipeline(self, method: str) -> Pipeline:
        if self._job is None:
            raise TypeError(f"`{method}` is for the tables of a pipeline; use `write` or `to_arrow` here")
        return self._job

    def _program(self) -> Any:
        if self._job is not None:
            raise TypeError("a pipeline only describes its tables; end it with `output()`")
        from . import _program

        return _program


@dataclass(frozen=True)
class Groups:
    """The rows of a table that agree in some columns. Groups come in the order of their keys."""

    _table: Table
    _keys: list[str]

    def aggregate(self, /, **columns: Value) -> Table:
        """A row for each group. A column is SQL, or a class with `add(self, *columns)` and `result(self)`."""
        return self._table._then("aggregate", keys=self._keys, columns=_values(columns, "accumulator"))

    def top(self, rows: int, by: Names) -> Table:
        """The first rows of each group, when sorted `by` these terms."""
        return self._table._then("top", keys=self._keys, rows=_count(rows), terms=_names([by]))

    def map_groups(
        self, function: Callable[[Any, Any], Any], *, order_by: Names = (), returns: Any = None
    ) -> Table:
        """All that `function(key, rows)` yields for each group. Several keys are a tuple."""
        called = Function("groups", function, returns)
        return self._table._then("map_groups", keys=self._keys, terms=_names([order_by]), function=called)


def read_step(dataset: Any, types: Mapping[str, str] | None, sample: int | None) -> Step:
    stated = list(zip(_names(list(types or {})), _names(list((types or {}).values())), strict=True))
    members = {"dataset": dataset, "types": stated, "sample": None if sample is None else _count(sample)}
    return Step("read", [], members)


def _names(given: Sequence[Any]) -> list[str]:
    names = [name for each in given for name in (each if isinstance(each, list | tuple) else [each])]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"expected text, such as the name of a column, not {name!r}")
    return names


def _count(number: int) -> int:
    if not isinstance(number, int) or not 0 <= number < 2**64:
        raise ValueError(f"expected a whole number from 0 up, not {number!r}")
    return number


def _value(value: Value, kind: Kind) -> str | Function:
    if not isinstance(value, str) and not callable(value):
        raise TypeError(f"expected SQL text or a function, not {value!r}")
    return value if isinstance(value, str) else Function(kind, value)


def _values(columns: dict[str, Value], kind: Kind = "column") -> list[list[Any]]:
    if kind == "column" and isinstance(columns.get("returns"), type):
        raise TypeError("the function of a column states its type in a hint, as in `def f(x) -> float`")
    return [[name, _value(value, kind)] for name, value in columns.items()]
