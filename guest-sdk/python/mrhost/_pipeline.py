"""Builds a job of several stages. Types that do not fit are an error here, before any data is read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, Union

from ._codec import show
from ._graph import Graph, Loop, Node, Source, Step
from ._parameters import as_text
from ._role import Role, roles_of
from ._sides import CounterSide, PairsSide
from ._stage import Stage
from ._table import Table, read_step
from ._types import codec_of

_MARK = "__mrhost_pipeline__"

Function = Callable[..., Any]
T = TypeVar("T", bound=Callable[["Pipeline"], None])


def pipeline(target: T, /) -> T:
    """Marks `(job: Pipeline) -> None`, which declares the job's stages. Their roles need no decorators."""
    setattr(target, _MARK, True)
    return target


def is_pipeline(candidate: object) -> bool:
    return isinstance(candidate, type(pipeline)) and _MARK in vars(candidate)


def graph_of(declare: Callable[[Pipeline], None]) -> Graph:
    job = Pipeline()
    declare(job)
    if not job._graph.outputs:
        raise TypeError(
            f"the pipeline `{declare.__name__}` has no output: call `.output()` on a table or dataset"
        )
    job._graph.describe()
    return job._graph


class Pipeline:
    """Where a pipeline's stages begin."""

    def __init__(self) -> None:
        self._graph = Graph()
        self._is_in_loop = False

    def input(self, name: str = "") -> Input:
        """The paths after the job on the command line, or those of `--input NAME=PATH`."""
        return Input(self, {"input": name})

    def table(
        self, name: str = "", *, types: Mapping[str, str] | None = None, sample: int | None = None
    ) -> Table:
        """The rows of that input. `types` states SQL types, and the others are guessed from `sample` rows."""
        return Table(self, read_step({"input": name}, types, sample))

    def defaults(self, /, **parameters: object) -> None:
        """Gives `$NAME` in expressions a value for when `-D NAME=…` does not."""
        self._graph.defaults |= {name: as_text(value) for name, value in parameters.items()}

    def _read(self, step: Step) -> Input:
        return Input(self, self._graph.source_of(step))


@dataclass(frozen=True)
class Input:
    """Records that a stage can read."""

    _job: Pipeline
    _source: Source

    def map(self, mapper: Function, /, **sides: Dataset | Counter) -> Pairs:
        """Begins a stage. Each of `sides` is given to the mapper's keyword argument of that name."""
        role = _role("mapper", mapper, sides, self._emitted())
        self._check_reader(role)
        return Pairs(self._job, [_Read(self._source, role)])

    def _emitted(self) -> list[Any]:
        return []

    def _check_reader(self, mapper: Role) -> None:
        """The host parses an input as its mapper asks."""


@dataclass(frozen=True)
class Dataset(Input):
    """The pairs that a stage emits. Their mapper takes `tuple[K, V]`, or `V`, or `K` if `V` is None."""

    _hints: list[Any]

    def pairs(self) -> Pairs:
        """Begins a stage with these pairs as they are."""
        key, value = self._hints

        def keep(pair: Any) -> Any:
            return [pair]

        keep.__annotations__ = {"pair": tuple[key, value], "return": list[tuple[key, value]]}  # type: ignore[valid-type]
        return self.map(keep)

    def output(self, name: str = "") -> None:
        """Makes this the job's output or, with a name, one of its named outputs."""
        self._job._graph.add_output(name, self._source)

    def table(self) -> Table:
        """These pairs as rows, with the columns that an output would have."""
        return Table(self._job, read_step(self._source, None, None))

    def named_output(self, name: str) -> Dataset:
        """What the stage wrote with `emit_to(name, ...)`."""
        return replace(self, _source={"stage": self._stage_name("named outputs"), "output": name})

    def counter(self, name: str) -> Counter:
        """A counter of the stage, for a later one."""
        return Counter(self._stage_name("counters"), name)

    def repeat_until_zero(
        self, counter: str, body: Callable[[Dataset], Dataset], *, most_rounds: int = 100
    ) -> Dataset:
        """Runs the stages of `body` on this, then on their result, until a round leaves `counter` at zero.

        The job fails if that takes more than `most_rounds`.
        """
        job, graph = self._job, self._job._graph
        if job._is_in_loop:
            raise TypeError("a loop cannot lie inside another")
        current = replace(self, _source={"loop": len(graph.loops)})
        before = len(graph.nodes)
        job._is_in_loop = True
        following = body(current)
        job._is_in_loop = False
        names = list(graph.nodes)[before:]
        if not isinstance(following, Dataset) or following._source.get("stage") not in names:
            raise TypeError("the body of a loop must return the dataset of one of its own stages")
        starts, goes_on = (list(map(codec_of, dataset._hints)) for dataset in (self, following))
        if [codec.shape() for codec in starts] != [codec.shape() for codec in goes_on]:
            raise TypeError(f"the loop starts with {show(starts)}, but its body gives {show(goes_on)}")
        graph.loops.append(Loop(names[0], names[-1], self._source, following._source, counter, most_rounds))
        return current

    def _stage_name(self, wanted: str) -> str:
        if "stage" not in self._source:
            raise TypeError(f"a stage has {wanted}, but this is the dataset of a loop")
        return str(self._source["stage"])

    def _emitted(self) -> list[Any]:
        return self._hints

    def _check_reader(self, mapper: Role) -> None:
        record, pair = mapper.signature.takes[0], list(map(codec_of, self._hints))
        if record.leaves() not in (pair[0].leaves() + pair[1].leaves(), pair[1].leaves()):
            raise TypeError(f"{mapper} takes {show([record])}, but it reads pairs of {show(pair)}")


@dataclass(frozen=True)
class Counter:
    """The total of a counter, once its stage has ended. A role takes it as an `int`."""

    _stage: str
    _name: str


@dataclass(frozen=True)
class _Read:
    source: Source
    mapper: Role


@dataclass(frozen=True)
class Pairs:
    """A stage that has its mappers. `reduce`, `sort` or `map_only` ends it."""

    _job: Pipeline
    _reads: list[_Read]
    _others: dict[str, list[Role]] = field(default_factory=dict)
    _name: str = ""
    _reducers: int | None = None
    _total_order: bool = False

    def merge(self, other: Pairs, /) -> Pairs:
        """Adds pairs of the same types. A key's values come in the order of merging."""
        if other._others or other._name or other._reducers or other._total_order:
            raise TypeError("merge or join first, and then set the stage's other roles and options")
        return replace(self, _reads=self._reads + other._reads)

    def join(self, other: Pairs, /) -> Pairs:
        """Adds pairs with another type of value. The reducer takes `A | B`, and gets each A first."""
        merged = self.merge(other)
        ours, theirs = (pairs._reads[0].mapper.signature.emit_hints[1] for pairs in (self, other))
        either = Union[ours, theirs]  # type: ignore[valid-type]  # noqa: UP007
        if either in (ours, theirs):
            raise TypeError("the two sides of a join have the same type of value; make each a dataclass")
        reads = [replace(read, mapper=replace(read.mapper, joined_value=either)) for read in merged._reads]
        return replace(merged, _reads=reads)

    def combine(self, combiner: Function, /) -> Pairs:
        return self._with("combiner", combiner, {})

    def partition(self, partitioner: Function, /) -> Pairs:
        return self._with("partitioner", partitioner, {})

    def reducers(self, count: int, /) -> Pairs:
        return replace(self, _reducers=count)

    def total_order(self) -> Pairs:
        """Partitions by ranges of keys, so that the parts, joined, are sorted."""
        return replace(self, _total_order=True)

    def named(self, name: str, /) -> Pairs:
        """Names the stage in progress, errors and reports. By default it has the name of its last role."""
        return replace(self, _name=name)

    def reduce(self, reducer: Function, /, **sides: Dataset | Counter) -> Dataset:
        """Ends the stage. Each of `sides` is given to the reducer's keyword argument of that name."""
        return self._with("reducer", reducer, sides)._end()

    def sort(self) -> Dataset:
        """Ends the stage with its pairs in the order of their keys."""
        key, value = self._reads[0].mapper.signature.emit_hints

        def sort(key: Any, values: Any) -> Any:
            return ((key, value) for value in values)

        pair = tuple[key, value]  # type: ignore[valid-type]
        sort.__annotations__ = {"key": key, "values": Iterator[value], "return": Iterator[pair]}  # type: ignore[valid-type]
        if any(part.secondary for part in getattr(codec_of(key), "fields", [])):
            raise TypeError("`sort` would lose the secondary fields of the key; make them ordinary ones")
        return self.reduce(Role("reducer", sort, {"stateless": True}).mark())

    def map_only(self) -> Dataset:
        """Ends the stage with no shuffle."""
        if self._others or self._reducers or self._total_order:
            raise TypeError("a map-only stage has no combiner, partitioner, reducers or order")
        return self._end()

    def _with(self, kind: str, target: Function, sides: dict[str, Dataset | Counter]) -> Pairs:
        return replace(self, _others=self._others | {kind: [_role(kind, target, sides, [])]})

    def _end(self) -> Dataset:
        stage = Stage({"mapper": [read.mapper for read in self._reads], **self._others})
        stage.check_types()
        nodes = self._job._graph.nodes
        name = stem = self._name or stage.last.target.__name__
        number = 1
        while name in nodes:
            number += 1
            name = f"{stem}-{number}"
        sources = [read.source for read in self._reads]
        nodes[name] = Node(name, stage, sources, self._reducers, self._total_order)
        return Dataset(self._job, {"stage": name}, stage.last.signature.emit_hints)


def _role(kind: str, target: Function, sides: dict[str, Dataset | Counter], reads: list[Any]) -> Role:
    """A role with the options of its decorator, if it has one."""
    options = next((role.options for role in roles_of(target) if role.kind == kind), {})
    role = Role(kind, target, options, reads=reads)
    for name, side in sides.items():
        if isinstance(side, Counter):
            role.sides[name] = CounterSide(side._stage, side._name)
        elif isinstance(side, Dataset):
            role.sides[name] = PairsSide(side._source, list(map(codec_of, side._hints)))
        else:
            raise TypeError(f"`{name}` for {role} must be a dataset or a counter of an earlier stage")
    for name, hint in role.signature.side_hints.items():
        if misfit := role.sides[name].misfit(hint):
            raise TypeError(f"`{name}` of {role} {misfit}")
    return role
