"""Write MapReduce jobs for mrhost as plain functions with type hints.

    @mrhost.mapper
    def lengths(line: str) -> Iterator[tuple[int, str]]:
        yield len(line), line

The hints tell the host how to parse the input, sort the keys and write the output.
`mrhost.testing` runs a job without the host.
"""

from ._decorators import combiner, mapper, partitioner, reducer
from ._hints import F32, I8, I16, I32, U8, U16, U32, U64, Column, Descending, Scale, Secondary
from ._task import count, emit_to, input_file, log, offset, partition, reducers, round_number, side_file

__all__ = [
    "F32",
    "I8",
    "I16",
    "I32",
    "U8",
    "U16",
    "U32",
    "U64",
    "Column",
    "Descending",
    "Scale",
    "Secondary",
    "combiner",
    "count",
    "emit_to",
    "input_file",
    "log",
    "mapper",
    "offset",
    "partition",
    "partitioner",
    "reducer",
    "reducers",
    "round_number",
    "side_file",
]
