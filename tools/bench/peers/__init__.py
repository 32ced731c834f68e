"""The peers that are driven from Python. Each runs as a process of its own: `SCRIPT JOB OUTPUT INPUT...`.

They cut words at spaces alone. That is their fastest way, and GCIDE has no tab or form feed.
"""

import os
import sys
import time
from collections.abc import Callable


def _processor_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def named(inputs: list[str]) -> dict[str, str]:
    """The path of each input, by the name in INPUT_NAMES."""
    return dict(zip(os.environ["INPUT_NAMES"].split() or ["input"], inputs, strict=True))


def timed(run: Callable[[str, str, list[str]], None]) -> None:
    """Does the job on the command line, and prints the seconds of clock and of processor that it took."""
    job, output, *inputs = sys.argv[1:]
    start = time.perf_counter()
    used = _processor_seconds()
    run(job, output, inputs)
    print(time.perf_counter() - start, _processor_seconds() - used)
