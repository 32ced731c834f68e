"""Runs a job in plain Python, for unit tests. Records pass through the same encodings as in a real job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from . import _batches as batches
from ._codec import Codec, read_varint, varint
from ._parameters import as_text
from ._role import Role, gather, roles_of
from ._run import Folding, run_mapper, run_reducer
from ._task import running

__all__ = ["Outcome", "run"]

_Groups = list[list[tuple[bytes, bytes]]]


@dataclass
class Outcome:
    """What a job emitted, counted and logged."""

    pairs: list[tuple[Any, Any]] = field(default_factory=list)
    named: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)


def run(
    inputs: Iterable[Any] | Mapping[str, Iterable[Any]],
    *roles: object,
    parameters: Mapping[str, object] | None = None,
    side_files: Mapping[str, str | bytes] | None = None,
    input_file: str = "-",
) -> Outcome:
    """Runs a mapper, and any combiner and reducer, over `inputs` with one partition.

    With several mappers, `inputs` is a dict from the name of each input to its records. A record's offset is
    its index. With mappers alone, the pairs are in the order emitted. A role's exception is raised as it is.
    """
    job = gather(roles)
    if "mapper" not in job or not all(map(roles_of, roles)):
        raise TypeError("run takes the records, then a decorated mapper and any other decorated roles")
    host = _Host(parameters or {}, side_files or {})
    declared = {each.name for kind in job.values() for role in kind for each in role.signature.parameters}
    if unknown := host.parameters.keys() - declared:
        raise ValueError(f"the job has no parameter `{min(unknown)}`")

    mappers = {role.options["input"]: role for role in job["mapper"]}
    key, value = job["mapper"][0].signature.emits
    for name, records in inputs.items() if isinstance(inputs, Mapping) else [("", inputs)]:
        if name not in mappers:
            raise ValueError(f"no mapper takes the input {name!r}; the inputs are {list(mappers)}")
        _check_fit(mappers[name], mappers[name].signature.emits, [key, value])
        host.give(_records(mappers[name], records), role="mapper", input=name, file=input_file)
        with running(host) as task:
            run_mapper(mappers[name], task)
    for combiner in job.get("combiner", []):
        _check_fit(combiner, combiner.signature.takes[:1], [value])
        _combine(combiner, host)
    for reducer in job.get("reducer", []):
        _check_fit(reducer, reducer.signature.takes, [key, value])
        if reducer.options["combines"] and "combiner" not in job:
            _reduce(reducer, host, host.take_groups(None), role="combiner")
        _reduce(reducer, host, host.take_groups(key), role="reducer", partition="0")
        key, value = reducer.signature.emits

    decode_key, decode_value = key.key_decoder(), value.value_decoder()
    for name, batch in host.outputs.items():
        host.outcome.named[name] = [(decode_key(k), decode_value(v)) for k, v in batches.pairs(bytes(batch))]
    host.outcome.pairs = host.outcome.named.pop("", [])
    return host.outcome


class _Host:
    def __init__(self, parameters: Mapping[str, object], files: Mapping[str, str | bytes]) -> None:
        self.parameters = {name: as_text(value) for name, value in parameters.items()}
        self.files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        self.outputs: dict[str, bytearray] = {}
        self.outcome = Outcome()

    def give(self, batch: bytes, **properties: str) -> None:
        self.batch, self.properties = batch, properties

    def take_groups(self, keys: Codec | None) -> _Groups:
        """The sorted pairs, grouped as `keys` says, or else by their whole keys as for a combiner."""
        pairs = sorted(batches.pairs(bytes(self.outputs.pop("", b""))), key=lambda pair: pair[0])
        length = keys.group_length if keys else len
        return [list(group) for _, group in groupby(pairs, lambda pair: pair[0][: length(pair[0])])]

    def read(self) -> bytes:
        batch, self.batch = self.batch, b""
        return batch

    def emit_latin1(self, output: str, batch: str) -> None:
        self.outputs.setdefault(output, bytearray()).extend(batch.encode("latin-1"))

    def reject(self, index: int, message: str) -> None:
        # The mapper's exception is still being handled, and it serves a test better than its text.
        raise

    def parameter(self, name: str) -> str | None:
        return self.parameters.get(name)

    def property(self, name: str) -> str | None:
        return self.properties.get(name)

    def read_file(self, name: str, offset: int, length: int) -> bytes | None:
        return self.files[name][offset : offset + length] if name in self.files else None

    def count(self, name: str, amount: int) -> None:
        self.outcome.counters[name] = self.outcome.counters.get(name, 0) + amount

    def log(self, message: str) -> None:
        self.outcome.log.append(message)


def _check_fit(role: Role, has: list[Codec], wanted: list[Codec]) -> None:
    if [codec.shape() for codec in has] != [codec.shape() for codec in wanted]:
        ours, theirs = (" and ".join(str(codec.json) for codec in codecs) for codecs in (has, wanted))
        raise TypeError(f"the {role.kind} `{role.target.__name__}` has {ours}, but the mapper emits {theirs}")


def _records(mapper: Role, records: Iterable[Any]) -> bytes:
    data, entries = bytearray(), []
    for index, record in enumerate(map(mapper.signature.takes[0].value_encoder(), records)):
        entries.append(batches.RECORD_ENTRY.pack(len(data), len(data) + len(record), index))
        data += record
    return b"".join([batches.RECORDS_HEADER.pack(0, len(data), len(entries)), data, *entries])


def _combine(combiner: Role, host: _Host) -> None:
    groups = host.take_groups(None)
    values = [(slot, value) for slot, group in enumerate(groups) for _, value in group]
    host.give(b"", role="combiner")
    with running(host):
        folding = Folding(combiner, host)
        folding.fold([slot for slot, _ in values], b"".join(varint(len(data)) + data for _, data in values))
        folding.drain()
        folding.finish()
    totals, at, pairs = bytes(host.outputs.pop("", b"")), 0, bytearray()
    for (key, _), *_ in groups:
        length, start = read_varint(totals, at)
        at = start + length
        pairs += varint(len(key)) + varint(length) + key + totals[start:at]
    host.outputs[""] = pairs


def _reduce(reducer: Role, host: _Host, groups: _Groups, **properties: str) -> None:
    batch = bytearray()
    for group in groups:
        entries = [group[0][0], *(value for _, value in group)]
        batch += b"".join(varint(len(entry) + 1) + entry for entry in entries) + b"\0"
    host.give(bytes(batch), **properties)
    with running(host) as task:
        run_reducer(reducer, task)
