"""Reads a function's input a column at a time, with no Python code for each value."""

import struct
from array import array
from collections.abc import Iterator
from itertools import compress, repeat, starmap
from operator import add
from typing import Any

from ._batches import Records
from ._codec import Codec
from ._compounds import Option, Product, tuple_of
from ._scalars import UNIT, Converted, String

_HEADER = struct.Struct("<8xIIII")
_IS_COLUMNS = 0xFFFFFFFF
_NUMBERS = "i8 i16 i32 i64 i128 u8 u16 u32 u64 f32 f64"
_CELLS = dict(zip(_NUMBERS.split(), "bhiqqBHIQfd", strict=True))


def columns_of(batch: bytes, codecs: list[Codec]) -> tuple[int, list[list[Any]]]:
    """How many rows a batch of either kind has, and the values of each of their parts."""
    mark, rows, count, dictionaries_end = _HEADER.unpack_from(batch.ljust(_HEADER.size))
    if mark != _IS_COLUMNS:
        records = list(Records(batch).decoded(tuple_of(codecs).value_decoder()))
        return len(records), list(map(list, zip(*records, strict=True))) or [[] for _ in codecs]
    starts = iter(struct.unpack_from(f"<{count}I", batch, _HEADER.size))
    reader = _Reader(batch, rows, dictionaries_end, starts)
    return rows, [reader.column(codec, None) for codec in codecs]


def rows_of(count: int, columns: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    return zip(*columns, strict=True) if columns else repeat((), count)


def joined(codec: Product, rows: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
    join = codec.join
    # A named tuple's own constructor is Python code.
    if isinstance(join, type) and issubclass(join, tuple) and "_fields" in vars(join):
        return map(tuple.__new__, repeat(join), rows)
    return starmap(join, rows)


class _Reader:
    def __init__(self, batch: bytes, rows: int, dictionaries_end: int, starts: Iterator[int]) -> None:
        self.batch, self.rows, self.dictionaries_end, self.starts = batch, rows, dictionaries_end, starts

    def column(self, codec: Codec, present: list[int] | None) -> list[Any]:
        """The values of the rows that are `present`, or of all."""
        if codec is UNIT:
            return [None] * self.rows
        if isinstance(codec, Product):
            parts = [self.column(field.codec, None) for field in codec.fields]
            return list(joined(codec, rows_of(self.rows, parts)))
        if isinstance(codec, Option):
            flags = self._cells("B", None)
            if all(flags):
                return self.column(codec.inner, None)
            values = iter(self.column(codec.inner, flags))
            return [next(values) if flag else None for flag in flags]
        if isinstance(codec, Converted):
            return list(map(codec.lift, self.column(codec.inner, present)))
        if isinstance(codec, String):
            spans = self._cells("Q", None)
            texts = self._split(spans) if codec.json == "text" else None
            if texts is None:
                return self._strings(codec, list(compress(spans, present)) if present else spans)
            return list(compress(texts, present)) if present else texts
        return self._cells(_CELLS[str(codec.json)], present)

    def _cells(self, code: str, present: list[int] | None) -> list[Any]:
        start, cells = next(self.starts), array(code)
        cells.frombytes(self.batch[start : start + self.rows * cells.itemsize])
        return list(compress(cells, present)) if present else cells.tolist()

    def _is_shared(self, spans: list[int]) -> bool:
        return bool(spans) and spans[0] & 0xFFFFFFFF < self.dictionaries_end

    def _split(self, spans: list[int]) -> list[str] | None:
        """All texts of a column at once, unless they are a dictionary's or one holds a zero."""
        if not spans or self._is_shared(spans):
            return None
        start, end = spans[0] & 0xFFFFFFFF, sum(divmod(spans[-1], 1 << 32))
        texts = self.batch[start:end].decode().split("\0")
        return texts if len(texts) == len(spans) else None

    def _strings(self, codec: String, spans: list[int]) -> list[Any]:
        is_shared = self._is_shared(spans)
        distinct = list(set(spans)) if is_shared else spans
        halves = array("I", array("Q", distinct).tobytes())
        starts = halves[::2].tolist()
        pieces = map(self.batch.__getitem__, map(slice, starts, map(add, starts, halves[1::2])))
        values = list(map(codec.decode, pieces))
        return list(map(dict(zip(distinct, values, strict=True)).__getitem__, spans)) if is_shared else values
