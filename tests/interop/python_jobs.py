"""The Python jobs of the tests, and small ones that a test writes itself."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import dedent, indent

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


def install(site: Path, name: str, files: dict[str, str], requires: Sequence[str] = ()) -> None:
    """Writes a distribution with its metadata, as pip would."""
    about = f"{name.replace('-', '_')}-1.0.dist-info"
    headers = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
    files = files | {f"{about}/METADATA": "\n".join(headers)}
    write(site, files | {f"{about}/RECORD": "".join(f"{path},,\n" for path in files)})


def script(folder: Path, source: str) -> Path:
    """Writes a job that has the usual imports."""
    write(folder, {"job.py": _IMPORTS + dedent(source)})
    return folder / "job.py"


def pipeline(folder: Path, statements: str, before: str = "") -> Path:
    """Writes a job whose pipeline has these statements."""
    return script(folder, f"{before}\n@mrhost.pipeline\ndef job(job):\n{indent(statements, '    ')}\n")


def lines(folder: Path, *texts: str) -> Path:
    (folder / "lines.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return folder / "lines.txt"
