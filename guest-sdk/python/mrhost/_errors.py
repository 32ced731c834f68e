"""Words an exception for the author of a job, in the same way whichever Python runs it."""

import functools
import os
import sys
from pathlib import Path
from traceback import FrameSummary, TracebackException

_HIDDEN = (f"{Path(__file__).parent}{os.sep}", "<frozen", functools.__file__)
# The host cuts a message at 4 KiB, and the end of a traceback says the most.
_MOST_CHARACTERS = 3500
LACKS_A_MODULE = (
    "The sandbox has Python's own library, the job's modules, and the installed distributions of pure Python "
    "that an `import` there names. --python-path DIR adds a folder; "
    "--unsandboxed runs the job in your own interpreter, with all that is installed there."
)
_HAS_NO_FILES = (
    "The sandbox has no files but the job's code. Use --file NAME=PATH and mrhost.side_file(NAME)."
)


def explain(error: BaseException) -> str:
    """The traceback, without the frames of the SDK."""
    report = TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        link = waiting.pop()
        link.stack[:] = [_plain(frame) for frame in link.stack if not frame.filename.startswith(_HIDDEN)]
        if getattr(link, "filename", None):
            link.filename = _short(link.filename)
        waiting += filter(None, (link.__cause__, link.__context__))
    text = "".join(report.format()).rstrip()
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]}\n…\n{text[-_MOST_CHARACTERS // 2 :]}"
    # The host takes only UTF-8, which a lone surrogate is not.
    return (text + _advice(error)).encode(errors="backslashreplace").decode()


def _plain(frame: FrameSummary) -> FrameSummary:
    """A frame without the marks under its line, which each version of Python draws differently."""
    return FrameSummary(_short(frame.filename), frame.lineno, frame.name, line=frame.line)


def _short(path: str) -> str:
    """A path from the folder that its module was imported from."""
    folders = [f"{folder}{os.sep}" for folder in sys.path if path.startswith(f"{folder}{os.sep}")]
    return path.removeprefix(max(folders, key=len, default=""))


def _advice(error: BaseException) -> str:
    if sys.platform != "wasi":
        return ""
    if isinstance(error, ImportError):
        return f"\n{LACKS_A_MODULE}"
    return f"\n{_HAS_NO_FILES}" if isinstance(error, OSError) and error.filename else ""
