"""What is measured. Each section is a module here, and a table of docs/performance.md."""

from bench.cases import cluster, engines, jobs, memory, pipelines, streaming, tables, tools
from bench.model import Case

SECTIONS: dict[str, dict[str, Case]] = {
    "jobs": jobs.CASES,
    "operations": tables.OPERATIONS,
    "tpch": tables.TPCH,
    "others": tables.OTHERS,
    "own-code": tables.OWN_CODE,
    "pipelines": pipelines.CASES,
    "tools": tools.CASES,
    "streaming": streaming.CASES,
    "engines": engines.CASES,
    "cluster": cluster.CASES,
    "cluster-tables": cluster.TABLES,
    "memory": memory.SHAPES,
    "memory-tables": memory.TABLES,
    "tenfold": memory.TENFOLD,
}
SUMMARISED = ("jobs", "operations", "tpch")
"""The sections in which the first peer is always DuckDB."""
CASES = {name: case for section in SECTIONS.values() for name, case in section.items()}
