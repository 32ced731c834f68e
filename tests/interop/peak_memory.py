"""Measures the memory that a command takes."""

import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

TIMEOUT = 300
# What a bound on all resident memory must leave for the code, which is not measured.
CODE_MIB = 32


def peak_mib(arguments: Sequence[str | Path]) -> tuple[subprocess.CompletedProcess[bytes], int]:
    """Runs a command, and gives its outcome and its most resident memory.

    That leaves out its code, of which the system maps up to 30 MiB more or less as it has cached the file.
    """
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=messages)
        try:
            peak = _watch(process)
        finally:
            process.kill()
        output.seek(0)
        messages.seek(0)
        return subprocess.CompletedProcess(arguments, process.wait(), output.read(), messages.read()), peak


def _watch(process: subprocess.Popen[bytes]) -> int:
    deadline = time.monotonic() + TIMEOUT
    peak = 0
    while process.poll() is None:
        assert time.monotonic() < deadline, f"it ran for more than {TIMEOUT} seconds"
        status = Path(f"/proc/{process.pid}/status").read_text()
        # A process that has ended has no sizes.
        if sizes := dict(re.findall(r"(VmHWM|RssFile):\s*(\d+)", status)):
            peak = max(peak, int(sizes["VmHWM"]) - int(sizes["RssFile"]))
        time.sleep(0.002)
    assert peak > 0, "it ended before it could be measured"
    return peak // 1024
