"""Starts jobs from Python, through the `mrhost` command."""

import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ._job import loading
from ._parameters import as_text
from ._results import pairs_of
from ._table import Table

_WRONG_CALL = 2
_PLURALS = {"parameters": "define", "files": "file"}
_INPUT_FLAGS = """
    format record_start record_delimiter encoding replace_invalid delimiter quote escape comment header
    no_header column by_position allow_rounding null date_order time_format decimal_mark
"""
INPUT_FLAGS = _INPUT_FLAGS.split()
"""The flags that apply to the `--input` that they follow."""
_PROGRESS = re.compile(r"plugin: .*|.*(: \d+%, .* left|/s| so far)")


class NamedInput(NamedTuple):
    name: str
    sources: Any
    flags: dict[str, Any]


class JobError(Exception):
    """A job failed."""

    def __init__(self, kind: str, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(kind, message)
        self.kind = kind
        """Whose fault it was: `call`, `plugin`, `limit`, `input`, `system` or `cancelled`."""
        self.message = message
        self.report = report
        """What `--report` writes, if the job began."""

    def __str__(self) -> str:
        return self.message


class JobWarning(UserWarning):
    """What the `mrhost` command would print as a warning."""


class Result:
    """What a job emitted, counted and logged. It can be iterated over, for the pairs, any number of times."""

    def __init__(self, report: dict[str, Any], folder: str, is_scratch: bool) -> None:
        self.report = report
        """What `--report` writes."""
        self.counters: dict[str, int] = report["counters"] | report["plugin_counters"]
        """Hadoop's counters and the job's own, summed over all stages."""
        self._address, self._folder, self._is_scratch = folder, Path(folder), is_scratch

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self.pairs()

    def pairs(self, name: str = "part") -> Iterator[tuple[Any, Any]]:
        """The pairs of the output, or of a named one. A struct is a named tuple."""
        for file in self._files(name):
            yield from pairs_of(file)

    def to_arrow(self, name: str = "part") -> Any:
        """The output, or a named one, as a `pyarrow.Table` with the columns that Parquet output has."""
        parquet = importlib.import_module("pyarrow.parquet")
        command = [_command(), "cat", "--output-format=parquet", *map(str, self._files(name))]
        with tempfile.TemporaryFile() as file:
            ended = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, errors="replace")
            if ended.returncode:
                raise JobError("system", _complaint(ended.stderr))
            return parquet.read_table(file)

    def _files(self, name: str) -> list[Path]:
        if not self._is_scratch:
            raise ValueError("the pairs went to the folder that `output` named; read them there")
        if not (files := self.files(name)):
            raise ValueError(f"the job wrote no output named {name!r}")
        return files

    def files(self, name: str = "part") -> list[Path]:
        """The files of the output, or of a named one, in a local folder."""
        # A pipeline gives each of its other outputs a folder.
        own = self._folder / f"_{name}"
        if own.is_dir():
            return sorted(own.iterdir())
        found = (file for file in self._folder.rglob("*") if file.is_file() and _output_of(file) == name)
        files = sorted(file for file in found if not file.relative_to(self._folder).parts[0].startswith("_"))
        if not files and name != "part":
            raise ValueError(f"the job wrote no output named {name!r}")
        return files


def _output_of(file: Path) -> str:
    return re.sub(r"-[mr]-\d+[^/]*$", "", file.name)


def run(job: str | os.PathLike[str], /, *inputs: Any, **flags: Any) -> Result:
    """Runs a script, a project's folder or a `.wasm`, as `mrhost run` does.

    An input is a path, a table of pyarrow, pandas, Polars or DuckDB, or a list of those. A keyword is a flag,
    with `_` for `-`. `True` is a flag alone, a list repeats it, and a dict gives each `NAME=VALUE`, as in
    `parameters={"k": 3}`, `files={"stop": "stop.txt"}` and `input={"orders": table}`.
    """
    return run_job(job, inputs, flags, [], shows_progress=False)


def run_job(
    job: str | os.PathLike[str],
    inputs: tuple[Any, ...],
    flags: dict[str, Any],
    named: list[NamedInput],
    shows_progress: bool,
) -> Result:
    if loading:
        raise RuntimeError(
            'every task runs the top level: put what starts a job under `if __name__ == "__main__":`'
        )
    scratch = Path(tempfile.mkdtemp(prefix="mrhost-"))
    try:
        result = _run(job, inputs, flags, named, scratch, shows_progress and not flags.get("quiet"))
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, scratch, ignore_errors=True)
    for warning in result.report["warnings"]:
        warnings.warn(warning, JobWarning, stacklevel=3)
    return result


def _run(
    job: str | os.PathLike[str],
    inputs: tuple[Any, ...],
    flags: dict[str, Any],
    named: list[NamedInput],
    scratch: Path,
    shows_progress: bool,
) -> Result:
    tables, report_file = scratch / "tables", scratch / "report.json"
    tables.mkdir()
    command = [_command(), "run", f"--report={report_file}"]
    flags = flags | {"quiet": not shows_progress}
    folder = flags.get("output")
    if folder is None:
        if flags.keys() & {"output_format", "compress", "partition_by"}:
            raise ValueError("`output_format`, `compress` and `partition_by` need a folder: add `output`")
        folder = scratch / "output"
        command += [f"--output={folder}", "--output-format=records"]
    for name, value in flags.items():
        command += _flag(_PLURALS.get(name, name), value, tables)
    for name, sources, own in named:
        command += _flag("input", {name: sources}, tables)
        command += [word for flag in INPUT_FLAGS for word in _flag(flag, own.get(flag), tables)]
    command += ["--", os.fspath(job), *_inputs(inputs, tables)]

    status, messages = _wait_for(command)
    shutil.rmtree(tables)
    report = json.loads(report_file.read_bytes() or "null") if report_file.exists() else None
    if report and report["error"] and "panicked at" not in messages:
        raise JobError(report["error"]["kind"], report["error"]["message"], report)
    if status or not report:
        kind = "call" if status == _WRONG_CALL else "system"
        raise JobError(kind, _complaint(messages) or f"mrhost ended with status {status}")
    return Result(report, os.fspath(folder), is_scratch=flags.get("output") is None)


def _wait_for(command: list[str]) -> tuple[int, str]:
    """Runs mrhost, and gives its status and messages. On Ctrl-C it is cancelled, and cleans up."""
    environment = os.environ | {"MRHOST_PYTHON": sys.executable}
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace"
    ) as process:
        try:
            messages = ""
            for line in process.stderr or ():
                if messages or line.startswith(("error: ", "thread ")) or "--quiet" in command:
                    messages += line
                elif _PROGRESS.fullmatch(line.rstrip()):
                    print(line, end="", file=sys.stderr, flush=True)
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    return process.returncode, messages


def _command() -> str:
    """The command that was installed with this package, or else the one on PATH."""
    found = shutil.which("mrhost", path=sysconfig.get_path("scripts")) or shutil.which("mrhost")
    if found is None:
        raise JobError("system", "the `mrhost` command is neither in this Python's environment nor on PATH")
    return found


def _flag(name: str, value: Any, tables: Path) -> list[str]:
    flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, list | tuple):
        return [word for each in value for word in _flag(name, each, tables)]
    if isinstance(value, Mapping) and name == "input":
        return [f"{flag}={key}={path}" for key, each in value.items() for path in _inputs(each, tables)]
    if isinstance(value, Mapping):
        return [f"{flag}={key}={as_text(each)}" for key, each in value.items()]
    return [f"{flag}={value}"]


def _inputs(sources: Any, tables: Path) -> list[str]:
    if isinstance(sources, list | tuple):
        return [path for source in sources for path in _inputs(source, tables)]
    if isinstance(sources, Result):
        return list(map(str, sources.files())) if sources._is_scratch else [sources._address]
    return [_input(sources, tables)]


def _input(source: Any, tables: Path) -> str:
    """The path of an input. A table is written to a Parquet file."""
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    if isinstance(source, Table):
        source = source.to_arrow()
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(f"an input is a path or an Arrow table, not {type(source).__name__}")
    arrow, parquet = map(importlib.import_module, ("pyarrow", "pyarrow.parquet"))
    path = tables / f"table-{len(list(tables.iterdir()))}.parquet"
    # Row groups are what the cores share.
    parquet.write_table(arrow.table(source), path, row_group_size=1 << 16)
    return str(path)


def _complaint(messages: str) -> str:
    return messages.partition("\n\nUsage")[0].strip().removeprefix("error: ")
