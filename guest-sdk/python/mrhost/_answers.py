"""Sends what a function gives to the host."""

import importlib
import json
import reprlib
import struct
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import repeat
from operator import add
from types import NoneType
from typing import Any

from ._batches import value_batches
from ._codec import SMALL_VARINTS, Codec, show
from ._compounds import Option, Product
from ._described import JSON, as_row, described, members_of
from ._host import Host
from ._scalars import Converted, Float, Integer, String

_SCALARS = {
    NoneType: "unit",
    bool: "bool",
    int: "i64",
    float: "f64",
    str: "text",
    bytes: "bytes",
    datetime: "timestamp",
    date: "date",
}
_NUMPY_KINDS = {"b": "bool", "i": "i64", "u": "i64", "f": "f64"}
_TEXTS = ("text", {"option": "text"})
_DEEPEST = 8
_MOST_SCALE = 27


class MisfitError(TypeError):
    """A result is not of its function's type. That fails the job, since no row is at fault."""


class Answers:
    """Results wait in `waiting`, as `keep` has made them, and are encoded many at a time."""

    def __init__(self, host: Host, name: str, gives: Any, is_declared: bool) -> None:
        self.host, self.name, self.is_declared = host, name, is_declared
        self.codec = codec = described(gives, as_row)
        self.waiting: list[Any] = []
        # The function may change an object after it has given it, so only values that cannot change may wait.
        self.keep: Callable[[Any], Any] | None = None
        self.parts = [codec]
        if isinstance(codec, Product) and all(_is_immutable(field.codec) for field in codec.fields):
            self.keep, self.parts = self._checked(codec.split), [field.codec for field in codec.fields]
        elif not _is_immutable(codec):
            self.keep, self.parts = self._checked(codec.value), []

    def flush(self) -> None:
        encoded: Any = self.waiting
        if self.keep is None:
            encoded = self._encoded(self.codec, encoded)
        elif self.parts and encoded:
            columns = map(self._encoded, self.parts, zip(*encoded, strict=True))
            encoded = map(b"".join, zip(*columns, strict=True))
        for batch in value_batches(iter(encoded)):
            self.host.emit("", batch)
        self.waiting.clear()

    def _encoded(self, codec: Codec, items: Sequence[Any]) -> list[bytes]:
        encode = self._checked(codec.value, codec)
        kinds = set(map(type, items))
        # Values of these types are equal only where their encodings are.
        is_plain = kinds - {NoneType} in ({str}, {int}, {bool}, {date})
        if is_plain and 2 * len(distinct := set(items)) < len(items):
            return list(map({item: encode(item) for item in distinct}.__getitem__, items))
        try:
            if kinds == {str} and codec.json in _TEXTS:
                return _encoded_texts(items, isinstance(codec, Option))
            return list(map(codec.value, items))
        except Exception:
            return list(map(encode, items))

    def _checked(self, convert: Callable[[Any], Any], part: Codec | None = None) -> Callable[[Any], Any]:
        def checked(item: Any) -> Any:
            try:
                return convert(item)
            except (TypeError, ValueError, ArithmeticError, struct.error) as error:
                wanted = show([part or self.codec])
                text = f"`{self.name}` gave {reprlib.repr(item)} for {wanted}: {error}"
                if not self.is_declared:
                    text += ". Its type was guessed from the first rows; state it in a hint or in `returns`"
                raise MisfitError(text) from None

        return checked


def _encoded_texts(texts: Sequence[str], is_option: bool) -> list[bytes]:
    """With no Python code for each."""
    encoded = list(map(str.encode, texts))
    lengths = map(SMALL_VARINTS.__getitem__, map(len, encoded))
    return list(map(add, map(add, repeat(b"\1"), lengths) if is_option else lengths, encoded))


def _is_immutable(codec: Codec) -> bool:
    inner = codec.inner if isinstance(codec, Option) else codec
    return isinstance(inner, Integer | Float | String | Converted) and inner.json not in (JSON, "bytes")


class Types(Answers):
    """Sends only the types of the results, for the host to guess from."""

    def __init__(self, host: Host, name: str, type_of: Callable[[Any], Any]) -> None:
        super().__init__(host, name, "text", is_declared=True)
        self.keep = self._checked(lambda item: json.dumps(type_of(item)))
        self.sent: set[str] = set()

    def flush(self) -> None:
        new = [text for text in dict.fromkeys(self.waiting) if text not in self.sent]
        self.sent.update(new)
        for batch in value_batches(map(self.codec.value, new)):
            self.host.emit("", batch)
        self.waiting.clear()

    def _checked(self, convert: Callable[[Any], Any], part: Codec | None = None) -> Callable[[Any], Any]:
        def checked(item: Any) -> Any:
            try:
                return convert(item)
            except TypeError as error:
                raise MisfitError(f"`{self.name}` gave {reprlib.repr(item)}: {error}") from None

        return checked


def type_of_value(item: Any, depth: int = 0) -> Any:
    """In this description `unit` is a null, and a tuple is a choice of types."""
    for kind, name in _SCALARS.items():
        if isinstance(item, kind):
            return name
    if isinstance(item, Decimal) and item.is_finite():
        scale = max(0, -int(item.as_tuple().exponent))
        if scale > _MOST_SCALE:
            raise TypeError(f"it has {scale} digits after the point; round it, as with round(value, 2)")
        return {"decimal": scale}
    if (members := members_of(item)) is not None:
        if depth > _DEEPEST or not all(isinstance(name, str) and name for name in members):
            return JSON
        return _struct({name: type_of_value(members[name], depth + 1) for name in members})
    if isinstance(item, list | tuple):
        choices = {json.dumps(type_of_value(each, depth + 1)): None for each in item if depth <= _DEEPEST}
        return {"list": {"tuple": list(map(json.loads, choices))}} if depth <= _DEEPEST else JSON
    if getattr(item, "shape", None) == () and item.dtype.kind in _NUMPY_KINDS:
        return _NUMPY_KINDS[item.dtype.kind]
    raise TypeError(f"a table cannot hold a {type(item).__name__}")


def type_of_arrow(of: Any) -> Any:
    types = importlib.import_module("pyarrow.types")
    if types.is_dictionary(of):
        return type_of_arrow(of.value_type)
    if types.is_map(of):
        return {"map": [type_of_arrow(of.key_type), type_of_arrow(of.item_type)]}
    if types.is_struct(of):
        return _struct({field.name: type_of_arrow(field.type) for field in of})
    if hasattr(of, "value_type"):
        return {"list": type_of_arrow(of.value_type)}
    if types.is_decimal(of):
        return {"decimal": of.scale}
    if types.is_integer(of):
        return f"{'i' if types.is_signed_integer(of) else 'u'}{of.bit_width}"
    if types.is_floating(of):
        return f"f{max(32, of.bit_width)}"
    names = {"null": "unit", "string": "text", "binary": "bytes", "json": JSON}
    for word, name in (names | {name: name for name in ("bool", "date", "timestamp")}).items():
        if word in str(of):
            return name
    raise TypeError(f"a function cannot give a column of {of}")


def _struct(members: dict[str, Any]) -> Any:
    return {"struct": {"name": "Row", "fields": [{"name": name, "type": of} for name, of in members.items()]}}
