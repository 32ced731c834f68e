"""The figures of each case, and the file that gathers them from one call to the next."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.places import ROOT

FILE = ROOT / "target/bench/results.json"


@dataclass
class Row:
    name: str
    input_bytes: int
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    failure: str | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class Result:
    title: str
    note: str
    race: bool
    machine: str
    rows: list[Row]


def this_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB"


def load() -> dict[str, Result]:
    saved = json.loads(FILE.read_text()) if FILE.exists() else {}
    return {
        name: Result(**{**case, "rows": [Row(**row) for row in case["rows"]]}) for name, case in saved.items()
    }


def save(name: str, result: Result) -> None:
    """Replaces a case whole: times drift, so only rows that took turns may be compared."""
    merged = load() | {name: result}
    FILE.parent.mkdir(parents=True, exist_ok=True)
    FILE.write_text(json.dumps({name: asdict(case) for name, case in merged.items()}, indent=2) + "\n")
