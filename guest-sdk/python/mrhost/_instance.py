"""The contract's exports, for one instance of a job. A component and a worker process both serve these."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from ._calls import Call
from ._describe import describe
from ._errors import explain
from ._function import Function
from ._host import Host
from ._job import Job
from ._role import Role
from ._run import Folding, Mapping, Partitioning, run_reducer
from ._task import current_task, running


class Instance:
    def __init__(self, host: Host, load: Callable[[], Job]) -> None:
        self.host = host
        self.load = load
        self.mappings: dict[Role, Mapping] = {}
        self.calls: dict[tuple[str | None, ...], Call] = {}

    def call(self, export: str, *arguments: Any) -> Any:
        """Calls the method of that name, and tells the host of an exception."""
        try:
            try:
                self.job  # noqa: B018 - the top level of a job runs outside any task.
                with running(self.host):
                    return getattr(self, export)(*arguments)
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
        except BaseException as error:
            self.host.fail(explain(error))

    @cached_property
    def job(self) -> Job:
        return self.load()

    def survey(self) -> None:
        """Tells the host which interfaces a script has, as a component's exports would."""
        self.host.emit("exports", " ".join(self.job.exports()).encode())

    def describe(self, kind: str) -> str:
        if kind == "pipeline" and self.job.graph:
            return self.job.graph.describe()
        if kind == "mapper" and self.job.graph:
            return describe([self._mapper()])
        return describe(self._roles(kind))

    def map(self) -> None:
        if self.host.property("survey") is not None:
            return self.survey()
        if self.job.graph and (number := self.host.property("function")) is not None:
            return self._call(self.job.graph.functions[int(number)]).run()
        mapper = self._mapper()
        if mapper not in self.mappings:
            stage = self.job.stage(self.host.property("stage"), "mapper")
            combiner = None if self.host.property("fold") is None else stage.role("combiner")
            self.mappings[mapper] = Mapping(mapper, current_task(), combiner)
        self.mappings[mapper].run(current_task())

    def fold(self, slots: Iterable[int], values: bytes) -> None:
        self._folding.fold(slots, values)

    def drain(self) -> None:
        self._folding.drain()

    def finish_folding(self) -> None:
        self._folding.finish()

    def partition(self, batch: bytes) -> None:
        self._partitioning.partition(batch)

    def finish_partitioning(self) -> None:
        self._partitioning.finish()

    def reduce(self) -> None:
        run_reducer(self._roles("reducer")[0], current_task())

    @cached_property
    def _folding(self) -> Folding:
        return Folding(self._roles("combiner")[0], self.host)

    @cached_property
    def _partitioning(self) -> Partitioning:
        return Partitioning(self._roles("partitioner")[0], self.host)

    def _call(self, function: Function) -> Call:
        asked = tuple(map(self.host.property, ("function", "takes", "gives")))
        if asked not in self.calls:
            self.calls[asked] = Call(function, self.host)
        return self.calls[asked]

    def _mapper(self) -> Role:
        mappers = self._roles("mapper")
        if self.job.graph:
            return mappers[int(self.host.property("read") or 0)]
        name = self.host.property("input") or ""
        return next(role for role in mappers if role.options.get("input", "") == name)

    def _roles(self, kind: str) -> list[Role]:
        return self.job.stage(self.host.property("stage"), kind).roles[kind]
