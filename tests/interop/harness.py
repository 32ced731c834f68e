"""Runs mrhost as a user does, and reads what it wrote."""

import subprocess
from pathlib import Path

from bench.places import MRHOST, plugin


def run(job: str | Path, *arguments: object, cwd: Path | None = None, status: int = 0) -> str:
    """Runs a plugin, given by name or path. Returns its output, or its messages if it is to fail."""
    command = [MRHOST, "run", plugin(job) if isinstance(job, str) else job, *arguments]
    ended = subprocess.run(
        [str(word) for word in command], cwd=cwd, input=b"", capture_output=True, timeout=300
    )
    messages = ended.stderr.decode(errors="replace")
    assert ended.returncode == status, messages
    return messages if status else ended.stdout.decode()


def rows(text: str) -> list[tuple[str, ...]]:
    """The tab-separated fields of each line."""
    return [tuple(line.split("\t")) for line in text.split("\n")[:-1]]


def contents(folder: Path) -> dict[str, bytes]:
    """Each file of an output folder, less the checksums that Hadoop's local file system adds."""
    return {file.name: file.read_bytes() for file in sorted(folder.iterdir()) if file.suffix != ".crc"}
