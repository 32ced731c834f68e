"""What any role can ask of the task that it runs in."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from ._batches import SIZE, Records
from ._host import Host, SideFile
from ._output import Output

# Counts wait in the guest to spare a call for each record; this bounds the memory that they take.
_MOST_WAITING_COUNTERS = 256


class Task:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.output: Output | None = None
        self.records: Records | None = None
        self.counters: dict[str, int] = {}

    def flush_counters(self) -> None:
        for name, amount in self.counters.items():
            self.host.count(name, amount)
        self.counters.clear()


_running: list[Task] = []


@contextmanager
def running(host: Host) -> Iterator[Task]:
    task = Task(host)
    _running.append(task)
    try:
        yield task
        task.flush_counters()
    finally:
        _running.pop()


def current_task() -> Task:
    if not _running:
        raise RuntimeError("no task is running: call this inside a role, and test with mrhost.testing.run")
    return _running[-1]


def count(name: str, amount: int = 1) -> None:
    """Adds to one of the job's counters, which its summary shows."""
    if not isinstance(name, str) or not isinstance(amount, int):
        raise TypeError("a counter has a str for its name and an int for its amount")
    task = current_task()
    total = task.counters.get(name, 0) + amount
    if not -(2**63) <= total < 2**63:
        raise OverflowError(f"the counter {name!r} is out of the range of i64")
    task.counters[name] = total
    if len(task.counters) > _MOST_WAITING_COUNTERS:
        task.flush_counters()


def log(message: object) -> None:
    """Adds a line to the job's log."""
    current_task().host.log(str(message).encode(errors="backslashreplace").decode())


def emit_to(name: str, key: object, value: object) -> None:
    """Writes a pair to the file `NAME-r-00000` beside the parts, or `NAME-m-00000` in a map-only job."""
    output = current_task().output
    if output is None:
        raise RuntimeError("only a mapper or a reducer can emit")
    output.write_named(name, key, value)


def offset() -> int:
    """Where a mapper's record starts in its file: in bytes for text, in rows for Parquet and the like."""
    records = current_task().records
    return records.offset if records else 0


def input_file() -> str | None:
    """The file that a mapper is reading, as the job named it; `-` is standard input."""
    return current_task().host.property("file")


def file_number() -> int | None:
    """The position of a mapper's file among all the files of its input, from 0."""
    number = current_task().host.property("file-number")
    return None if number is None else int(number)


def reducers() -> int:
    """How many reducers the job has."""
    return int(current_task().host.property("reducers") or 1)


def partition() -> int | None:
    """The partition that a reducer is reducing."""
    number = current_task().host.property("partition")
    return None if number is None else int(number)


def round_number() -> int:
    """Which round of a repeated stage this is, from 1."""
    return int(current_task().host.property("round") or 1)


def side_file(name: str) -> TextIO:
    """Opens, as UTF-8, the side file that `--file NAME=PATH` gave the job. Its `buffer` has the bytes."""
    host = current_task().host
    if host.read_file(name, 0, 0) is None:
        raise FileNotFoundError(f"the job needs a side file: add --file {name}=PATH")
    return io.TextIOWrapper(io.BufferedReader(SideFile(host, name), SIZE), encoding="utf-8-sig")
