"""Draws median times as an SVG bar chart, with a scale for each case."""

from collections.abc import Iterable
from html import escape

from bench.results import Result
from bench.table import seconds

WIDTH, MARGIN, LINE = 720, 16, 20
BAR_START, LONGEST_BAR = 160, 470
OURS, THEIRS = "#c8501e", "#9aa5b1"


def chart(results: Iterable[Result]) -> str:
    shapes, y = [], MARGIN
    for result in results:
        rows = sorted((row for row in result.rows if not row.failure), key=lambda row: row.median)
        if not result.race or len(rows) < 2:
            continue
        shapes.append(_text(MARGIN, y, result.title, 'font-weight="bold"'))
        for row in rows:
            y += LINE
            length = max(1, round(LONGEST_BAR * row.median / rows[-1].median))
            colour = OURS if row.name.startswith("mrhost") else THEIRS
            shapes += [
                _text(BAR_START - 8, y, row.name, 'text-anchor="end"'),
                f'<rect x="{BAR_START}" y="{y + 2}" width="{length}" height="{LINE - 5}" fill="{colour}"/>',
                _text(BAR_START + length + 6, y, seconds(row.median)),
            ]
        y += LINE + MARGIN
    caption = "Median times: shorter is faster. Each group has its own scale."
    height = y + LINE + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2933">',
        f"<title>{caption}</title>",
        # A background of its own keeps it readable on a dark page.
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        _text(MARGIN, y, caption),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _text(x: int, top: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{top + 14}" {attributes}>{escape(text)}</text>'
