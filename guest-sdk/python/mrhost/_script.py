"""Runs a script as the command `python3` would, with WASI's arguments, variables, streams and files."""

import builtins
import io
import os
import re
import shlex
import shutil
import sys
import traceback
from pathlib import Path
from types import ModuleType

from . import _ending, _imports
from ._errors import LACKS_A_MODULE

_BUFFER_SIZE = 64 * 1024
# CPython's own status where it cannot flush its output.
_FLUSH_FAILED = 120
_HAS_NO_FILE = "The sandbox has only the files that -files names, and can write only in $TMPDIR."
_IS_PYTHON_2 = (
    "This looks like Python 2, and the sandbox has Python 3. Port the script, "
    "or run it with --unsandboxed and a first line such as `#!/usr/bin/env python2`."
)
_PYTHON_2_SYNTAX = re.compile(
    r"\b(print|exec)\s+[^\s(=]|`|<>|\d[lL]\b|\b0\d|\bur['\"]|raise \w+\s*,|lambda\s*\("
)
_PYTHON_2_NAMES = """
    ConfigParser Queue StringIO basestring cPickle cStringIO cmp has_key iteritems iterkeys itervalues izip
    long maxint raw_input reduce reload unichr unicode urllib2 urlparse xrange
"""


def run() -> int:
    """Gives the exit status."""
    _open_streams()
    _imports.enter_script()
    _restore_modules_for_mrjob()
    if sys.argv[0] == "--compile":
        return _compile(sys.argv[1:])
    modules_before = set(sys.modules)
    added = [str(Path(folder).absolute()) for folder in os.environ.get("PYTHONPATH", "").split(":") if folder]
    sys.path[:0] = [str(Path(sys.argv[0]).absolute().parent), *added]
    status = _run_main(sys.argv[0])
    return status if _ending.finalize(modules_before) else status or _FLUSH_FAILED


def _open_streams() -> None:
    """Replaces the streams of the snapshot, which have no buffers."""
    reader = io.BufferedReader(io.FileIO(0, "r", closefd=False), _BUFFER_SIZE)
    writer = io.BufferedWriter(io.FileIO(1, "w", closefd=False), _BUFFER_SIZE)
    errors = io.BufferedWriter(io.FileIO(2, "w", closefd=False))
    streams = {
        "stdin": io.TextIOWrapper(reader, "utf-8", "surrogateescape", "\n"),
        "stdout": io.TextIOWrapper(writer, "utf-8", "surrogateescape", "\n"),
        "stderr": io.TextIOWrapper(errors, "utf-8", "backslashreplace", "\n", line_buffering=True),
    }
    for name, stream in streams.items():
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _restore_modules_for_mrjob() -> None:
    """mrjob imports three names from modules that Python no longer has."""
    if not Path(_imports.SCRIPT_PACKAGES, "mrjob").exists():
        return

    def loose_version(text: str) -> list[int | str]:
        return [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[a-z]+", text)]

    modules: dict[str, dict[str, object]] = {
        "pipes": {"quote": shlex.quote},
        "distutils": {},
        "distutils.spawn": {"find_executable": shutil.which},
        "distutils.version": {"LooseVersion": loose_version},
    }
    for name, members in modules.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)


def _compile(names: list[str]) -> int:
    """Prints the bytecode of the modules, for the host to give each task."""
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    out.write(_imports.bytecode_of(names))
    out.flush()
    return 0


def _run_main(path: str) -> int:
    """The module stays in `sys.modules`, for the functions of `atexit`."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins)
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return (ending.code or 0) % 256
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        print(_advice(error), end="", file=sys.stderr)
        return 1
    return 0


def _advice(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        is_old = isinstance(error, TabError) or _PYTHON_2_SYNTAX.search(error.text or "")
        return f"{_IS_PYTHON_2}\n" if is_old else ""
    if isinstance(error, NameError | AttributeError | ImportError) and error.name in _PYTHON_2_NAMES.split():
        return f"{_IS_PYTHON_2}\n"
    if isinstance(error, ImportError):
        return f"{LACKS_A_MODULE}\n"
    return f"{_HAS_NO_FILE}\n" if isinstance(error, OSError) and error.filename else ""
