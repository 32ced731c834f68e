"""The Python jobs of the tests, and small ones that a test writes itself."""

from pathlib import Path
from textwrap import dedent

from bench.places import ROOT

WORD_COUNT = ROOT / "guest-sdk/python/examples/wordcount-py"
TFIDF = ROOT / "guest-sdk/python/examples/tfidf-py"
FAULTS = ROOT / "guest-sdk/python/tests/jobs/faults"
ROLES = ROOT / "guest-sdk/python/tests/jobs/roles"
_IMPORTS = "from collections.abc import Iterator\nfrom dataclasses import dataclass\nimport mrhost\n"


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text), "utf-8")


def script(folder: Path, source: str) -> Path:
    """Writes a job that has the usual imports."""
    write(folder, {"job.py": _IMPORTS + dedent(source)})
    return folder / "job.py"


def lines(folder: Path, *texts: str) -> Path:
    (folder / "lines.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return folder / "lines.txt"
