"""The loops that feed each role."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import _batches as batches
from ._codec import Decode
from ._errors import explain
from ._fold import mapper_output
from ._host import Host, send
from ._output import Output, Pairs
from ._role import Role
from ._task import Task
from ._types import record_codec
from ._values import Values


class Mapping:
    """A mapper that is set up. With a `combiner`, its pairs may be folded before they are emitted."""

    def __init__(self, role: Role, task: Task, combiner: Role | None = None) -> None:
        self.role = role
        self.output = task.output = mapper_output(task.host, role, combiner)
        self.map_record, self.finish = role.start(task.host)

    def run(self, task: Task) -> None:
        """Maps a split. A reusable mapper may be run again."""
        host, record = task.host, self.role.signature.takes[0]
        output = task.output = self.output
        if self.role.signature.takes_batches:
            while (batch := host.read_arrow()) is not None:
                output.write([self.map_record(batch)])
        else:
            # A record file holds what some plugin has emitted, as between the stages of `--then`.
            if (host.property("file") or "").endswith(".mrr") and not self.role.reads:
                record = record_codec(self.role.signature.take_hints[0], [], is_chained=True)
            decode = record.value_decoder()
            while data := host.read():
                _map_records(batches.Records(data), decode, self.map_record, task, output)
        output.write([self.finish()])
        output.flush()


def _map_records(
    records: batches.Records, decode: Decode, map_record: Callable[[Any], Pairs], task: Task, output: Output
) -> None:
    task.records = records
    results = map(map_record, records.decoded(decode))
    while not records.is_finished:
        try:
            output.write(results)
            if not records.is_finished:
                raise RuntimeError("the mapper raised StopIteration")
        except MemoryError:
            raise
        except Exception as error:
            # The host maps the split again without this record, so nothing need be taken back.
            task.host.reject(records.index, explain(error))


def run_reducer(role: Role, task: Task) -> None:
    host, (keys, values) = task.host, role.signature.takes
    decode_key, decode_value = keys.key_decoder(), values.value_decoder()
    output = task.output = Output(host, *role.signature.emits)
    reduce, finish = role.start(host)
    groups = ((key, Values(map(decode_value, group))) for key, group in batches.groups(host.read))
    if host.property("role") == "combiner":
        output.write(_with_key(key, reduce(decode_key(key), values), output) for key, values in groups)
    else:
        output.write(reduce(decode_key(key), values) for key, values in groups)
    output.write([finish()])
    output.flush()


def _with_key(key: bytes, pairs: Pairs, output: Output) -> Iterator[Any]:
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

    def fold(self, slots: Iterable[int], values: bytes) -> None:
        combine, decode, totals = self.combine, self.decode, self.totals
        used = len(totals)
        for slot, (value,) in zip(slots, batches.values(values), strict=True):
            if slot < used:
                totals[slot] = combine(totals[slot], decode(value))
            else:
                totals.append(decode(value))
                used += 1

    def drain(self) -> None:
        for batch in batches.value_batches(map(self.encode, self.totals)):
            self.host.emit("", batch)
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
