"""Takes apart the batches that the host hands over."""

import struct
from collections.abc import Callable, Iterator

from ._codec import read_varint

SIZE = 64 * 1024
RECORDS_HEADER = struct.Struct("<QII")
RECORD_ENTRY = struct.Struct("<III")


def records(batch: bytes) -> tuple[int, bytes, Iterator[tuple[int, ...]]]:
    """The base offset, the data, and the start, end and offset of each record."""
    base, size, _ = RECORDS_HEADER.unpack_from(batch)
    end = RECORDS_HEADER.size + size
    return base, batch[RECORDS_HEADER.size : end], RECORD_ENTRY.iter_unpack(batch[end:])


def pairs(batch: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at < len(batch):
        key_length, at = read_varint(batch, at)
        value_length, start = read_varint(batch, at)
        middle = start + key_length
        at = middle + value_length
        yield batch[start:middle], batch[middle:at]


def values(batch: bytes) -> Iterator[tuple[bytes]]:
    # Values of one length, such as a word count's ones, are cut up without a loop in Python.
    if batch and (length := batch[0]) < 0x80:
        count, rest = divmod(len(batch), 1 + length)
        if not rest and batch[:: 1 + length].count(length) == count:
            return struct.iter_unpack(f"x{length}s", batch)
    return _uneven_values(batch)


def _uneven_values(batch: bytes) -> Iterator[tuple[bytes]]:
    at = 0
    while at < len(batch):
        length, start = read_varint(batch, at)
        at = start + length
        yield (batch[start:at],)


def groups(read: Callable[[], bytes]) -> Iterator[tuple[bytes, Iterator[bytes]]]:
    """Each key with its values, which stream: a group need not fit in memory."""
    entries = _group_entries(read)
    while (key := next(entries, None)) is not None:
        values = iter(entries.__next__, None)
        yield key, values
        for _ in values:
            pass


def _group_entries(read: Callable[[], bytes]) -> Iterator[bytes | None]:
    """Each key and value, and None at the end of each group."""
    while batch := read():
        at, size = 0, len(batch)
        while at < size:
            head, start = batch[at], at + 1
            if head >= 0x80:
                head, start = read_varint(batch, at)
            if head:
                at = start + head - 1
                yield batch[start:at]
            else:
                at = start
                yield None
