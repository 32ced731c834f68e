"""Counts words: map, combine, reduce."""

from collections.abc import Iterator

import mrhost


@mrhost.mapper
def split(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


@mrhost.combiner
def add(total: int, count: int) -> int:
    return total + count


@mrhost.reducer(stateless=True)
def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)
