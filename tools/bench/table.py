"""Lays out results as Markdown tables."""

import statistics
import textwrap
from collections.abc import Mapping

from bench.cases import CASES
from bench.results import Result, Row

Results = Mapping[str, Result]


def seconds(time: float) -> str:
    return f"{time * 1000:.0f} ms" if time < 0.1 else f"{time:.2f} s" if time < 10 else f"{time:.1f} s"


def times(ratio: float) -> str:
    return (f"{ratio:.2f}" if ratio < 2 else f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}") + "\u00d7"


def details(name: str, result: Result) -> str:
    """All that was measured of one case."""
    lines = [
        f"### {name}: {CASES[name].title}",
        "",
        "| | runs | median | range | processor | over the first | MB/s | peak MiB |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
        *(_line(row.name, *_details(row, result)) for row in result.rows),
    ]
    return "\n".join([*lines, *_remarks({name: result})]) + "\n"


def _details(row: Row, result: Result) -> list[str]:
    if row.failure:
        return [f"failed: {row.failure}"]
    return [
        str(len(row.seconds)),
        seconds(row.median),
        f"{seconds(min(row.seconds))} to {seconds(max(row.seconds))}" if len(row.seconds) > 1 else "",
        seconds(statistics.median(row.processor_seconds)),
        "" if result.rows[0].failure else times(result.speed(row)),
        f"{row.input_bytes / 1e6 / row.median:.0f}",
        str(row.peak_mib),
    ]


def races(results: Results) -> list[str]:
    """mrhost beside each of its peers."""
    lines = ["| work | mrhost | peer | its time | speed | target |", "|---|--:|---|--:|--:|--:|"]
    for name, result in results.items():
        case = CASES[name]
        start = [case.title, seconds(result.rows[0].median)]
        if len(result.rows) == 1:
            lines.append(_line(*start, "", "", "", ""))
        for peer, row in zip(case.contenders[1:], result.rows[1:], strict=True):
            speed = result.speed(row)
            shown = _marked(times(speed), missed=speed < (peer.target or 0))
            target = f"{peer.target:g}\u00d7" if peer.target else ""
            lines.append(_line(*start, row.name, seconds(row.median), shown, target))
            start = ["", ""]
    return [*lines, *_remarks(results)]


def side_by_side(results: Results, ours: int) -> list[str]:
    """A column for each contender. If several are `ours`, each is set beside the best peer."""
    names = [row.name for row in next(iter(results.values())).rows]
    lines = [_line("work", *names), "|---|" + "--:|" * len(names)]
    for name, result in results.items():
        best = min(row.median for row in result.rows[ours:])
        cells = [seconds(row.median) for row in result.rows]
        for place, (contender, row) in enumerate(zip(CASES[name].contenders, result.rows, strict=True)):
            if (place < ours) == (ours > 1):
                speed = best / row.median if ours > 1 else result.speed(row)
                cells[place] += f" ({_marked(times(speed), missed=speed < (contender.target or 0))})"
        lines.append(_line(CASES[name].title, *cells))
    return lines


def summary(results: Results) -> str:
    """The mean and the extremes of the speeds over DuckDB's."""
    speeds = [result.speed(result.rows[1]) for result in results.values()]
    return (
        f"The geometric mean of these {len(speeds)} speeds is {times(statistics.geometric_mean(speeds))}. "
        f"The worst is {times(min(speeds))} and the best {times(max(speeds))}."
    )


def headline(jobs: Results, operations: Results, tpch: Results) -> str:
    """The README's sentence."""

    def mean(results: Results) -> str:
        return times(statistics.geometric_mean(result.speed(result.rows[1]) for result in results.values()))

    return textwrap.fill(
        f"On the same cores, mrhost has {mean(jobs)} the speed of DuckDB over {len(jobs)} everyday jobs, "
        f"{mean(operations)} on the database-like ops benchmark and {mean(tpch)} on {len(tpch)} queries "
        "of TPC-H (geometric means).",
        width=120,
    )


def peaks(results: Results) -> list[str]:
    """Peak memory beside its bound."""
    lines = ["| work | shape | time | over the first | peak MiB | bound |", "|---|---|--:|--:|--:|--:|"]
    for name, result in results.items():
        title = CASES[name].title
        for contender, row in zip(CASES[name].contenders, result.rows, strict=True):
            bound = contender.most_mib or 0
            peak = _marked(str(row.peak_mib), missed=row.peak_mib > bound)
            lines.append(
                _line(title, row.name, seconds(row.median), times(result.speed(row)), peak, str(bound))
            )
            title = ""
    return lines


def _remarks(results: Results) -> list[str]:
    return [f"\n{result.rows[0].remark}" for result in results.values() if result.rows[0].remark]


def _marked(cell: str, missed: bool) -> str:
    return f"**{cell}**" if missed else cell


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
