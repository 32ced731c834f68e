"""The loops that feed each role."""

from collections.abc import Iterable, Iterator
from typing import Any

from . import _batches as batches
from ._codec import varint
from ._errors import explain
from ._host import Host, send
from ._output import Output
from ._role import Role
from ._task import Task


def run_mapper(role: Role, task: Task) -> None:
    host, decode = task.host, role.signature.takes[0].value_decoder()
    output = task.output = Output(host, *role.signature.emits)
    write = output.write
    map_record, finish = role.start(host)
    while batch := host.read():
        base, data, entries = batches.records(batch)
        for index, (start, end, offset) in enumerate(entries):
            task.offset = base + offset
            try:
                write(map_record(decode(data[start:end])))
            except MemoryError:
                raise
            except Exception as error:
                # The host maps the split again without this record, so nothing need be taken back.
                host.reject(index, explain(error))
    write(finish())
    output.flush()


def run_reducer(role: Role, task: Task) -> None:
    host, (keys, values) = task.host, role.signature.takes
    decode_key, decode_value = keys.key_decoder(), values.value_decoder()
    output = task.output = Output(host, *role.signature.emits)
    combining = host.property("role") == "combiner"
    reduce, finish = role.start(host)
    for key, group in batches.groups(host.read):
        pairs = reduce(decode_key(key), map(decode_value, group))
        output.write(_with_key(key, pairs, output) if combining else pairs)
    output.write(finish())
    output.flush()


def _with_key(key: bytes, pairs: Iterable[Any] | None, output: Output) -> Iterator[Any]:
    for pair in pairs or ():
        if output.encode_key(pair[0]) != key:
            raise ValueError("a combiner cannot change the key")
        yield pair


class Folding:
    """A combiner at work."""

    def __init__(self, role: Role, host: Host) -> None:
        codec = role.signature.takes[0]
        self.host, self.encode, self.decode = host, codec.value_encoder(), codec.value_decoder()
        self.combine, self.finish = role.start(host)
        self.totals: list[Any] = []

    def fold(self, slots: list[int], values: bytes) -> None:
        combine, decode, totals = self.combine, self.decode, self.totals
        used = len(totals)
        for slot, (value,) in zip(slots, batches.values(values), strict=True):
            if slot < used:
                totals[slot] = combine(totals[slot], decode(value))
            else:
                totals.append(decode(value))
                used += 1

    def drain(self) -> None:
        batch = bytearray()
        for total in map(self.encode, self.totals):
            batch += varint(len(total))
            batch += total
            if len(batch) >= batches.SIZE:
                send(self.host, "", batch)
        send(self.host, "", batch)
        self.totals.clear()


class Partitioning:
    """A partitioner at work."""

    def __init__(self, role: Role, host: Host) -> None:
        key, value, _ = role.signature.takes
        self.host, self.decode_key, self.decode_value = host, key.key_decoder(), value.value_decoder()
        self.reducers = int(host.property("reducers") or 1)
        self.choose, self.finish = role.start(host)

    def partition(self, batch: bytes) -> None:
        numbers = bytearray()
        for key, value in batches.pairs(batch):
            number = self.choose(self.decode_key(key), self.decode_value(value), self.reducers)
            if not isinstance(number, int) or not 0 <= number < self.reducers:
                raise ValueError(
                    f"the partitioner chose {number!r}, but the job has {self.reducers} reducers"
                )
            numbers += number.to_bytes(4, "little")
        send(self.host, "", numbers)
