"""The inputs. Each is made in the cache folder when it is first needed."""

import functools
import gzip
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.places import CACHE, made_once, native_program, tool, visible_files

FOLDER = CACHE / "bench-data"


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


def _generated(shape: str, lines: int, suffix: str = "txt") -> Dataset:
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


def _gcide(copies: int) -> Dataset:
    def make(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines([_dictionary()] * copies)

    return Dataset(f"gcide-x{copies}.txt", make)


def _scatter(folder: Path, files: int = 10_000) -> None:
    lines = _dictionary().splitlines(keepends=True) * 5
    folder.mkdir()
    for number in range(files):
        start, end = len(lines) * number // files, len(lines) * (number + 1) // files
        (folder / f"{number:05}.txt").write_bytes(b"".join(lines[start:end]))


GCIDE_40MB = _gcide(1)
GCIDE_200MB = _gcide(5)
GCIDE_2GB = _gcide(50)
GCIDE_SMALL_FILES = Dataset("gcide-x5-in-10000-files", _scatter)
ONE_LINE = Dataset("one-line.txt", lambda path: path.write_text("to be or not to be\n"))
LINES_1GB = _generated("random-lines", 10_000_000)
LINES_10GB = _generated("random-lines", 100_000_000)
SORTED_LINES = _generated("sorted-lines", 10_000_000)
PREFIXED_LINES = _generated("prefixed-lines", 10_000_000)
DISTINCT_WORDS = _generated("distinct-words", 20_000_000)
ONE_WORD = _generated("one-word", 10_000_000)
EMPLOYEES = _generated("employees", 10_000_000, "csv")
DEPARTMENTS = _generated("departments", 1000, "csv")
