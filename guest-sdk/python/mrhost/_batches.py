"""Takes apart the batches that the host hands over."""

import struct
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from operator import getitem, length_hint
from typing import Any

from ._codec import SMALL_VARINTS, Decode, read_varint

SIZE = 64 * 1024
# Entries are joined so many at a time, where that leaves a batch well inside the host's limit.
_ENTRIES = 1024
_MOST_JOINED = 1 << 20
RECORDS_HEADER = struct.Struct("<QII")
RECORD_ENTRY = struct.Struct("<III")


class Records:
    """A batch of a mapper's input. It knows which record was taken last."""

    def __init__(self, batch: bytes) -> None:
        self.base: int
        self.base, size, _ = RECORDS_HEADER.unpack_from(batch)
        end = RECORDS_HEADER.size + size
        self.data = batch[RECORDS_HEADER.size : end]
        self.entries = array("I", batch[end:])
        self.ends = iter(self.entries[1::3].tolist())
        self.is_finished = False

    def decoded(self, decode: Decode) -> Iterator[Any]:
        """The records. Since no Python code runs for each, the iterator goes on after an exception."""
        places = map(slice, chain(self.entries[::3], self._finish()), self.ends)
        if decode is bytes.decode and self.data.isascii():
            return map(getitem, repeat(self.data.decode()), places)
        return map(decode, map(self.data.__getitem__, places))

    def _finish(self) -> Iterator[int]:
        self.is_finished = True
        yield from ()

    @property
    def index(self) -> int:
        return len(self.entries) // 3 - length_hint(self.ends) - 1

    @property
    def offset(self) -> int:
        return self.base + self.entries[3 * self.index + 2]


def pair_batches(keys: Iterable[bytes], values: Iterable[bytes]) -> Iterator[bytes]:
    """Encoded keys and values, as batches for the host."""
    keys, values = iter(keys), iter(values)
    while some_keys := list(islice(keys, _ENTRIES)):
        some_values = list(islice(values, _ENTRIES))
        yield from _joined(_lengths(some_keys), _lengths(some_values), some_keys, some_values)


def value_batches(values: Iterator[bytes]) -> Iterator[bytes]:
    while some := list(islice(values, _ENTRIES)):
        yield from _joined(_lengths(some), some)


def _lengths(items: list[bytes]) -> list[bytes]:
    return list(map(SMALL_VARINTS.__getitem__, map(len, items)))


def _joined(*columns: list[bytes]) -> Iterator[bytes]:
    """The entries whose parts are in `columns`, as one batch unless they are large."""
    parts = [b""] * (len(columns) * len(columns[0]))
    for place, column in enumerate(columns):
        parts[place :: len(columns)] = column
    if len(joined := b"".join(parts)) < _MOST_JOINED:
        yield joined
    else:
        yield from map(b"".join, zip(*columns, strict=True))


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


def groups(read: Callable[[], bytes]) -> Iterator[tuple[bytes, Iterable[bytes]]]:
    """Each key with its values. A group that runs on past its batch streams, so it need not fit in memory."""
    batch, at = read(), 0
    while batch:
        size = len(batch)
        while at < size:
            # A short key with one short value is the commonest group, and is worth sparing the loop below.
            middle = at + batch[at]
            if middle < size and batch[at] | batch[middle] < 0x80:
                end = middle + batch[middle]
                if end < size and not batch[end]:
                    yield batch[at + 1 : middle], (batch[middle + 1 : end],)
                    at = end + 1
                    continue
            entries, at = _group_entries(batch, at)
            key = entries.pop(0)
            if at > size:
                rest = _RestOfGroup(read)
                yield key, chain(entries, rest.values)
                batch, at = rest.skip()
                size = len(batch)
            else:
                yield key, entries
        batch, at = read(), 0


def _group_entries(batch: bytes, at: int) -> tuple[list[bytes], int]:
    """The entries up to the end of a group, and the position after that, or one past the batch."""
    entries = []
    try:
        while head := batch[at]:
            if head >= 0x80:
                head, at = read_varint(batch, at)
                at -= 1
            entries.append(batch[at + 1 : (at := at + head)])
    except IndexError:
        pass
    return entries, at + 1


class _RestOfGroup:
    def __init__(self, read: Callable[[], bytes]) -> None:
        self.read = read
        self.batch = b""
        self.at = 1
        self.values = chain.from_iterable(self._lists())

    def _lists(self) -> Iterator[list[bytes]]:
        while self.at > len(self.batch):
            self.batch = self.read()
            if not self.batch:
                return
            entries, self.at = _group_entries(self.batch, 0)
            yield entries

    def skip(self) -> tuple[bytes, int]:
        """Passes over the values that the reducer left. Gives the batch and position of the next group."""
        deque(self.values, maxlen=0)
        return self.batch, self.at
