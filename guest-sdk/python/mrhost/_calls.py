"""The loops that feed the functions of a table's steps."""

import importlib
import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, groupby, islice, pairwise, repeat, starmap
from operator import itemgetter
from typing import Any

from ._answers import Answers, MisfitError, Types, type_of_arrow, type_of_value
from ._codec import Codec, varint
from ._columns import columns_of, joined, rows_of
from ._compounds import Product
from ._described import as_row, described, members_of, row_class
from ._errors import explain
from ._function import Function
from ._host import Host
from ._values import Values

_MOST_WAITING = 1024

_made: dict[int, Any] = {}
"""The object of each class of `map_batches`, by its function's number. A worker outlives its instances."""


class Call:
    """A function, set up for the types that the host has named."""

    def __init__(self, function: Function, host: Host) -> None:
        self.function, self.host = function, host
        takes = json.loads(host.property("takes") or "null")
        self.is_grouped = function.kind in ("groups", "accumulator")
        self.leading: list[Codec] = []
        if self.is_grouped:
            first, key, takes = (field["type"] for field in takes["struct"]["fields"])
            self.leading = [described(first, as_row), function.key() or described(key, as_row)]
        declared = function.takes()
        row: Any = declared or described(takes, as_row)
        self.row: Product = row
        self.is_row_declared = declared is not None
        gives = host.property("gives")
        if gives is not None:
            self.answers = Answers(host, function.name, json.loads(gives), function.gives() is not None)
        else:
            self.answers = Types(
                host, function.name, type_of_arrow if function.kind == "batches" else type_of_value
            )

    def run(self) -> None:
        try:
            self._run()
        except MisfitError as error:
            self.host.emit("misfit", str(error).encode(errors="backslashreplace"))

    def _run(self) -> None:
        match self.function.kind:
            case "batches":
                self._map_batches()
            case "groups" | "accumulator":
                self._map_groups()
            case kind:
                each = self._flat_map if kind == "flat_map" else self._map
                for count, columns in self._batches():
                    each(count, self._arguments(count, columns))
        self.answers.flush()

    def _batches(self) -> Iterator[tuple[int, list[list[Any]]]]:
        codecs = self.leading + [field.codec for field in self.row.fields]
        while True:
            self.answers.flush()
            if not (batch := self.host.read()):
                return
            yield columns_of(batch, codecs)

    def _arguments(self, count: int, columns: list[list[Any]]) -> Iterator[Any]:
        """For each row: its tuple of arguments, or else the row as one object."""
        names, rows = [field.name for field in self.row.fields], rows_of(count, columns)
        if self.function.kind in ("column", "filter", "accumulator") and not self.function.takes_all():
            return rows
        if self.is_row_declared:
            return joined(self.row, rows)
        return map(row_class(*names), map(zip, repeat(names), rows))

    def _called(self, target: Callable[..., Any], arguments: Iterable[Any]) -> Iterator[Any]:
        if self.function.kind in ("map", "flat_map"):
            return map(target, arguments)
        if self.function.takes_all():
            return map(lambda row: target(**row), arguments)  # noqa: C417 - it must go on after an exception.
        return starmap(target, arguments)

    def _map(self, count: int, arguments: Iterator[Any]) -> None:
        results = self._called(self.function.target, arguments)
        keep = bool if self.function.kind == "filter" else self.answers.keep
        if self.function.kind == "map":
            results = map(_some_row, results)
        results = map(keep, results) if keep else results
        waiting, rejected = self.answers.waiting, 0
        while len(waiting) + rejected < count:
            try:
                waiting.extend(results)
                if len(waiting) + rejected < count:
                    raise RuntimeError("the function raised StopIteration")
            except (MemoryError, MisfitError):
                raise
            except Exception as error:
                self.host.reject(len(waiting) + rejected, explain(error))
                rejected += 1

    def _flat_map(self, count: int, arguments: Iterator[Any]) -> None:
        results, waiting = self._called(self.function.target, arguments), self.answers.waiting
        for index in range(count):
            before, self.has_flushed = len(waiting), False
            try:
                self._give_all(next(results))
            except (MemoryError, MisfitError):
                raise
            except Exception as error:
                # What the host has been sent cannot be taken back.
                if self.has_flushed:
                    raise
                del waiting[before:]
                self.host.reject(index, explain(error))
            if len(waiting) >= _MOST_WAITING:
                self.answers.flush()

    def _give_all(self, rows: Any) -> None:
        keep: Any = self.answers.keep
        waiting = self.answers.waiting
        for row in () if rows is None else rows if members_of(rows) is None else [rows]:
            waiting.append(keep(row))
            if len(waiting) >= 16 * _MOST_WAITING:
                self.answers.flush()
                self.has_flushed = True

    def _map_groups(self) -> None:
        target, answers = self.function.target, self.answers
        for (_, key), runs in groupby(self._runs(), itemgetter(0)):
            rows = chain.from_iterable(map(itemgetter(1), runs))
            if self.function.kind == "groups":
                self._give_all(target(key, Values(rows)))
                continue
            accumulator = target()
            for _ in self._called(accumulator.add, rows):
                pass
            result = accumulator.result()
            answers.waiting.append(answers.keep(result) if answers.keep else result)

    def _runs(self) -> Iterator[tuple[tuple[int, Any], list[Any]]]:
        """The rows of each group in each batch, after the group's number and key."""
        group = 0, None
        for count, (firsts, keys, *columns) in self._batches():
            rows = self._arguments(count, columns)
            for start, end in pairwise(sorted({0, count, *compress(range(count), firsts)})):
                if firsts[start]:
                    group = group[0] + 1, keys[start]
                yield group, list(islice(rows, end - start))

    def _map_batches(self) -> None:
        arrow: Any = importlib.import_module("pyarrow")
        target: Any = self.function.target
        number = int(self.host.property("function") or 0)
        if inspect.isclass(target):
            target = _made[number] = _made[number] if number in _made else target()
        while (batch := self.host.read_arrow()) is not None:
            results = target(batch)
            for result in results if isinstance(results, Iterator) else [results]:
                is_list = isinstance(result, list)
                table = arrow.Table.from_pylist(result) if is_list else arrow.table(result)
                self._give_table(arrow, table.select([n for n in table.column_names if not _is_index(n)]))

    def _give_table(self, arrow: Any, table: Any) -> None:
        if isinstance(self.answers, Types):
            if table.num_columns:
                self._give_all([arrow.struct(table.schema)])
            return
        rows = max(1, table.num_rows * (4 << 20) // max(1, table.nbytes))
        for batch in filter(len, table.to_batches(rows)):
            stream = arrow.BufferOutputStream()
            with arrow.ipc.new_stream(stream, batch.schema) as writer:
                writer.write_batch(batch)
            data = stream.getvalue().to_pybytes()
            self.host.emit("", varint(len(data)) + data)


def _some_row(row: Any) -> Any:
    if row is None:
        raise MisfitError("a function of `map` gave None; one that drops rows goes in `flat_map`")
    return row


def _is_index(column: str) -> bool:
    """Whether pandas has made the column of its row numbers."""
    return column.startswith("__index_level_")
