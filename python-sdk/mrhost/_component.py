"""The exports of a component, around the module `job`.

componentize-py runs this module while it builds, and the component is a snapshot of the result.
"""

import importlib
import linecache
import os
import random
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from ._describe import describe
from ._errors import PROJECT, explain
from ._role import KINDS, Role, gather
from ._run import Folding, Partitioning, run_mapper, run_reducer
from ._task import Task, running

# A running plugin has no files, so what the standard library imports on first use is imported now.
_LATE_IMPORTS = "_strptime ast difflib encodings.cp1252 encodings.latin_1 encodings.utf_8_sig unicodedata"

_host: Any = importlib.import_module("wit_world.imports.host")


def _stop_build(kind: str, text: str) -> NoReturn:
    """Leaves a message that `mrhost build` picks out of componentize-py's own."""
    print(f"<mrhost-{kind}>{text}</mrhost-{kind}>", file=sys.stderr, flush=True)
    raise SystemExit(1)


def _keep_sources() -> None:
    """Keeps the lines of the project for tracebacks. An entry with no time of change is never checked."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None) or ""
        if path.startswith(PROJECT):
            lines = linecache.getlines(path)
            linecache.cache[path] = (0, None, lines, path)


def _load() -> dict[str, list[Role]]:
    sys.dont_write_bytecode = True
    for name in _LATE_IMPORTS.split():
        importlib.import_module(name)
    try:
        roles = gather(list(vars(__import__("job")).values()))
        for players in roles.values():
            describe(players)
    except Exception as error:
        _stop_build("error", explain(error))
    if not roles:
        _stop_build("error", "job.py has no role: put @mrhost.mapper or @mrhost.reducer on a function")
    exports = importlib.import_module("wit_world.exports")
    if roles.keys() != {kind for kind in KINDS if hasattr(exports, kind.title())}:
        _stop_build("roles", " ".join(roles))
    _keep_sources()
    return roles


_unseeded = random.getstate()
_roles = _load()


@cache
def _start() -> None:
    # Unless the job has set a seed, every task would draw the snapshot's numbers, which vary by build.
    if random.getstate() == _unseeded:
        random.seed(os.urandom(16))


def _guard(body: Callable[[Task], object]) -> None:
    """Runs the body of an export, and tells the host of an exception."""
    try:
        try:
            _start()
            with running(_host) as task:
                body(task)
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
    except BaseException as error:
        _host.fail(explain(error))


@cache
def _folding() -> Folding:
    return Folding(_roles["combiner"][0], _host)


@cache
def _partitioning() -> Partitioning:
    return Partitioning(_roles["partitioner"][0], _host)


class _Export:
    def describe(self) -> str:
        return describe(_roles[type(self).__name__.lower()])


class Mapper(_Export):
    def run(self) -> None:
        mappers = {role.options["input"]: role for role in _roles["mapper"]}
        _guard(lambda task: run_mapper(mappers[_host.property("input") or ""], task))


class Combiner(_Export):
    def fold(self, slots: list[int], values: bytes) -> None:
        _guard(lambda _: _folding().fold(slots, values))

    def drain(self) -> None:
        _guard(lambda _: _folding().drain())

    def finish(self) -> None:
        _guard(lambda _: _folding().finish())


class Partitioner(_Export):
    def partition(self, batch: bytes) -> None:
        _guard(lambda _: _partitioning().partition(batch))

    def finish(self) -> None:
        _guard(lambda _: _partitioning().finish())


class Reducer(_Export):
    def run(self) -> None:
        _guard(lambda task: run_reducer(_roles["reducer"][0], task))
