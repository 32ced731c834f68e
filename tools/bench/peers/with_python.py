"""Word count as a plain Python script."""

from collections import Counter
from pathlib import Path

from bench.peers import timed


def run(_job: str, output: str, inputs: list[str]) -> None:
    with Path(inputs[0]).open(encoding="utf-8") as lines:
        counts = Counter(word for line in lines for word in line.split())
    with Path(output).open("w", encoding="utf-8") as file:
        file.writelines(f"{word}\t{counts[word]}\n" for word in sorted(counts))


if __name__ == "__main__":
    timed(run)
