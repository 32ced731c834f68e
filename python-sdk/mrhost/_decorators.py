"""The decorators that give a function or a class its role.

Each returns what it was given, so that a test can still call it. A class gets a new instance for each task:
`__init__` sets it up, and `finish`, if it has one, runs at the end. The keyword-only arguments of a function,
or the arguments of `__init__`, are the parameters that `-D NAME=VALUE` sets.
"""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from ._role import Role

T = TypeVar("T", bound=Callable[..., Any])


def _decorate(kind: str, target: object, **options: object) -> Any:
    def decorate(target: object) -> Any:
        return Role(kind, target, options).target

    return decorate if target is None else decorate(target)


@overload
def mapper(target: T, /) -> T: ...
@overload
def mapper(
    *,
    input: str = "",
    reducers: int | None = None,
    input_format: str | None = None,
    output_format: str | None = None,
    generates: str | None = None,
) -> Callable[[T], T]: ...
def mapper(
    target: object = None,
    /,
    *,
    input: str = "",
    reducers: int | None = None,
    input_format: str | None = None,
    output_format: str | None = None,
    generates: str | None = None,
) -> Any:
    """Marks `(record) -> Iterator[tuple[K, V]]`, or a class with such a method `map`.

    An exception makes the record a bad one. `input` is the NAME of `--input NAME=PATH`, if there are several.
    `reducers`, `input_format` and `output_format` are defaults for `-r`, `--format` and `--output-format`.
    `generates` names an integer parameter; the records are then the `U64` numbers below its value.
    """
    formats = {"input_format": input_format, "output_format": output_format}
    return _decorate("mapper", target, input=input, reducers=reducers, generates=generates, **formats)


def combiner(target: T, /) -> T:
    """Marks `(total: V, value: V) -> V`, or a class with such a method `combine`.

    The host may combine any stretch of a key's values, in order, any number of times or never.
    """
    Role("combiner", target, {})
    return target


@overload
def partitioner(target: T, /) -> T: ...
@overload
def partitioner(*, reducers: int | None = None) -> Callable[[T], T]: ...
def partitioner(target: object = None, /, *, reducers: int | None = None) -> Any:
    """Marks `(key, value, reducers: int) -> int`, or a class with such a method `partition`."""
    return _decorate("partitioner", target, reducers=reducers)


@overload
def reducer(target: T, /) -> T: ...
@overload
def reducer(
    *,
    reducers: int | None = None,
    stateless: bool = False,
    combines: bool = False,
    output_format: str | None = None,
) -> Callable[[T], T]: ...
def reducer(
    target: object = None,
    /,
    *,
    reducers: int | None = None,
    stateless: bool = False,
    combines: bool = False,
    output_format: str | None = None,
) -> Any:
    """Marks `(key, values: Iterator[V]) -> Iterator[tuple[K2, V2]]`, or a class with such a method `reduce`.

    `stateless` promises that one key's output depends on no other key, and that set-up and finish emit and
    count nothing, so that cores can share a partition. `combines` makes it the job's combiner too.
    """
    promises = {"stateless": stateless, "combines": combines}
    return _decorate("reducer", target, reducers=reducers, output_format=output_format, **promises)
