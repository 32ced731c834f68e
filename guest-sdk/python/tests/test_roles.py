"""Runs roles through the native driver."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Annotated, NamedTuple

import pytest

import mrhost
from mrhost import _batches, testing


@mrhost.mapper
def split(line: str, *, least: Annotated[int, "the shortest word"] = 1) -> Iterator[tuple[str, int]]:
    return ((word, 1) for word in line.split() if len(word) >= least)


@mrhost.combiner
def add(total: int, count: int) -> int:
    return total + count


@mrhost.reducer
def listed(word: str, counts: Iterator[int]) -> Iterator[tuple[str, list[int]]]:
    yield word, list(counts)


def echo(hint, value):
    """What comes of emitting `value` as a key and as a value of the type `hint`."""

    @mrhost.mapper
    def emit(_: str) -> Iterator[tuple[hint, hint]]:
        yield value, value

    return testing.run([""], emit).pairs


def test_a_mapper_alone_keeps_its_order():
    assert testing.run(["b a"], split).pairs == [("b", 1), ("a", 1)]


def test_a_combiner_folds_before_the_reducer():
    assert testing.run(["b a b"], split, listed).pairs == [("a", [1]), ("b", [1, 1])]
    assert testing.run(["b a b"], split, add, listed).pairs == [("a", [1]), ("b", [2])]


def test_long_keys_and_many_batches():
    words = [f"{number:0200}" for number in range(1000)]
    assert testing.run([" ".join(words)] * 2, split, add).pairs == [(word, 2) for word in words]


def test_a_combiner_takes_values_of_uneven_length():
    @mrhost.mapper
    def numbers(number: int) -> Iterator[tuple[bool, int]]:
        yield number % 2 == 1, number**3

    expected = [(odd, sum(number**3 for number in range(odd, 500, 2))) for odd in (False, True)]
    assert testing.run(range(500), numbers, add).pairs == expected


def test_groups_run_on_across_batches_and_equal_keys_stay_apart():
    batches = iter([b"\x02k\x02a", b"\x01", b"\x00\x02k", b"\x02c\x00", b""])
    groups = [(key, list(values)) for key, values in _batches.groups(lambda: next(batches))]
    assert groups == [(b"k", [b"a", b""]), (b"k", [b"c"])]


def test_parameters():
    assert testing.run(["a bb"], split, parameters={"least": 2}).pairs == [("bb", 1)]
    with pytest.raises(ValueError, match="no parameter `lest`"):
        testing.run([], split, parameters={"lest": 2})


def test_a_class_has_set_up_state_and_finish():
    @mrhost.mapper
    class Tally:
        def __init__(self, upper: bool) -> None:
            self.upper, self.counts = upper, Counter()
            self.ignored = set(mrhost.side_file("ignored").read().split())

        def map(self, line: str) -> Iterator[tuple[str, int]]:
            mrhost.count("lines")
            mrhost.log(f"{mrhost.input_file()}:{mrhost.offset()}")
            self.counts.update(word for word in line.split() if word not in self.ignored)
            yield from ()

        def finish(self):
            return [(word.upper() if self.upper else word, count) for word, count in self.counts.items()]

    settings = {"parameters": {"upper": True}, "input_file": "in"}
    outcome = testing.run(["a b", "a"], Tally, side_files={"ignored": "x " * 99_999 + "b"}, **settings)
    assert outcome == testing.Outcome([("A", 2)], {}, {"lines": 2}, ["in:0", "in:1"])
    with pytest.raises(FileNotFoundError, match="--file ignored=PATH"):
        testing.run([], Tally, **settings)
    with pytest.raises(ValueError, match="`upper` must be set"):
        testing.run([], Tally)


def test_a_join_with_secondary_sort_and_named_outputs():
    @dataclass
    class Key:
        number: mrhost.Descending[int]
        is_member: mrhost.Secondary[bool]

    @mrhost.mapper(input="members")
    def members(row: tuple[int, str]) -> Iterator[tuple[Key, str]]:
        yield Key(row[0], True), row[1]

    @mrhost.mapper(input="teams")
    def teams(row: tuple[str, int]) -> Iterator[tuple[Key, str]]:
        yield Key(row[1], False), row[0]

    @mrhost.reducer
    def join(key: Key, names: Iterator[str]) -> Iterator[tuple[str, str]]:
        if key.is_member:
            mrhost.emit_to("alone", "", next(names))
        else:
            team = next(names)
            yield from ((team, name) for name in names)

    inputs = {"members": [(1, "al"), (2, "bo"), (3, "cy"), (3, "di")], "teams": [("red", 1), ("blue", 2)]}
    outcome = testing.run(inputs, members, teams, join)
    assert outcome.pairs == [("blue", "bo"), ("red", "al")]
    assert outcome.named == {"alone": [("", "cy")]}


def test_a_reducer_that_combines_must_keep_the_key():
    @mrhost.reducer(combines=True)
    def total(word: str, counts: Iterator[int], *, suffix: str = "") -> Iterator[tuple[str, int]]:
        mrhost.count("calls")
        yield word + suffix, sum(counts)

    assert testing.run(["a a"], split, total) == testing.Outcome([("a", 2)], counters={"calls": 2})
    with pytest.raises(ValueError, match="cannot change the key"):
        testing.run(["a"], split, total, parameters={"suffix": "!"})


class Colour(Enum):
    RED = "r"
    BLUE = "b"


class Point(NamedTuple):
    x: int
    y: Annotated[int, mrhost.Column("Y axis")] = 0


@pytest.mark.parametrize(
    ("hint", "given", "expected"),
    [
        (Colour, Colour.BLUE, Colour.BLUE),
        (Point, Point(1), Point(1, 0)),
        (tuple[str, ...], ("a", "b"), ("a", "b")),
        (int | str | None, "a", "a"),
        (dict[str, int], {"b": 1, "a": 2}, {"a": 2, "b": 1}),
        (float, 3, 3.0),
        (int, 1000.0, 1000),
        (Annotated[Decimal, mrhost.Scale(2)], 3, Decimal("3.00")),
    ],
)
def test_python_types(hint, given, expected):
    assert repr(echo(hint, given)) == repr([(expected, expected)])


@pytest.mark.parametrize(
    ("hint", "value", "message"),
    [
        (str, 1, "cannot emit (1, 1): in the key, expected str, not int"),
        (int, 1.5, "expected int, not float"),
        (int, 2**63, "out of the range of i64"),
        (mrhost.U8, -1, "out of the range of u8"),
        (bytes, 3, "expected bytes, not int"),
        (list[str], "abc", "expected list, not str"),
        (tuple[int, int], (1,), "expected a tuple of 2, not of 1"),
        (Annotated[Decimal, mrhost.Scale(1)], Decimal("0.25"), "more than 1 digits after the point"),
    ],
)
def test_a_wrong_value_is_blamed_on_its_yield(hint, value, message):
    with pytest.raises(TypeError, match=re.escape(message)) as raised:
        echo(hint, value)
    assert raised.traceback[-1].name == "emit"


@dataclass
class Backwards:
    time: mrhost.Secondary[int]
    client: str


@dataclass
class Tree:
    children: "list[Tree]"


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (set[int], "the mapper `emit`: set[int] cannot be an input, key or value"),
        (list, "list cannot be an input, key or value"),
        (Decimal, "Annotated[Decimal, mrhost.Scale(2)]"),
        (mrhost.Descending[int], "Descending goes around the whole type of a field"),
        (Backwards, "Backwards.time: secondary fields come last"),
        (Tree, "Tree contains itself"),
        (list[int] | list[str], "cannot be told apart"),
    ],
)
def test_a_wrong_hint_is_explained(hint, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        echo(hint, None)


def test_misuse_of_roles_is_explained():
    @mrhost.mapper
    def bare(line):
        yield line, 1

    @mrhost.reducer
    def floats(word: str, counts: Iterator[float]) -> Iterator[tuple[str, float]]:
        yield word, sum(counts)

    with pytest.raises(TypeError, match=r"type hints of the form \(line: str\)"):
        testing.run([], bare)
    with pytest.raises(TypeError, match="`split` and `bare` are both the mapper"):
        testing.run([], split, bare)
    with pytest.raises(TypeError, match="has text and f64, but the mapper emits text and i64"):
        testing.run([], split, floats)
    with pytest.raises(RuntimeError, match="no task is running"):
        mrhost.count("early")
