"""The exports of a component that `mrhost build` makes of the module `job`.

componentize-py runs this module while it builds, and the component is a snapshot of the result.
"""

import gc
import importlib
import linecache
import os
import random
import sys
from typing import Any, NoReturn

from . import _clock, _exports, _maxsize
from ._errors import explain
from ._host import ComponentHost
from ._instance import Instance
from ._job import Job, widen_decimals
from ._role import KINDS

# Where componentize-py mounts the second folder of its path, which `mrhost build` makes the project.
_PROJECT = "/1/"
# A running plugin has no files, so what the standard library imports on first use is imported now.
_LATE_IMPORTS = "_strptime ast difflib encodings.cp1252 encodings.latin_1 encodings.utf_8_sig unicodedata"


def _stop_build(kind: str, text: str) -> NoReturn:
    """Leaves a message that `mrhost build` picks out of componentize-py's own."""
    print(f"<mrhost-{kind}>{text}</mrhost-{kind}>", file=sys.stderr, flush=True)
    raise SystemExit(1)


def _keep_sources() -> None:
    """Keeps the lines of the project for tracebacks. An entry with no time of change is never checked."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None) or ""
        if path.startswith(_PROJECT):
            lines = linecache.getlines(path)
            linecache.cache[path] = (0, None, lines, path)


def _load() -> Job:
    sys.dont_write_bytecode = True
    for name in _LATE_IMPORTS.split():
        importlib.import_module(name)
    widen_decimals()
    _maxsize.install()
    _clock.install()
    try:
        job = Job(vars(__import__("job")).values())
        needed = job.exports()
    except Exception as error:
        _stop_build("error", explain(error))
    exports = importlib.import_module("wit_world.exports")
    if set(needed) != {kind for kind in (*KINDS, "pipeline") if hasattr(exports, kind.title())}:
        _stop_build("roles", " ".join(needed))
    _keep_sources()
    return job


def _start() -> Job:
    # Unless the job has set a seed, every task would draw the snapshot's numbers, which vary by build.
    if random.getstate() == _unseeded:
        random.seed(os.urandom(16))
    return _job


_unseeded = random.getstate()
_job = _load()
_host: Any = ComponentHost()
Mapper, Combiner, Partitioner, Reducer, Pipeline = _exports.of(Instance(_host, _start))
gc.freeze()
