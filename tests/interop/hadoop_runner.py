"""Runs any class of the hadoop folder against Hadoop itself."""

import subprocess
import tempfile
from pathlib import Path

from bench import hadoop

# The default buffer of 100 MB takes longer to allocate than these small jobs take to run.
SETTINGS = {"mapreduce.task.io.sort.mb": 4}


def run_java(main_class: str, *arguments: object) -> str:
    """Returns what the class prints. A JVM takes seconds to start, so give each one much to do."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*hadoop.java(main_class, Path(scratch), SETTINGS), *map(str, arguments)]
        ended = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout
