"""Runs a job in plain Python, for unit tests. Records pass through the same encodings as in a real job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import DefaultContext, getcontext, localcontext
from typing import Any

from . import _batches as batches
from ._codec import Codec
from ._graph import Graph, Loop, Node, Source
from ._native import EncodedPairs, NativeHost, Reading, encode_pairs, rows_of, run_stage
from ._pipeline import graph_of, is_pipeline
from ._role import Role, roles_of
from ._scalars import DECIMAL_DIGITS
from ._stage import Stage

__all__ = ["Outcome", "run"]


@dataclass
class Outcome:
    """What a job emitted, counted and logged."""

    pairs: list[tuple[Any, Any]] = field(default_factory=list)
    named: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)


def run(
    inputs: Iterable[Any] | Mapping[str, Iterable[Any]],
    *roles: Any,
    parameters: Mapping[str, object] | None = None,
    side_files: Mapping[str, str | bytes] | None = None,
    input_file: str = "-",
) -> Outcome:
    """Runs a pipeline, or a mapper and any combiner and reducer, over `inputs` with one partition.

    With several inputs, `inputs` is a dict from the name of each to its records. A record's offset is its
    index. With mappers alone, the pairs are in the order emitted. A role's exception is raised as it is.
    """
    named_inputs = inputs if isinstance(inputs, Mapping) else {"": inputs}
    records = {name: list(each) for name, each in named_inputs.items()}
    if len(roles) == 1 and is_pipeline(roles[0]):
        graph = graph_of(roles[0])
        if graph.steps:
            raise TypeError("the host makes tables, so test this pipeline with mrhost.run")
    else:
        graph = _graph_of_one_stage(roles, list(records))
    host = NativeHost(dict(parameters or {}), dict(side_files or {}), input_file)
    _check_parameters(graph, host)
    # A job's top level may have set a precision of its own.
    digits = getcontext().prec
    with localcontext(prec=DECIMAL_DIGITS if digits == DefaultContext.prec else digits):
        return _Run(graph, host, records).outcome()


def _graph_of_one_stage(roles: tuple[object, ...], inputs: list[str]) -> Graph:
    stage = Stage.of(roles)
    if "mapper" not in stage.roles or not all(map(roles_of, roles)):
        raise TypeError("run takes the records, then a pipeline, or a decorated mapper and any other roles")
    mappers = {role.options.get("input", ""): role for role in stage.roles["mapper"]}
    if unknown := [name for name in inputs if name not in mappers]:
        raise ValueError(f"no mapper takes the input {unknown[0]!r}; the inputs are {list(mappers)}")
    stage.check_types()
    reads: list[Source] = [{"input": name} for name in inputs]
    stage.roles["mapper"] = [mappers[name] for name in inputs] or stage.roles["mapper"]
    return Graph({"": Node("", stage, reads, None, False)}, [], {"": {"stage": ""}})


def _check_parameters(graph: Graph, host: NativeHost) -> None:
    roles: list[Role] = [role for node in graph.nodes.values() for role in node.stage.all_roles]
    declared = {parameter.name for role in roles for parameter in role.signature.parameters}
    if unknown := host.parameters.keys() - declared:
        raise ValueError(f"the job has no parameter `{min(unknown)}`")


@dataclass
class _Dataset:
    codecs: list[Codec]
    pairs: EncodedPairs

    def decoded(self) -> list[tuple[Any, Any]]:
        decode_key, decode_value = self.codecs[0].key_decoder(), self.codecs[1].value_decoder()
        return [(decode_key(key), decode_value(value)) for key, value in self.pairs]


@dataclass
class _Ended:
    """What a stage made, in its latest round."""

    codecs: list[Codec]
    outputs: dict[str, bytearray]
    counters: dict[str, int]

    def dataset(self, output: str) -> _Dataset:
        return _Dataset(self.codecs, list(batches.pairs(bytes(self.outputs.get(output, b"")))))


class _Run:
    def __init__(self, graph: Graph, host: NativeHost, inputs: dict[str, list[Any]]) -> None:
        self.graph, self.host, self.inputs = graph, host, inputs
        self.ended: dict[str, _Ended] = {}
        self.looping: dict[int, _Dataset] = {}
        self.counters: dict[str, int] = {}

    def outcome(self) -> Outcome:
        loops = {loop.first: index for index, loop in enumerate(self.graph.loops)}
        for name, node in self.graph.nodes.items():
            if name in loops:
                self._run_loop(loops[name], self.graph.loops[loops[name]])
            elif name not in self.ended:
                self._run_node(node, 1)
        named = {name: self._dataset(source).decoded() for name, source in self.graph.outputs.items()}
        if last := self.ended.get(self.graph.outputs.get("", {}).get("stage", "no stage")):
            named = {name: last.dataset(name).decoded() for name in last.outputs} | named
        return Outcome(named.pop("", []), named, self.counters, self.host.lines)

    def _run_loop(self, index: int, loop: Loop) -> None:
        names = list(self.graph.nodes)
        body = names[names.index(loop.first) : names.index(loop.last) + 1]
        self.looping[index] = self._dataset(loop.start)
        for number in range(1, loop.most_rounds + 1):
            for name in body:
                self._run_node(self.graph.nodes[name], number)
            self.looping[index] = self._dataset(loop.next)
            if not sum(self.ended[name].counters.get(loop.until_zero, 0) for name in body):
                return
        raise RuntimeError(f"the counter `{loop.until_zero}` is not zero after {loop.most_rounds} rounds")

    def _run_node(self, node: Node, round_number: int) -> None:
        host = self.host
        for side in node.files:
            if "counter" in side:
                count = self.ended[side["stage"]].counters.get(side["counter"], 0)
                host.files[side["name"]] = str(count).encode()
            else:
                host.files[side["name"]] = encode_pairs(self._dataset(side["dataset"]).pairs)
        mappers = node.stage.roles["mapper"]
        readings = [self._reading(*each) for each in zip(mappers, node.reads, strict=False)]
        host.begin_stage(round_number)
        run_stage(node.stage, readings, host)
        self.ended[node.name] = _Ended(node.stage.last.signature.emits, host.outputs, host.counters)
        for name, count in host.counters.items():
            self.counters[name] = self.counters.get(name, 0) + count

    def _reading(self, mapper: Role, source: Source) -> Reading:
        if "input" not in source:
            dataset = self._dataset(source)
            return Reading(mapper, rows_of(mapper, dataset.codecs, dataset.decoded()))
        if source["input"] not in self.inputs:
            raise ValueError(f"the pipeline needs the input {source['input']!r}")
        # The test has made its records, so their classes must not make them again.
        return Reading(replace(mapper, reads=mapper.signature.take_hints), self.inputs[source["input"]])

    def _dataset(self, source: Source) -> _Dataset:
        if "loop" in source:
            return self.looping[source["loop"]]
        return self.ended[source["stage"]].dataset(source.get("output", ""))
