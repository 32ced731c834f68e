"""Ends a script as CPython does, so that nothing which it has written stays in a buffer."""

import atexit
import gc
import io
import sys
import traceback
from collections.abc import Iterable
from typing import Any

_STREAMS = ("stdin", "stdout", "stderr")
_BUILT_IN = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedRWPair)


def finalize(modules_before: set[str]) -> bool:
    """Drops the script's modules, which runs their finalizers. Says whether all output was written."""
    atexit._run_exitfuncs()
    is_written = _flush([sys.stdout, sys.stderr])
    # Held here, a file cannot be finalized before the text that waits above it. The snapshot's are frozen.
    files: list[Any] = [each for each in gc.get_objects() if issubclass(type(each), io.IOBase.__base__)]  # type: ignore[arg-type]
    for name in _STREAMS:
        setattr(sys, name, getattr(sys, f"__{name}__"))
    for name in [name for name in sys.modules if name not in modules_before or name == "__main__"]:
        del sys.modules[name]
    gc.collect()
    writers = [file for file in files if type(file) in _BUILT_IN]
    is_written &= _flush(writers)
    # Others, such as a `GzipFile`, write their last bytes as they are closed. A newer one may wrap an older.
    for file in reversed(files):
        if type(file).__module__ != "_io":
            is_written &= _flush([file], "close")
    return _flush([*writers, sys.stdout, sys.stderr]) and is_written


def _flush(files: Iterable[Any], method: str = "flush") -> bool:
    is_written = True
    for file in files:
        try:
            if file is not None and not getattr(file, "closed", False):
                getattr(file, method)()
        except ValueError:
            # It was detached, or what it wraps was closed.
            pass
        except Exception:
            is_written = False
            traceback.print_exc()
    return is_written
