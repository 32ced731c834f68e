"""The ways to check an output. A reference's answer is worked out once and kept beside the data."""

import hashlib
import json
import math
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import duckdb

from bench import data
from bench.measure import RunError, measured
from bench.model import Check, Program, Work
from bench.places import made_once, native_program, visible_files


@dataclass(frozen=True)
class Fingerprint:
    """Of the lines of some files."""

    in_order: int
    in_any_order: int
    sorted: bool


def same_as(reference: Program, ordered: bool = True) -> Check:
    """The output has the reference's lines."""

    def check(work: Work, output: Path) -> None:
        expected = Fingerprint(**_answer(reference, work, lambda path: asdict(_fingerprint([path]))))
        found = _fingerprint([output])
        _require(found == expected if ordered else found.in_any_order == expected.in_any_order)

    return check


def same_as_for(other: Work) -> Check:
    """The output is the answer to other work, which has the same input in another form."""
    return lambda _work, output: other.check(other, output)


def input_lines(ordered: bool = True) -> Check:
    """The output has the input's lines, sorted if they are `ordered`."""

    def check(work: Work, output: Path) -> None:
        expected = _kept(work, lambda: _fingerprint(work.files).in_any_order)
        found = _fingerprint([output])
        _require(found.in_any_order == expected and (found.sorted or not ordered))

    return check


def close_to(reference: Program) -> Check:
    """The output has the reference's rows, but for the last digits of sums of floats."""

    def check(work: Work, output: Path) -> None:
        expected = _answer(reference, work, _lines)
        found = _lines(output)
        _require(len(found) == len(expected))
        for ours, theirs in zip(found, expected, strict=True):
            _require(_close(ours.split("\t"), theirs.split("\t")))

    return check


def same_rows_as(reference: Program) -> Check:
    """The output is Parquet with the reference's rows, in any order, but for the last digits of floats."""

    def check(work: Work, output: Path) -> None:
        expected, found = _answer(reference, work, _sums), _sums(output)
        _require(len(found) == len(expected) and all(map(_close_cells, found, expected)))

    return check


def _sums(output: Path) -> list[str]:
    """The count, the sum of the rows' hashes, and each column of floats weighted by those hashes."""
    files = [str(file) for file in output.rglob("*.parquet")] if output.is_dir() else [str(output)]
    rows = duckdb.read_parquet(files)
    is_float = {f"#{place}": str(kind) == "DOUBLE" for place, kind in enumerate(rows.types, 1)}
    exact = [f"{column}::VARCHAR" for column in is_float if not is_float[column]]
    floats = [column for column in is_float if is_float[column]]
    mark = f"hash({', '.join(exact or ['0'])})"
    sums = ["count(*)", f"hex(sum({mark})) || 'h'", *(f"fsum({each} * (1 + {mark} % 97))" for each in floats)]
    return list(map(str, rows.aggregate(", ".join(sums)).fetchall()[0]))


def agrees_with(reference: Program) -> Check:
    """The output keeps nearly the documents that the reference keeps.

    MinHash finds a pair by chance, so two tools differ on the less alike. Neither may drop an original.
    """

    def check(work: Work, output: Path) -> str:
        documents = [json.loads(line) for line in _lines(work.inputs[0].path)]
        copies = {document["id"] for document in documents if document["edits"]}
        everything = {document["id"] for document in documents}
        ours = everything - set(_ids(output))
        theirs = everything - set(_answer(reference, work, _ids))
        _require(ours <= copies and abs(len(ours) - len(theirs)) <= 10 + len(copies) // 20)
        agreement = 1 - len(ours ^ theirs) / len(documents)
        return (
            f"Of {len(documents):,} documents, {len(copies):,} are edited copies. "
            f"mrhost drops {len(ours):,} and the peer {len(theirs):,}, {len(ours & theirs):,} in common. "
            f"They agree on {agreement:.1%} of all."
        )

    return check


def keeps_the_pages_of(reference: Program) -> Check:
    """Extractors differ in what they take for a page's text, so the filters after them do too."""

    def addresses(output: Path) -> list[str]:
        pages = duckdb.read_parquet([str(file) for file in output.glob("*.parquet")])
        # The peer keeps all but the text in a struct.
        column = "url" if "url" in pages.columns else "metadata.url"
        return [address for (address,) in pages.select(column).fetchall()]

    def check(work: Work, output: Path) -> str:
        ours, theirs = addresses(output), _answer(reference, work, addresses)
        both = len(set(ours) & set(theirs))
        _require(both >= 0.9 * len(theirs) and len(ours) <= 1.5 * len(theirs))
        return f"mrhost keeps {len(ours):,} pages and datatrove {len(theirs):,}, {both:,} in common."

    return check


def has_distinct_texts(_work: Work, output: Path) -> None:
    rows, distinct = _row("SELECT count(*), count(DISTINCT text) FROM read_parquet(?)", visible_files(output))
    _require(rows == distinct > 0)


def drops_copies(work: Work, output: Path) -> None:
    """The output keeps every original document, and under 1% of the copies that are over 90% alike."""
    query = "SELECT count(*) FILTER (edits = 0), count(*) FILTER (edits IN (1, 2, 3)) FROM read_json(?)"
    originals, copies = _kept(work, lambda: _row(query, work.files))
    kept_originals, kept_copies = _row(query, visible_files(output))
    _require(kept_originals == originals and kept_copies < copies / 100)


def row_for_each_line(work: Work, output: Path) -> None:
    """The output is Parquet, with the input's lines in its first column."""
    keys = output.with_name("keys")
    rows = duckdb.read_parquet([str(part) for part in visible_files(output)]).select("#1").fetchall()
    keys.write_text("".join(f"{key}\n" for (key,) in rows))
    input_lines(ordered=False)(work, keys)


def _require(right: bool) -> None:
    if not right:
        raise RunError("wrong answer")


def _answer(reference: Program, work: Work, summarise: Callable[[Path], Any]) -> Any:
    def work_out() -> Any:
        with measured(reference, work) as run:
            return summarise(run.output)

    return _kept(work, work_out)


def _kept(work: Work, work_out: Callable[[], Any]) -> Any:
    # An answer holds only as long as the code that worked it out.
    sources = [
        file.read_text() for file in (Path(__file__), *sorted(Path(__file__).parent.glob("peers/*.*")))
    ]
    question = repr((work.job, [dataset.name for dataset in work.inputs], work.parameters, sources))
    file = data.FOLDER / "answers" / f"{hashlib.sha256(question.encode()).hexdigest()}.json"
    return json.loads(made_once(file, lambda path: path.write_text(json.dumps(work_out()))).read_text())


def _fingerprint(paths: Sequence[Path]) -> Fingerprint:
    files = [file for path in paths for file in visible_files(path)]
    return Fingerprint(**json.loads(subprocess.check_output([native_program("fingerprint"), *files])))


def _lines(output: Path) -> list[str]:
    return [line for part in visible_files(output) for line in part.read_text().splitlines()]


def _ids(output: Path) -> list[int]:
    return [int(json.loads(line)["id"]) for line in _lines(output)]


def _row(query: str, files: Sequence[Path]) -> tuple[Any, ...]:
    return duckdb.execute(query, [[str(file) for file in files]]).fetchall()[0]


def _close(ours: list[str], theirs: list[str]) -> bool:
    return len(ours) == len(theirs) and all(map(_close_cells, ours, theirs))


def _close_cells(ours: str, theirs: str) -> bool:
    """Whether two cells are equal, or are numbers or lists of numbers that nearly are."""
    if ours == theirs:
        return True
    try:
        pairs = zip(ours.strip("[]").split(","), theirs.strip("[]").split(","), strict=True)
        return all(math.isclose(float(one), float(other), rel_tol=1e-9) for one, other in pairs)
    except ValueError:
        return False
