"""Does as each line of its input says: fails, keeps state, or moves far more data than its memory holds."""

import importlib
import os
import random
import re
import signal
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import mrhost

KIB = 1024
seen = count(1)


def inverse(number: int) -> int:
    return 1 // number


@mrhost.mapper
def obey(line: str) -> Iterator[tuple[str, bytes]]:
    command, _, argument = line.partition(" ")
    match command:
        case "invert":
            yield "inverse", bytes(inverse(int(argument)))
        case "mistype":
            yield "mistyped", 7  # type: ignore[misc]
        case "flood":
            for number in range(int(argument)):
                yield f"flood{number % 2}", b"\xff" * KIB
        case "draw":
            yield str(random.random()), b""
        case "remember":
            yield f"seen {next(seen)}", b""
        case "import":
            yield importlib.import_module(argument).__name__, b""
        case "open":
            yield Path(argument).read_text(), b""
        case "spin":
            print("spinning", flush=True)
            re.match(r"(a*)*b", "a" * 100)
        case "pid":
            yield str(os.getpid()), b""
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "debug":
            breakpoint()
            yield argument, b""
        case _:
            yield command, b""


@mrhost.combiner
def longer(total: bytes, value: bytes) -> bytes:
    return max(total, value, key=len)


@mrhost.reducer
def measure(key: str, values: Iterator[bytes]) -> Iterator[tuple[str, int]]:
    if key == "poison":
        raise LookupError("no antidote")
    yield key, sum(map(len, values))
