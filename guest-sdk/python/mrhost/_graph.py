"""A pipeline as data: what the builder makes, and what the host and `testing` run."""

import json
from dataclasses import dataclass, field
from typing import Any

from ._stage import Stage

_FORMAT = 1

Source = dict[str, Any]
"""Names a dataset as the contract does: `{"input": NAME}`, `{"stage": NAME}`, `{"loop": INDEX}`."""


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

    def describe(self) -> str:
        return json.dumps(
            {
                "format": _FORMAT,
                "stages": [node.json() for node in self.nodes.values()],
                "loops": [vars(loop) for loop in self.loops],
                "outputs": [{"name": name, "dataset": source} for name, source in self.outputs.items()],
            }
        )
