"""Runs pipelines through the native driver, and builds some that do not fit."""

import re
import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from pathlib import Path

import pyarrow as pa
import pytest

import mrhost
from mrhost import testing

SDK = Path(__file__).parents[1]


def split(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


def halve(pair: tuple[str, int]) -> Iterator[tuple[str, int]]:
    word, count = pair
    mrhost.count("halved", count > 1)
    yield word, max(count // 2, 1)


def counts(job):
    return job.input().map(split).reduce(total)


def test_tfidf():
    job = runpy.run_path(str(SDK / "examples/tfidf-py/job.py"))
    documents = [job["Document"](*row) for row in [("1", "a b\ta a"), ("2", "a"), ("3", "")]]
    outcome = testing.run(documents, job["tfidf"])
    weights = [(row.id, row.word, row.weight) for _, row in outcome.pairs]
    assert weights == [("1", "a", 0.75 * log(1.5)), ("1", "b", 0.25 * log(3)), ("2", "a", log(1.5))]
    assert outcome.counters == {"documents": 3}


def test_a_join_gives_the_left_values_first():
    def length(word: str) -> Iterator[tuple[str, float]]:
        yield word, len(word) / 2

    def both(word: str, values: Iterator[int | float]) -> Iterator[tuple[str, str]]:
        yield word, repr(list(values))

    @mrhost.pipeline
    def joined(job):
        counted = counts(job)
        counted.output("counts")
        counted.pairs().join(job.input("words").map(length)).reduce(both).output()

    outcome = testing.run({"words": ["a", "ccc"], "": ["a b a"]}, joined)
    assert outcome.pairs == [("a", "[2, 0.5]"), ("b", "[1]"), ("ccc", "[1.5]")]
    assert outcome.named == {"counts": [("a", 2), ("b", 1)]}


def halving(most_rounds):
    @mrhost.pipeline
    def declare(job):
        body = lambda last: last.map(halve).map_only()  # noqa: E731
        counts(job).repeat_until_zero("halved", body, most_rounds=most_rounds).output()

    return declare


def test_a_loop_runs_until_its_counter_is_zero():
    outcome = testing.run(["a " * 8 + "b b"], halving(4))
    assert outcome.pairs == [("a", 1), ("b", 1)]
    assert outcome.counters == {"halved": 4}
    with pytest.raises(RuntimeError, match="`halved` is not zero after 3 rounds"):
        testing.run(["a " * 8], halving(3))


def test_a_mapper_can_take_only_the_values():
    def by_count(count: int) -> Iterator[tuple[int, None]]:
        yield count, None

    sizes = mrhost.pipeline(lambda job: counts(job).map(by_count).sort().output())
    assert testing.run(["a a b"], sizes).pairs == [(1, None), (2, None)]


def test_a_mapper_of_batches_is_given_them_as_they_are():
    @dataclass
    class Row:
        size: int

    @mrhost.mapper
    def add_up(rows: mrhost.Batch[Row]) -> Iterator[tuple[None, int]]:
        yield None, rows["size"].to_numpy().sum()

    assert testing.run([pa.record_batch({"size": [1, 2, 4]})], add_up).pairs == [(None, 7)]


def floats(word: str, values: Iterator[float]) -> Iterator[tuple[str, int]]: ...
def swapped(pair: tuple[int, str]) -> Iterator[tuple[int, str]]: ...
def flip(pair: tuple[str, int]) -> Iterator[tuple[int, str]]: ...
def looks_up(line: str, *, table: dict[int, int]) -> Iterator[tuple[str, int]]: ...


MISFITS = {
    "`floats` has text and f64, but the mapper emits text and i64": lambda job: (
        job.input().map(split).reduce(floats)
    ),
    "`swapped` takes tuple[i64, text], but it reads pairs of text and i64": lambda job: counts(job).map(
        swapped
    ),
    "`table` of the mapper `looks_up` must be a dict[K, V]": lambda job: job.input().map(
        looks_up, table=counts(job)
    ),
    "gives it `table`, but it has no such keyword": lambda job: job.input().map(split, table=counts(job)),
    "the loop starts with text and i64, but its body gives i64 and text": lambda job: counts(
        job
    ).repeat_until_zero("x", lambda last: last.map(flip).map_only()),
    "has no output": counts,
}


@pytest.mark.parametrize(("words", "declare"), MISFITS.items())
def test_stages_that_do_not_fit_are_an_error_before_any_data(words, declare):
    with pytest.raises(TypeError, match=re.escape(words)):
        testing.run([], mrhost.pipeline(lambda job: declare(job)))
