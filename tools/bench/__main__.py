"""Races mrhost against its peers, checks every answer, and prints Markdown tables.

BENCH_SCALE=0.1 makes every input a tenth of its size. BENCH_MRHOST names another build of mrhost.
"""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from bench import data, results, table
from bench.cases import CASES, SECTIONS, SUMMARISED
from bench.model import Contender
from bench.publish import publish
from bench.race import race
from bench.results import Result


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    names = [name for word in options.cases for name in _named(word, parser)] or list(CASES)
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    known = {contender.name for name in names for contender in CASES[name].contenders}
    if unknown := set(options.only) - known:
        parser.error(f"no contender is named {min(unknown)}; these cases have {', '.join(sorted(known))}")

    if options.publish:
        if data.SCALE != 1:
            parser.error("the published figures are for inputs of full size; unset BENCH_SCALE")
        publish(results.load())
        return 0
    if options.commands:
        for name in names:
            for contender in _contenders(name, options):
                command = contender.program(contender.work, Path("output"))
                print(shlex.join(map(str, command.arguments)))
        return 0

    shown = {}
    for name in names:
        result = results.load().get(name) if options.saved else _run(name, _contenders(name, options))
        if result:
            print(table.details(name, result), flush=True)
            shown[name] = result
    if not shown:
        parser.error(f"{results.FILE} has no results for these cases; run them first")
    for section in SUMMARISED:
        jobs = {name: result for name, result in shown.items() if name in SECTIONS[section]}
        if len(jobs) > 1 and all(len(result.rows) > 1 and not result.failed for result in jobs.values()):
            print(f"{section}: {table.summary(jobs)}")
    print("Measured with", "; ".join(sorted({result.setting for result in shown.values()})))
    return int(any(result.failed for result in shown.values()))


def _parser() -> argparse.ArgumentParser:
    lines = ["sections, and their cases:"]
    for section, cases in SECTIONS.items():
        lines += [f"  {section}", *(f"    {name:22} {case.title}" for name, case in cases.items())]
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="a case or a section; by default, all")
    add("--runs", type=int, metavar="N", help="timed runs of each contender; by default 5, and 3 of the slow")
    add("--quick", action="store_true", help="3 runs in place of 5, and 1 in place of 3")
    add("--only", type=lambda names: names.split(","), default=[], metavar="NAME,...", help="rows to run")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--saved", action="store_true", help="print the last results, and run nothing")
    instead(
        "--commands", action="store_true", help="make the inputs and print the commands, as for a profile"
    )
    instead(
        "--publish", action="store_true", help="write the last results into docs/performance.md and its chart"
    )
    return parser


def _named(word: str, parser: argparse.ArgumentParser) -> list[str]:
    if word not in SECTIONS and word not in CASES:
        parser.error(f"no section or case is named {word}; --help lists them")
    return list(SECTIONS.get(word, [word]))


def _contenders(name: str, options: argparse.Namespace) -> list[Contender]:
    def runs(usual: int) -> int:
        return options.runs or (max(1, usual * 3 // 5) if options.quick else usual)

    chosen = [each for each in CASES[name].contenders if not options.only or each.name in options.only]
    return [replace(each, runs=runs(each.runs)) for each in chosen]


def _run(name: str, contenders: list[Contender]) -> Result | None:
    if not contenders:
        return None
    print(name, file=sys.stderr)
    result = Result(results.this_setting(), race(contenders))
    results.save(name, result)
    return result


if __name__ == "__main__":
    sys.exit(main())
