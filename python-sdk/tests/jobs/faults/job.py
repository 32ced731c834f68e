"""Does as each line of its input says: fails, or moves far more data than its memory holds."""

import random
from collections.abc import Iterator

import mrhost

KIB = 1024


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
