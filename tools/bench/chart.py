"""Draws mrhost's speed over DuckDB's, for every job that both run, as an SVG bar chart."""

from html import escape

from bench.cases import CASES
from bench.table import Results, times

WIDTH, MARGIN, LINE = 760, 16, 22
BAR_START, LONGEST_BAR = 320, 380
FASTER, SLOWER = "#c8501e", "#9aa5b1"
CAPTION = "mrhost's speed over DuckDB's: longer is faster, and the line is a tie"


def chart(results: Results) -> str:
    speeds = {
        CASES[name].title.replace("`", ""): result.speed(row)
        for name, result in results.items()
        if result.rows[0].name == "mrhost"
        for row in result.rows
        if row.name == "DuckDB"
    }
    unit = LONGEST_BAR / max(1, *speeds.values())
    shapes = [_text(MARGIN, MARGIN, CAPTION, 'font-weight="bold"')]
    top = y = MARGIN + LINE + 6
    for title in sorted(speeds, key=lambda title: -speeds[title]):
        speed = speeds[title]
        length = max(1, round(unit * speed))
        colour = FASTER if speed >= 1 else SLOWER
        shapes += [
            _text(BAR_START - 8, y, title, 'text-anchor="end"'),
            f'<rect x="{BAR_START}" y="{y + 2}" width="{length}" height="{LINE - 6}" fill="{colour}"/>',
            _text(BAR_START + max(length, round(unit)) + 6, y, times(speed)),
        ]
        y += LINE
    height = y + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2933">',
        f"<title>{CAPTION}</title>",
        # A background of its own keeps it readable on a dark page.
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        f'<path d="M{BAR_START + round(unit)} {top - 2}V{y}" stroke="#1f2933"/>',
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _text(x: int, top: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{top + 14}" {attributes}>{escape(text)}</text>'
