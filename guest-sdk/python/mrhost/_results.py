"""Reads the pairs of a record file, knowing their types only from its header."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from . import _batches as batches
from ._described import as_named_tuple, described

# `docs/stored-files.md` gives the layout.
_PREAMBLE = 12
_FRAME = struct.Struct("<II")
_TRAILER = struct.Struct("<Q8x")
_ROW_NUMBER = 8


def pairs_of(path: Path) -> Iterator[tuple[Any, Any]]:
    """The pairs of a record file that is not compressed."""
    with path.open("rb") as file:
        file.seek(-_TRAILER.size, 2)
        (end,) = _TRAILER.unpack(file.read())
        file.seek(_PREAMBLE)
        header = json.loads(_frame(file))
        decode = described({"tuple": [header["key"], header["value"]]}, as_named_tuple).value_decoder()
        while file.tell() < end:
            for (row,) in batches.values(_frame(file)[_ROW_NUMBER:]):
                yield decode(row)


def _frame(file: BinaryIO) -> bytes:
    length, _ = _FRAME.unpack(file.read(_FRAME.size))
    return file.read(length)
