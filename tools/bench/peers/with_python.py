"""The Python examples as plain scripts."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from math import log
from pathlib import Path

from bench.peers import timed


def word_count(lines: Iterable[str]) -> Iterator[str]:
    counts = Counter(word for line in lines for word in line.split())
    return (f"{word}\t{counts[word]}\n" for word in sorted(counts))


def tfidf(lines: Iterable[str]) -> Iterator[str]:
    documents = [(row["id"], Counter(row["text"].split())) for row in map(json.loads, lines)]
    having = Counter(word for _, counts in documents for word in counts)
    for name, counts in documents:
        length = counts.total()
        for word, count in counts.items():
            yield f"{name}\t{word}\t{count / length * log(len(documents) / having[word])}\n"


def run(job: str, output: str, inputs: list[str]) -> None:
    compute = {"wordcount": word_count, "tfidf": tfidf}[job]
    with Path(inputs[0]).open(encoding="utf-8") as lines, Path(output).open("w", encoding="utf-8") as file:
        file.writelines(compute(lines))


if __name__ == "__main__":
    timed(run)
