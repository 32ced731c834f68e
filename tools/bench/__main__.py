"""Races mrhost against its peers, checks every answer, and prints Markdown tables."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from bench import results
from bench.cases import CASES
from bench.chart import chart
from bench.race import race
from bench.results import Result
from bench.table import table


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    names = [name for word in options.cases for name in _named(word, parser)] or list(CASES)
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    known = {contender.name for name in names for contender in CASES[name].contenders}
    if unknown := set(options.only) - known:
        parser.error(f"no contender is named {min(unknown)}; these cases have {', '.join(sorted(known))}")

    from_file = options.saved or options.chart
    saved = results.load()
    shown = []
    for name in names:
        result = saved.get(name) if from_file else _run(name, options.only, options.runs)
        if result:
            print(table(result), flush=True)
            shown.append(result)
    if not shown:
        parser.error(f"{results.FILE} has no results for these cases; run them first")
    print("Measured on:", "; ".join(sorted({result.machine for result in shown})))
    if options.chart:
        options.chart.write_text(chart(shown))
    return int(any(row.failure for result in shown for row in result.rows))


def _parser() -> argparse.ArgumentParser:
    cases = "\n".join(f"  {name:18} {case.title}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog=f"cases (`grep` and `spark` stand for all of theirs):\n{cases}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="by default, all")
    add(
        "--runs",
        type=int,
        metavar="N",
        help="timed runs of each contender; by default 5 for most",
    )
    add("--only", type=lambda names: names.split(","), default=[], metavar="NAME,...", help="rows to run")
    add("--saved", action="store_true", help="print the last results, and run nothing")
    add("--chart", type=Path, metavar="SVG", help="as --saved, and draw them")
    return parser


def _named(word: str, parser: argparse.ArgumentParser) -> list[str]:
    names = [word] if word in CASES else [name for name in CASES if name.startswith(f"{word}-")]
    return names or parser.error(f"no case is named {word}; there are {', '.join(CASES)}")


def _run(name: str, only: list[str], runs: int | None) -> Result | None:
    case = CASES[name]
    contenders = [
        replace(each, runs=runs or each.runs) for each in case.contenders if not only or each.name in only
    ]
    if not contenders:
        return None
    print(case.title, file=sys.stderr)
    result = Result(case.title, case.note, case.race, results.this_machine(), race(contenders))
    results.save(name, result)
    return result


if __name__ == "__main__":
    sys.exit(main())
