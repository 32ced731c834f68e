"""Runs a script as the command `python3` would, with WASI's arguments, variables, streams and files."""

import atexit
import io
import runpy
import sys
import traceback
from pathlib import Path

_BUFFER_SIZE = 64 * 1024
# CPython's own status where it cannot flush its output.
_FLUSH_FAILED = 120
_LACKS_A_MODULE = (
    "The sandbox has Python's own library and the modules that -files names; --unsandboxed has your packages."
)


def run() -> int:
    """Gives the exit status."""
    _open_streams()
    sys.path.insert(0, str(Path(sys.argv[0]).absolute().parent))
    status = _run_main(sys.argv[0])
    atexit._run_exitfuncs()
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        try:
            if stream is not None and not stream.closed:
                stream.flush()
        except OSError:
            status = status or _FLUSH_FAILED
    return status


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


def _run_main(path: str) -> int:
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return (ending.code or 0) % 256
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        if isinstance(error, ImportError):
            print(_LACKS_A_MODULE, file=sys.stderr)
        if isinstance(error, FileNotFoundError):
            print("The sandbox has only the files that -files names.", file=sys.stderr)
        return 1
    return 0
