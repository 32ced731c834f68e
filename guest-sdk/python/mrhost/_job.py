"""What a module declares: the roles of one stage, or a pipeline."""

import decimal
import importlib.util
import random
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._describe import describe
from ._graph import Graph
from ._host import Host
from ._pipeline import graph_of, is_pipeline
from ._scalars import DECIMAL_DIGITS
from ._stage import Stage

loading: list[Path] = []
"""The script whose top level is running, if any."""


class Job:
    def __init__(self, candidates: Iterable[Any]) -> None:
        candidates = list(candidates)
        pipelines = list(dict.fromkeys(filter(is_pipeline, candidates)))
        if len(pipelines) > 1:
            raise TypeError("a job has one pipeline, but several functions are marked @mrhost.pipeline")
        graphs = (candidate for candidate in candidates if isinstance(candidate, Graph))
        self.graph = graph_of(pipelines[0]) if pipelines else next(graphs, None)
        if self.graph:
            self.stages = {name: node.stage for name, node in self.graph.nodes.items()}
        else:
            self.stages = {"": Stage.of(candidates)}

    def exports(self) -> list[str]:
        """The interfaces of the contract that the job has. It fails if any cannot be described."""
        kinds = {"mapper": ""} if self.graph and self.graph.functions else {}
        for stage in self.stages.values():
            kinds |= {kind: describe(roles) for kind, roles in stage.roles.items()}
        if not kinds and not self.graph:
            raise TypeError("the job has no role: put @mrhost.mapper or @mrhost.reducer on a function")
        return [*kinds, "pipeline"] if self.graph else list(kinds)

    def stage(self, name: str | None, kind: str) -> Stage:
        """The stage that the host names, or else the first that has a role of this kind."""
        if self.graph and name:
            return self.stages[name]
        return next(stage for stage in self.stages.values() if kind in stage.roles)


def widen_decimals() -> None:
    """Python rounds each result to 28 digits. This comes before a job's top level, which may choose again."""
    decimal.DefaultContext.prec = decimal.getcontext().prec = DECIMAL_DIGITS


def load_script(host: Host) -> Job:
    """Runs the script's top level. Unless that draws or seeds random numbers, the host seeds them."""
    script = Path(host.property("script") or "job.py")
    is_free = script.stem not in sys.modules and "." not in script.stem
    name = script.stem if is_free else "__job__"
    spec = importlib.util.spec_from_file_location(name, script)
    if spec is None or spec.loader is None:
        raise ImportError(f"{script.name} is not a Python script")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    widen_decimals()
    # Every instance runs the top level, and all must come to the same state.
    random.seed(0)
    untouched = random.getstate()
    loading.append(script)
    try:
        spec.loader.exec_module(module)
    finally:
        loading.pop()
    if random.getstate() == untouched:
        random.seed(host.property("seed"))
    return Job(vars(module).values())
