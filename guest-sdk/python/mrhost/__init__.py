"""Write MapReduce jobs for mrhost as plain functions with type hints.

    @mrhost.mapper
    def lengths(line: str) -> Iterator[tuple[int, str]]:
        yield len(line), line

The hints tell the host how to parse the input, sort the keys and write the output.
A `@mrhost.pipeline` joins stages, and has tables. `mrhost.read` begins a table in a program or notebook.
`mrhost.run` starts a job, and `mrhost.testing` runs one without the host.
"""

from typing import TYPE_CHECKING, Any

from ._decorators import combiner, mapper, partitioner, reducer
from ._described import Row
from ._hints import F32, I8, I16, I32, U8, U16, U32, U64, Batch, Column, Descending, Rest, Scale, Secondary
from ._pipeline import Counter, Dataset, Input, Pairs, Pipeline, pipeline
from ._table import Groups, Table
from ._task import (
    count,
    emit_to,
    file_number,
    input_file,
    log,
    offset,
    partition,
    reducers,
    round_number,
    side_file,
)

if TYPE_CHECKING:
    from ._client import JobError, JobWarning, Result, run
    from ._program import read
else:

    def __getattr__(name: str) -> Any:
        # Jobs import this package too, and should not wait for what only starts them.
        if name == "read":
            from ._program import read

            return read
        if name not in ("JobError", "JobWarning", "Result", "run"):
            raise AttributeError(f"module 'mrhost' has no attribute {name!r}")
        from . import _client

        return getattr(_client, name)


__all__ = [
    "F32",
    "I8",
    "I16",
    "I32",
    "U8",
    "U16",
    "U32",
    "U64",
    "Batch",
    "Column",
    "Counter",
    "Dataset",
    "Descending",
    "Groups",
    "Input",
    "JobError",
    "JobWarning",
    "Pairs",
    "Pipeline",
    "Rest",
    "Result",
    "Row",
    "Scale",
    "Secondary",
    "Table",
    "combiner",
    "count",
    "emit_to",
    "file_number",
    "input_file",
    "log",
    "mapper",
    "offset",
    "partition",
    "partitioner",
    "pipeline",
    "read",
    "reducer",
    "reducers",
    "round_number",
    "run",
    "side_file",
]
