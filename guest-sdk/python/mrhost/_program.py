"""Runs the tables of a program or notebook. Their functions go to workers of the same interpreter."""

import base64
import html
import importlib
import json
import os
import reprlib
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import _client as client
from . import _pickled as pickled
from ._described import Row, row_of
from ._graph import Graph, Step
from ._table import Table, read_step

_PLUGIN_SUFFIXES = (".wasm", ".py")


@dataclass(eq=False)
class _Input:
    sources: tuple[Any, ...]
    flags: dict[str, Any]


def read(
    *inputs: Any, types: Mapping[str, str] | None = None, sample: int | None = None, **flags: Any
) -> Table:
    """Begins a table with paths, Arrow tables, data frames or the results of earlier jobs.

    A keyword is a flag of `mrhost run`, as for `mrhost.run`. `types` states the SQL types of columns, and
    the others are guessed from `sample` rows.
    """
    if not inputs:
        raise TypeError("name what to read")
    if len(inputs) == 1 and isinstance(inputs[0], Table) and not (types or sample or flags):
        return inputs[0]
    return Table(None, read_step(_Input(inputs, flags), types, sample))


def run(last: Step, /, **flags: Any) -> client.Result:
    graph = Graph()
    graph.add_output("", graph.source_of(last), None)
    inputs: dict[_Input, str] = {}
    plugins: dict[str, str] = {}
    steps = [_named(step, inputs, plugins) for step in graph.steps]
    shared: dict[str, Any] = {}
    for source in inputs:
        _merge(shared, {name: each for name, each in source.flags.items() if name not in client.INPUT_FLAGS})
    _merge(shared, flags, overrides=True)
    _merge(shared, {"files": plugins})
    named = [client.NamedInput(name, source.sources, source.flags) for source, name in inputs.items()]

    description = json.loads(graph.describe(steps))
    if shared.get("work_dir"):
        pickled.add_fingerprints(description, graph.functions)
    functions = base64.b64encode(pickled.dumps(graph.functions)).decode()
    folders = [os.path.abspath(folder) for folder in sys.path]  # noqa: PTH100
    with tempfile.TemporaryDirectory(prefix="mrhost-") as folder:
        script = Path(folder, "table.py")
        arguments = ", ".join(map(repr, (json.dumps(description), folders, functions)))
        script.write_text(f"from mrhost._pickled import restore\njob = restore({arguments})\n", "utf-8")
        return client.run_job(script, (), shared | {"unsandboxed": True}, named, shows_progress=True)


def _named(step: Step, inputs: dict[_Input, str], plugins: dict[str, str]) -> Step:
    """The step, with the name by which the job is given its input or plugin."""
    members = dict(step.members)
    if step.name == "read":
        members["dataset"] = {"input": inputs.setdefault(members["dataset"], f"input{len(inputs) + 1}")}
    elif step.name == "apply" and (
        os.sep in members["plugin"] or members["plugin"].endswith(_PLUGIN_SUFFIXES)
    ):
        name = f"{Path(members['plugin']).stem}-{len(plugins) + 1}"
        plugins[name], members["plugin"] = members["plugin"], name
    return replace(step, members=members)


def _merge(flags: dict[str, Any], more: dict[str, Any], overrides: bool = False) -> None:
    for name, value in more.items():
        if isinstance(value, Mapping):
            value = {**flags.get(name, {}), **value}
        elif flags.get(name, value) != value and not overrides:
            raise ValueError(f"the inputs of one job have different values for `{name}`")
        flags[name] = value


def _files(last: Step, flags: dict[str, Any], folder: str) -> Iterator[Any]:
    parquet: Any = importlib.import_module("pyarrow.parquet")
    result = run(last, **flags, output=Path(folder, "table"), output_format="parquet")
    return map(parquet.ParquetFile, result.files())


def to_arrow(last: Step, flags: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory(prefix="mrhost-") as folder:
        tables = [file.read() for file in _files(last, flags, folder)]
    arrow = importlib.import_module("pyarrow")
    return arrow.concat_tables(tables or [arrow.table({})])


def rows(last: Step) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="mrhost-") as folder:
        for batch in (batch for file in _files(last, {}, folder) for batch in file.iter_batches(4096)):
            columns = map(_values, batch.columns)
            yield from (row_of(batch.schema.names, list(parts)) for parts in zip(*columns, strict=True))


def _values(column: Any) -> list[Any]:
    is_json = getattr(column.type, "extension_name", None) == "arrow.json"
    return [text and json.loads(text) for text in column.to_pylist()] if is_json else list(column.to_pylist())


class Rows(list[Row]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        shorten = reprlib.Repr()
        shorten.maxstring = shorten.maxother = 80

        def line(tag: str, cells: Any) -> str:
            texts = (shorten.repr(each) if isinstance(each, list | dict) else str(each) for each in cells)
            cut = (text if len(text) <= 200 else f"{text[:200]}…" for text in texts)
            return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in cut)}</tr>"

        lines = [line("th", row) for row in self[:1]] + [line("td", dict.values(row)) for row in self]
        return f"<table>{''.join(lines)}</table>" if lines else "<p>no rows</p>"
