"""A pipeline as data: what the builder makes, and what the host and `testing` run."""

import json
from dataclasses import dataclass, field
from typing import Any

from ._function import Function
from ._stage import Stage

_FORMAT = 1
_FORMAT_WITH_STEPS = 2

Source = dict[str, Any]
"""Names a dataset as the contract does: `{"input": NAME}`, `{"stage": NAME}`, `{"loop": INDEX}`."""


@dataclass(eq=False, repr=False)
class Step:
    """What makes a table. `members` are as in the contract, but for the functions among them."""

    name: str
    takes: list["Step"]
    members: dict[str, Any]


@dataclass
class Node:
    name: str
    stage: Stage
    reads: list[Source]
    reducers: int | None
    total_order: bool

    @property
    def files(self) -> list[dict[str, Any]]:
        """What its roles take from earlier stages."""
        sides = [side for role in self.stage.all_roles for side in role.sides.values()]
        return list({side.file: side.json() for side in sides}.values())

    def json(self) -> object:
        return {
            "name": self.name,
            "reads": self.reads,
            **{kind: kind in self.stage.roles for kind in ("mapper", "combiner", "partitioner", "reducer")},
            "reducers": self.reducers,
            "total_order": self.total_order,
            "files": self.files,
        }


@dataclass
class Loop:
    first: str
    last: str
    start: Source
    next: Source
    until_zero: str
    most_rounds: int


@dataclass
class Graph:
    nodes: dict[str, Node] = field(default_factory=dict)
    loops: list[Loop] = field(default_factory=list)
    outputs: dict[str, Source] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    steps: dict[Step, int] = field(default_factory=dict)
    """The place of each."""
    functions: list[Function] = field(default_factory=list)

    def add_output(self, name: str, source: Source, output_format: str | None = None) -> None:
        if name in self.outputs:
            raise TypeError(f"the pipeline has two outputs named {name!r}")
        self.outputs[name] = source
        if output_format:
            self.formats[name] = output_format

    def source_of(self, last: Step) -> Source:
        """Adds a step, after all that it needs."""
        waiting = [last]
        while waiting:
            if missing := [step for step in waiting[-1].takes if step not in self.steps]:
                waiting.append(missing[0])
            else:
                self.steps.setdefault(waiting.pop(), len(self.steps))
        return {"table": self.steps[last]}

    def describe(self, steps: list[Step] | None = None) -> str:
        """`steps` stand in for its own, place by place. This numbers the functions."""
        self.functions.clear()

        def numbered(function: Function) -> object:
            self.functions.append(function)
            return function.describe(len(self.functions) - 1)

        described = {
            "format": _FORMAT_WITH_STEPS if self.steps else _FORMAT,
            "stages": [node.json() for node in self.nodes.values()],
            "steps": [
                {"step": step.name, "from": [self.steps[each] for each in step.takes], **step.members}
                for step in steps or self.steps
            ],
            "defaults": list(self.defaults.items()),
            "loops": [vars(loop) for loop in self.loops],
            "outputs": [
                {"name": name, "dataset": source, "format": self.formats.get(name)}
                for name, source in self.outputs.items()
            ],
        }
        return json.dumps(described, default=numbered)
