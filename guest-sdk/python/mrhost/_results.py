"""Reads the pairs of a record file, knowing their types only from its header."""

import json
import keyword
import re
import struct
from collections import namedtuple
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from . import _batches as batches
from ._codec import Codec
from ._compounds import Field, List, Map, Option, Product, Variants, tuple_of
from ._scalars import SCALARS, UNIT, Float, Integer, decimal

# `docs/formats.md` gives the layout.
_PREAMBLE = 12
_FRAME = struct.Struct("<II")
_TRAILER = struct.Struct("<Q8x")
_ROW_NUMBER = 8
_SCALARS = {codec.json: codec for codec in SCALARS.values()}


def pairs_of(path: Path) -> Iterator[tuple[Any, Any]]:
    """The pairs of a record file that is not compressed."""
    with path.open("rb") as file:
        file.seek(-_TRAILER.size, 2)
        (end,) = _TRAILER.unpack(file.read())
        file.seek(_PREAMBLE)
        header = json.loads(_frame(file))
        decode = tuple_of([_codec(header["key"]), _codec(header["value"])]).value_decoder()
        while file.tell() < end:
            for (row,) in batches.values(_frame(file)[_ROW_NUMBER:]):
                yield decode(row)


def _frame(file: BinaryIO) -> bytes:
    length, _ = _FRAME.unpack(file.read(_FRAME.size))
    return file.read(length)


def _codec(described: Any) -> Codec:
    match described:
        case {"decimal": scale}:
            return decimal(scale)
        case {"option": inner}:
            return Option(_codec(inner))
        case {"list": inner}:
            return List(_codec(inner), list)
        case {"map": [key, value]}:
            return Map(_codec(key), _codec(value))
        case {"tuple": parts}:
            return tuple_of(list(map(_codec, parts)))
        case {"struct": {"name": name, "fields": fields}}:
            names = [_identifier(field["name"]) for field in fields]
            row = namedtuple("Row", names, rename=True)  # type: ignore[misc]
            row.__name__ = name
            return Product(described, _fields(fields), tuple, row)
        case {"enum": {"name": name, "variants": variants}}:
            return _enum(name, _fields(variants))
    return _SCALARS.get(described) or (Float if described == "f32" else Integer)(described)


def _identifier(column: str) -> str:
    name = re.sub(r"\W+", "_", column).strip("_")
    return f"{name}_" if keyword.iskeyword(name) else name


def _fields(described: list[Any]) -> list[Field]:
    return [Field(field["name"], _codec(field["type"])) for field in described]


def _enum(name: str, variants: list[Field]) -> Codec:
    def join(index: int, carried: Any) -> Any:
        variant = variants[index]
        return variant.name if variant.codec is UNIT else (variant.name, carried)

    return Variants(name, variants, tuple, join)
