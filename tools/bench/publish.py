"""Writes saved results into the docs, between `<!-- NAME -->` and `<!-- end -->`."""

import re
import sys
from pathlib import Path

from bench import table
from bench.cases import CASES, SECTIONS, SUMMARISED
from bench.chart import chart
from bench.places import ROOT
from bench.results import Result
from bench.table import Results

PAGE = ROOT / "docs/performance.md"


def publish(saved: Results) -> None:
    """A section with a case that is missing, partly run or failed keeps its figures."""
    whole = {name: saved[name] for name in CASES if name in saved and _is_whole(name, saved[name])}
    for section, cases in SECTIONS.items():
        if missing := [name for name in cases if name not in whole]:
            print(f"Left the table of {section} as it was, for want of {' '.join(missing)}", file=sys.stderr)
            continue
        results = {name: whole[name] for name in cases}
        _fill(PAGE, section, _section(section, results))
        if section == "jobs":
            PAGE.with_suffix(".svg").write_text(chart(whole))
    if all(name in whole for section in SUMMARISED for name in SECTIONS[section]):
        sections = ({name: whole[name] for name in SECTIONS[section]} for section in SUMMARISED)
        _fill(ROOT / "README.md", "headline", table.headline(*sections) + "\n")


def _fill(page: Path, name: str, text: str) -> None:
    old = page.read_text()
    block = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", old, re.DOTALL)
    if not block:
        raise SystemExit(f"{page} has no place marked <!-- {name} -->")
    page.write_text(old[: block.start(1)] + text + old[block.end(1) :])


def _is_whole(name: str, result: Result) -> bool:
    return not result.failed and [row.name for row in result.rows] == [
        each.name for each in CASES[name].contenders
    ]


def _section(section: str, results: Results) -> str:
    bounded = any(contender.most_mib for name in results for contender in CASES[name].contenders)
    lines = table.peaks(results) if bounded else table.races(results)
    if section in ("operations", "tpch", "own-code"):
        lines = table.side_by_side(results, ours=3 if section == "own-code" else 1)
    if section in SUMMARISED:
        lines += ["", table.summary(results)]
    settings = "; ".join(sorted({result.setting for result in results.values()}))
    return "\n".join([*lines, "", f"<sub>{settings}</sub>", ""])
