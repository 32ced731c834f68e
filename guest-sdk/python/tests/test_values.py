"""A value comes out of the shuffle as it went in, or is refused."""

import random
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Annotated, NamedTuple

import pytest

import mrhost
from mrhost import testing


def shuffled(hint, item):
    """The item as a reducer gets it as a key and as a value, and as the next stage's mapper does."""
    seen = []

    def emit(line: str) -> Iterator[tuple[hint, hint]]:
        yield item, item

    def first(key: hint, values: Iterator[hint]) -> Iterator[tuple[None, hint]]:
        seen.extend([key, *values])
        yield None, item

    def again(record: hint) -> Iterator[tuple[None, None]]:
        seen.append(record)
        yield None, None

    @mrhost.pipeline
    def job(job):
        job.input().map(emit).reduce(first).map(again).map_only().output()

    testing.run([""], job)
    return seen


@dataclass
class Scaled:
    cents: int

    def __post_init__(self):
        self.cents *= 100


@dataclass
class Late:
    text: str
    tokens: int = field(init=False, default=0)


@dataclass(frozen=True, slots=True)
class Frozen:
    cents: int
    half: int = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "half", self.cents // 2)
        object.__setattr__(self, "cents", self.cents + 1)


@dataclass(kw_only=True)
class Seeded:
    total: int
    bonus: InitVar[int]

    def __post_init__(self, bonus):
        self.total += bonus


@dataclass
class OwnInit:
    word: str

    def __init__(self, word):
        self.word = word + "!"


@dataclass
class Watched:
    count: int

    def __setattr__(self, name, value):
        super().__setattr__(name, value + 1)


class Point(NamedTuple):
    x: int


class Shifted(Point):
    def __new__(cls, x):
        return super().__new__(cls, x + 1)


class Cents(int):
    def __new__(cls, dollars):
        return super().__new__(cls, dollars * 100)


@dataclass
class Plain:
    x: int

    @cached_property
    def double(self):
        return 2 * self.x


@dataclass
class Child(Plain):
    y: int


def changed(item, **attributes):
    vars(item).update(attributes)
    return item


@pytest.mark.parametrize(
    ("hint", "item"),
    [
        (Scaled, Scaled(1)),
        (list[Scaled | None], [Scaled(2), None]),
        (Late, changed(Late("a"), tokens=7)),
        (Frozen, Frozen(10)),
        (Seeded, Seeded(total=1, bonus=2)),
        (OwnInit, OwnInit("a")),
        (Watched, Watched(1)),
        (Shifted, Shifted(1)),
        (Cents, Cents(3)),
        (Plain, changed(Plain(1), double=2)),
        (Plain | Child, Child(1, 2)),
        (datetime, datetime(2024, 1, 1, 5, tzinfo=UTC)),
    ],
    ids=repr,
)
def test_a_value_is_restored(hint, item):
    assert [(type(each), repr(each)) for each in shuffled(hint, item)] == [(type(item), repr(item))] * 3


@pytest.mark.parametrize(
    ("hint", "item", "words"),
    [
        (Plain, Child(1, 2), r"Plain \| Child"),
        (Plain | Late, Child(1, 2), "would arrive as a Plain"),
        (Point, Shifted(1), "would arrive as a Point"),
        (Plain, changed(Plain(1), note="a"), "Plain.note is no field"),
        (Cents, changed(Cents(1), unit="a"), "Cents.unit is no field"),
        (Cents, 3, "expected Cents"),
        (datetime, datetime(2024, 1, 1), "no zone"),
        (datetime, datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2))), "astimezone"),
        (date, datetime(2024, 1, 1, 5, tzinfo=UTC), "without its time"),
        (float, 2**53 + 1, "exactly"),
        (float, Decimal("0.1"), "exactly"),
        (dict[str, int], OrderedDict(b=1, a=2), "order of its keys"),
    ],
)
def test_a_value_that_would_change_is_refused(hint, item, words):
    with pytest.raises(TypeError, match=words):
        shuffled(hint, item)


def test_a_test_gives_its_mapper_the_records_that_it_made():
    @mrhost.mapper
    def cents(price: Scaled) -> Iterator[tuple[int, None]]:
        yield price.cents, None

    assert testing.run([Scaled(1)], cents).pairs == [(100, None)]


def test_decimal_arithmetic_is_exact():
    wide = Annotated[Decimal, mrhost.Scale(18)]
    chance = random.Random(1)
    numbers = [Decimal(f"{chance.randrange(10**36)}e-18") for _ in range(50)]

    @mrhost.mapper
    def keep(number: wide) -> Iterator[tuple[None, wide]]:
        yield None, number

    @mrhost.reducer
    def total(key: None, values: Iterator[wide]) -> Iterator[tuple[wide, str]]:
        kept = list(values)
        yield sum(kept), str(kept[0] * kept[1])

    ((added, product),) = testing.run(numbers, keep, total).pairs
    assert Fraction(added) == sum(map(Fraction, numbers))
    assert Fraction(product) == Fraction(numbers[0]) * Fraction(numbers[1])


def reduced(compute, count):
    @mrhost.mapper
    def keep(number: int) -> Iterator[tuple[None, int]]:
        yield None, number

    @mrhost.reducer
    def apply(key: None, values: Iterator[int]) -> Iterator[tuple[None, int]]:
        yield None, compute(values)

    return testing.run(range(1, count + 1), keep, apply).pairs[0][1]


def in_chunks(values):
    total = 0
    while chunk := list(islice(values, 2)):
        total += sum(chunk)
    return total


def after_a_break(values):
    for first in values:
        return first + sum(values)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(
    "compute", [in_chunks, after_a_break, lambda values: next(values) + next(values, 0) + sum(values)]
)
def test_one_pass_may_be_made_in_pieces(compute, count):
    assert reduced(compute, count) == sum(range(count + 1))


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "compute",
    [lambda values: len(list(values)) + sum(values), lambda values: sum(sum(values) for _ in range(2))],
)
def test_a_second_pass_raises(compute, count):
    with pytest.raises(RuntimeError, match="only once"):
        reduced(compute, count)


def test_side_data_with_a_key_twice_is_no_dict():
    def pair(line: str) -> Iterator[tuple[str, int]]:
        yield line, 1

    def look_up(line: str, *, table: dict[str, int]) -> Iterator[tuple[str, int]]:
        yield line, table[line]

    @mrhost.pipeline
    def job(job):
        job.input().map(look_up, table=job.input().map(pair).map_only()).map_only().output()

    with pytest.raises(ValueError, match="'a' twice"):
        testing.run(["a", "a"], job)
