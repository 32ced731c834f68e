"""One stage of a job with no host: a shuffle in memory, for `testing`."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple, NoReturn

from . import _batches as batches
from ._codec import Codec, varint
from ._parameters import as_text
from ._role import Role
from ._run import Folding, Mapping, run_reducer
from ._stage import Stage
from ._task import running

EncodedPairs = list[tuple[bytes, bytes]]


class Reading(NamedTuple):
    mapper: Role
    records: list[Any]


class NativeHost:
    def __init__(self, parameters: dict[str, object], files: dict[str, str | bytes], file: str) -> None:
        self.parameters = {name: as_text(value) for name, value in parameters.items()}
        self.files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        self.input_file = file
        self.lines: list[str] = []

    def begin_stage(self, round_number: int) -> None:
        self.outputs: dict[str, bytearray] = {}
        self.counters: dict[str, int] = {}
        self.round_number = round_number

    def give(self, given: list[Any], properties: dict[str, str]) -> None:
        """Sets the batches and properties of the next role."""
        self.batches = iter(given)
        self.properties = properties | {"round": str(self.round_number)}

    def take_groups(self, keys: Codec | None) -> list[EncodedPairs]:
        """The sorted pairs, grouped as `keys` says, or else by their whole keys as for a combiner."""
        pairs = sorted(batches.pairs(bytes(self.outputs.pop("", b""))), key=lambda pair: pair[0])
        length = keys.group_length if keys else len
        return [list(group) for _, group in groupby(pairs, lambda pair: pair[0][: length(pair[0])])]

    def read(self) -> bytes:
        return next(self.batches, b"")

    def read_arrow(self) -> Any:
        return next(self.batches, None)

    def emit(self, output: str, batch: bytes | bytearray) -> None:
        self.outputs.setdefault(output, bytearray()).extend(batch)

    def folded(self, pairs: int) -> None:
        pass

    # The role's exception is still being handled in these two, and it serves a test better than its text.
    def reject(self, index: int, message: str) -> None:
        raise

    def fail(self, message: str) -> NoReturn:
        raise

    def parameter(self, name: str) -> str | None:
        return self.parameters.get(name)

    def property(self, name: str) -> str | None:
        return self.properties.get(name)

    def read_file(self, name: str, offset: int, length: int) -> bytes | None:
        return self.files[name][offset : offset + length] if name in self.files else None

    def count(self, name: str, amount: int) -> None:
        self.counters[name] = self.counters.get(name, 0) + amount

    def log(self, message: str) -> None:
        self.lines.append(message)


def run_stage(stage: Stage, readings: list[Reading], host: NativeHost) -> None:
    """Leaves the stage's pairs in the host's outputs."""
    for mapper, records in readings:
        given = records if mapper.signature.takes_batches else [_record_batch(mapper, records)]
        host.give(given, {"role": "mapper", "file": host.input_file, "file-number": "0"})
        with running(host) as task:
            Mapping(mapper, task).run(task)
    combiner, reducer = stage.role("combiner"), stage.role("reducer")
    if combiner:
        _combine(combiner, host)
    elif reducer and reducer.options.get("combines"):
        _reduce(reducer, host, host.take_groups(None), {"role": "combiner"})
    if reducer:
        _reduce(reducer, host, host.take_groups(stage.shuffles[0]), {"role": "reducer", "partition": "0"})


def encode_pairs(pairs: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(varint(len(key)) + varint(len(value)) + key + value for key, value in pairs)


def rows_of(mapper: Role, codecs: list[Codec], pairs: list[tuple[Any, Any]]) -> list[Any]:
    """The pairs of one stage, as the records of a mapper of the next."""
    if mapper.signature.takes_batches:
        raise TypeError(f"{mapper} takes batches from a stage, which only mrhost itself can give it")
    record = mapper.signature.takes[0]
    key, value = codecs
    takes_key = record.leaves() != value.leaves()
    rows = [(key.value(k) if takes_key else b"") + value.value(v) for k, v in pairs]
    return [record.read_value(row, 0)[0] for row in rows]


def _record_batch(mapper: Role, records: list[Any]) -> bytes:
    data, entries = bytearray(), []
    for index, record in enumerate(map(mapper.signature.takes[0].value_encoder(), records)):
        entries.append(batches.RECORD_ENTRY.pack(len(data), len(data) + len(record), index))
        data += record
    return b"".join([batches.RECORDS_HEADER.pack(0, len(data), len(entries)), data, *entries])


def _combine(combiner: Role, host: NativeHost) -> None:
    groups = host.take_groups(None)
    values = [(slot, value) for slot, group in enumerate(groups) for _, value in group]
    host.give([], {"role": "combiner"})
    with running(host):
        folding = Folding(combiner, host)
        folding.fold([slot for slot, _ in values], b"".join(varint(len(data)) + data for _, data in values))
        folding.drain()
        folding.finish()
    totals = batches.values(bytes(host.outputs.pop("", b"")))
    host.emit("", encode_pairs((group[0][0], total) for group, (total,) in zip(groups, totals, strict=True)))


def _reduce(reducer: Role, host: NativeHost, groups: list[EncodedPairs], properties: dict[str, str]) -> None:
    batch = bytearray()
    for group in groups:
        entries = [group[0][0], *(value for _, value in group)]
        batch += b"".join(varint(len(entry) + 1) + entry for entry in entries) + b"\0"
    host.give([bytes(batch)], properties)
    with running(host) as task:
        run_reducer(reducer, task)
