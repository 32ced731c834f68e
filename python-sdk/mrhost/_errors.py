"""Words an exception for the author of a job."""

import functools
import os
from pathlib import Path
from traceback import TracebackException

_HIDDEN = (f"{Path(__file__).parent}{os.sep}", "<frozen", functools.__file__)
# Where componentize-py mounts the second folder of its path, which `mrhost build` makes the project.
PROJECT = "/1/"


def explain(error: BaseException) -> str:
    """The traceback, without the frames of the SDK."""
    report = TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        link = waiting.pop()
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(_HIDDEN)]
        waiting += filter(None, (link.__cause__, link.__context__))
    text = "".join(report.format()).rstrip().replace(f'File "{PROJECT}', 'File "')
    # The host takes only UTF-8, which a lone surrogate is not.
    return text.encode(errors="backslashreplace").decode()
