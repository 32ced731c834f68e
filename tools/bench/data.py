"""The inputs. Each is made in the cache folder when it is first needed."""

import functools
import gzip
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.places import CACHE, made_once, native_program, python_environment, tool, visible_files

FOLDER = CACHE / "bench-data"
SCALE = float(os.environ.get("BENCH_SCALE", 1))
"""A factor for the size of every input."""


@dataclass(frozen=True)
class Dataset:
    # Files and their answers are cached by this name, so other contents need another name.
    name: str
    make: Callable[[Path], object]

    @functools.cached_property
    def path(self) -> Path:
        if not (FOLDER / self.name).exists():
            print(f"Making {FOLDER / self.name}", file=sys.stderr)
        return made_once(FOLDER / self.name, self.make)

    @property
    def files(self) -> list[Path]:
        return visible_files(self.path)


def scaled(count: int) -> int:
    return max(1, round(count * SCALE))


def _generated(shape: str, lines: int, suffix: str = "txt", scales: bool = True) -> Dataset:
    lines = scaled(lines) if scales else lines

    def make(path: Path) -> None:
        subprocess.run([native_program("generate"), shape, str(lines), path], check=True)

    return Dataset(f"{shape}-{lines}.{suffix}", make)


def _dictionary() -> bytes:
    packed = Path(tool("debian-package", "dict-gcide")) / "usr/share/dictd/gcide.dict.dz"
    text = gzip.decompress(packed.read_bytes()).decode("windows-1252").encode()
    words = text.split()
    if (len(words) * 5, len(set(words))) != (26_998_680, 668_163):
        raise SystemExit(f"{packed} is not the edition of GCIDE that the published figures are for")
    return text


def _gcide(copies: float) -> Dataset:
    copies *= SCALE

    def make(path: Path) -> None:
        text = _dictionary()
        part = text[: text.rfind(b"\n", 0, int(copies % 1 * len(text))) + 1]
        with path.open("wb") as file:
            file.writelines([*[text] * int(copies), part])

    return Dataset(f"gcide-x{copies:g}.txt", make)


def _scattered(whole: Dataset, files: int) -> Dataset:
    def make(folder: Path) -> None:
        lines = whole.path.read_bytes().splitlines(keepends=True)
        folder.mkdir()
        for number in range(files):
            start, end = len(lines) * number // files, len(lines) * (number + 1) // files
            (folder / f"{number:06}{Path(whole.name).suffix}").write_bytes(b"".join(lines[start:end]))

    return Dataset(f"{Path(whole.name).stem}-in-{files}-files", make)


def _gzipped(plain: Dataset) -> Dataset:
    def make(path: Path) -> None:
        with plain.path.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(source, packed)

    return Dataset(f"{plain.name}.gz", make)


def tpch(table: str) -> Dataset:
    scale = f"{2 * SCALE:g}"

    def make(path: Path) -> None:
        generator = python_environment("tpchgen", "tpchgen-cli==4.0.0") / "tpchgen-cli"
        with path.open("wb") as file:
            options = ["--scale-factor", scale, "--tables", table, "--stdout", "--quiet"]
            subprocess.run([generator, "parquet", *options], stdout=file, check=True)

    return Dataset(f"{table}-{scale}.parquet", make)


def _in_row_groups(table: Dataset, rows: int) -> Dataset:
    def make(path: Path) -> None:
        duckdb.read_parquet(str(table.path)).write_parquet(str(path), row_group_size=rows)

    return Dataset(f"groups-of-{rows}-{table.name}", make)


GCIDE_40MB = _gcide(1)
GCIDE_180MB = _gcide(4.5)
GCIDE_200MB = _gcide(5)
GCIDE_2GB = _gcide(50)
GCIDE_GZIP = _gzipped(GCIDE_200MB)
GCIDE_SMALL_FILES = _scattered(GCIDE_200MB, scaled(10_000))
GCIDE_TINY_FILES = _scattered(GCIDE_200MB, scaled(100_000))
ONE_LINE = Dataset("one-line.txt", lambda path: path.write_text("to be or not to be\n"))
LINES_20MB = _generated("random-lines", 200_000)
LINES_300MB = _generated("random-lines", 3_000_000)
LINES_1GB = _generated("random-lines", 10_000_000)
LINES_10GB = _generated("random-lines", 100_000_000)
SORTED_LINES = _generated("sorted-lines", 10_000_000)
PREFIXED_LINES = _generated("prefixed-lines", 10_000_000)
LONG_LINES = _generated("long-lines", 30)
DISTINCT_WORDS = _generated("distinct-words", 20_000_000)
ONE_WORD = _generated("one-word", 10_000_000)
EMPLOYEES = _generated("employees", 10_000_000, "csv")
DEPARTMENTS = _generated("departments", 1000, "csv", scales=False)
READINGS = _generated("readings", 50_000_000, "csv")
EVENTS = _generated("events", 2_000_000, "jsonl")
PAGES = _generated("pages", 500_000, "jsonl")
POINTS = _generated("points", 2_000_000, "jsonl")
DOCUMENTS = _generated("documents", 360_000, "jsonl")
FEW_DOCUMENTS = _generated("documents", 1800, "jsonl")
FIRST_DOCUMENTS = _scattered(_generated("documents", 18_000, "jsonl"), os.cpu_count() or 1)
ORDERS = tpch("orders")
LINEITEM = tpch("lineitem")
LINEITEM_LARGE_GROUPS = _in_row_groups(LINEITEM, 6_000_000)
