"""Lays out a case as a Markdown table."""

from bench.results import Result, Row


def seconds(time: float) -> str:
    return f"{time * 1000:.1f} ms" if time < 0.1 else f"{time:.2f} s"


def table(result: Result) -> str:
    first = result.rows[0]
    lines = [
        f"### {result.title}",
        "",
        f"| | runs | median | range | time over {first.name}'s | MB/s | peak MiB |",
        "|---|--:|--:|--:|--:|--:|--:|",
        *(f"| {row.name} | {_cells(row, first)} |" for row in result.rows),
    ]
    if result.note:
        lines += ["", result.note]
    return "\n".join(lines) + "\n"


def _cells(row: Row, first: Row) -> str:
    if row.failure:
        return f"| failed: {row.failure} | | | |"
    cells = [
        str(len(row.seconds)),
        seconds(row.median),
        f"{seconds(min(row.seconds))} to {seconds(max(row.seconds))}" if len(row.seconds) > 1 else "",
        "" if first.failure else f"{row.median / first.median:.2f}",
        f"{row.input_bytes / 1e6 / row.median:.0f}",
        f"{row.peak_bytes / 2**20:.0f}",
    ]
    return " | ".join(cells)
