"""Makes a codec of a type's description, for values whose classes the job has not declared."""

import dataclasses
import json
import keyword
import re
from collections import namedtuple
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from operator import itemgetter
from typing import Any, get_type_hints

from ._codec import Codec
from ._compounds import Field, List, Map, Option, Product, Variants, tuple_of
from ._hints import Column
from ._scalars import SCALARS, UNIT, Converted, Float, Integer, decimal
from ._types import unwrap

JSON = {"struct": {"name": "arrow.json", "fields": [{"name": "text", "type": "text"}]}}
"""Stands for any JSON value, which travels as its text."""

_SCALARS = {codec.json: codec for codec in SCALARS.values()}


class Row(dict[str, Any]):
    """A row of a table. A column is `row["name"]` or `row.name`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the row has no column {name!r}; it has {', '.join(self)}")

    def __reduce__(self) -> Any:
        return row_of, (list(self), list(dict.values(self)))


@cache
def row_class(*names: str) -> type[Row]:
    """A column called `items` or `values` hides the method of that name."""
    columns = {name: property(itemgetter(name)) for name in names if not name.startswith("__")}
    return type("Row", (Row,), {"__slots__": (), **columns})


def row_of(names: list[str], parts: list[Any]) -> Row:
    return row_class(*names)(zip(names, parts, strict=True))


def members_of(item: Any) -> Mapping[str, Any] | None:
    """The columns of a dict, a dataclass or a named tuple."""
    if isinstance(item, dict):
        return item
    kind: Any = type(item)
    attributes = _attributes(kind)
    return attributes and {column: getattr(item, name) for column, name in attributes.items()}


@cache
def _attributes(kind: type) -> dict[str, str] | None:
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return {name: name for name in kind._fields}
    if not dataclasses.is_dataclass(kind):
        return None
    hints = get_type_hints(kind, include_extras=True)

    def column(name: str) -> str:
        return next((note.name for note in unwrap(hints[name])[1] if isinstance(note, Column)), name)

    return {column(field.name): field.name for field in dataclasses.fields(kind)}


def described(of: Any, struct: Callable[[Any, list[Field]], Codec]) -> Codec:
    """The codec of a description, in which `struct` makes that of each struct."""

    def codec(part: Any) -> Codec:
        return described(part, struct)

    def fields(listed: list[Any]) -> list[Field]:
        return [Field(field["name"], codec(field["type"])) for field in listed]

    match of:
        case {"decimal": scale}:
            return decimal(scale)
        case {"option": inner}:
            return Option(codec(inner))
        case {"list": inner}:
            return List(codec(inner), list)
        case {"map": [key, value]}:
            return Map(codec(key), codec(value))
        case {"tuple": parts}:
            return tuple_of(list(map(codec, parts)))
        case {"struct": {"name": "arrow.json"}}:
            return Converted(JSON, SCALARS[str], _json_text, json.loads)
        case {"struct": {"fields": listed}}:
            return struct(of, fields(listed))
        case {"enum": {"name": name, "variants": listed}}:
            return _enum(name, fields(listed))
        case "timestamp":
            plain: Any = SCALARS[datetime]
            return Converted(of, plain.inner, lambda time: plain.lower(_in_utc(time)), plain.lift)
    return _SCALARS.get(of) or (Float if of == "f32" else Integer)(of)


def as_named_tuple(of: Any, fields: list[Field]) -> Codec:
    names = [re.sub(r"\W+", "_", field.name).strip("_") for field in fields]
    names = [f"{name}_" if keyword.iskeyword(name) else name for name in names]
    row = namedtuple("Row", names, rename=True)  # type: ignore[misc]
    row.__name__ = of["struct"]["name"]
    return Product(of, fields, tuple, row)


def as_row(of: Any, fields: list[Field]) -> Codec:
    """It is read as a `Row`, and written from anything that names its columns."""
    names = [field.name for field in fields]
    known, row = frozenset(names), row_class(*names)

    def split(item: Any) -> tuple[Any, ...]:
        members: Any = item if type(item) is dict else members_of(item)
        if members is None:
            raise TypeError(f"expected a dict or a dataclass, not {type(item).__name__}")
        if not known.issuperset(members):
            raise TypeError(f"it has the new column {next(name for name in members if name not in known)!r}")
        return tuple(map(dict.get.__get__(members), names))

    return Product(of, fields, split, lambda *parts: row(zip(names, parts, strict=False)))


def _in_utc(time: Any) -> Any:
    return time.astimezone(UTC) if isinstance(time, datetime) and time.utcoffset() else time


def _json_text(item: Any) -> str:
    return json.dumps(_json_value(item), ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _json_value(item: Any) -> Any:
    if (members := members_of(item)) is not None:
        if not all(isinstance(name, str) for name in members):
            raise TypeError("a dict whose keys are not text needs a declared type, such as dict[int, str]")
        return {name: _json_value(members[name]) for name in members}
    return list(map(_json_value, item)) if isinstance(item, list | tuple) else item


def _enum(name: str, variants: list[Field]) -> Codec:
    indexes = {variant.name: index for index, variant in enumerate(variants)}

    def split(item: Any) -> tuple[int, Any]:
        index = indexes.get(item.name if isinstance(item, Enum) else type(item).__name__)
        if index is None:
            raise TypeError(f"expected {name}, not {type(item).__name__}")
        return index, None if variants[index].codec is UNIT else item

    def join(index: int, carried: Any) -> Any:
        variant = variants[index]
        return variant.name if variant.codec is UNIT else (variant.name, carried)

    return Variants(name, variants, split, join)
