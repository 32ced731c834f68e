"""Weighs each word of each document: its share of the document, times ln(documents / documents that have it).

The second stage gets the first one's result and counter as arguments, so the vocabulary must fit in memory.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import mrhost


@dataclass
class Document:
    id: str
    text: str


@dataclass
class Weight:
    id: str
    word: str
    weight: float


@mrhost.pipeline
def tfidf(job: mrhost.Pipeline) -> None:
    documents = job.input()
    having = documents.map(distinct_words).combine(add).reduce(count_documents)
    documents.map(weigh, having=having, total=having.counter("documents")).map_only().output()


def distinct_words(document: Document) -> Iterator[tuple[str, int]]:
    mrhost.count("documents")
    for word in set(document.text.split()):
        yield word, 1


def add(total: int, count: int) -> int:
    return total + count


@mrhost.reducer(stateless=True)
def count_documents(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


@mrhost.mapper(reusable=True)
def weigh(document: Document, *, having: dict[str, int], total: int) -> Iterator[tuple[None, Weight]]:
    words = document.text.split()
    for word, count in Counter(words).items():
        yield None, Weight(document.id, word, count / len(words) * log(total / having[word]))
