"""The decorators that give a function or a class its role.

Each returns what it was given, so that a test can still call it. A class gets a new instance for each task:
`__init__` sets it up, and `finish`, if it has one, runs at the end. The keyword-only arguments of a function,
or the arguments of `__init__`, are the parameters that `-D NAME=VALUE` sets.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, TypeVar, Unpack, overload

from ._role import Role

T = TypeVar("T", bound=Callable[..., Any])


class _MapperOptions(TypedDict, total=False):
    input: str
    reducers: int | None
    input_format: str | None
    output_format: str | None
    generates: str | None
    reusable: bool
    whole_files: bool
    lines_per_task: int | None
    record_start: str | None
    record_delimiter: str | None


class _ReducerOptions(TypedDict, total=False):
    reducers: int | None
    stateless: bool
    combines: bool
    output_format: str | None


def _decorate(kind: str, target: object, options: Mapping[str, object], known: Iterable[str]) -> Any:
    if unknown := options.keys() - known:
        raise TypeError(f"@{kind} has no option `{min(unknown)}`; it has {', '.join(known)}")

    def decorate(target: object) -> Any:
        return Role(kind, target, dict(options)).mark()

    return decorate if target is None else decorate(target)


@overload
def mapper(target: T, /) -> T: ...
@overload
def mapper(**options: Unpack[_MapperOptions]) -> Callable[[T], T]: ...
def mapper(target: object = None, /, **options: Unpack[_MapperOptions]) -> Any:
    """Marks `(record) -> Iterator[tuple[K, V]]`, or a class with such a method `map`.

    An exception makes the record a bad one. `input` is the NAME of `--input NAME=PATH`, if there are several.
    `reducers`, `input_format` and `output_format` are defaults for `-r`, `--format` and `--output-format`,
    and `record_start` and `record_delimiter` for the flags of those names.
    `generates` names an integer parameter; the records are then the `U64` numbers below its value.
    `whole_files` gives each file to one instance, in order, and `lines_per_task` gives so many lines to each.
    `reusable` promises that nothing is carried from record to record, so one instance can map many files.
    """
    return _decorate("mapper", target, options, _MapperOptions.__annotations__)


def combiner(target: T, /) -> T:
    """Marks `(total: V, value: V) -> V`, or a class with such a method `combine`.

    The host may combine any stretch of a key's values, in order, any number of times or never.
    """
    Role("combiner", target, {}).mark()
    return target


@overload
def partitioner(target: T, /) -> T: ...
@overload
def partitioner(*, reducers: int | None = None) -> Callable[[T], T]: ...
def partitioner(target: object = None, /, *, reducers: int | None = None) -> Any:
    """Marks `(key, value, reducers: int) -> int`, or a class with such a method `partition`."""
    return _decorate("partitioner", target, {"reducers": reducers}, ["reducers"])


@overload
def reducer(target: T, /) -> T: ...
@overload
def reducer(**options: Unpack[_ReducerOptions]) -> Callable[[T], T]: ...
def reducer(target: object = None, /, **options: Unpack[_ReducerOptions]) -> Any:
    """Marks `(key, values: Iterator[V]) -> Iterator[tuple[K2, V2]]`, or a class with such a method `reduce`.

    `stateless` promises that one key's output depends on no other key, and that set-up and finish emit and
    count nothing, so that cores can share a partition. `combines` makes it the job's combiner too.
    """
    return _decorate("reducer", target, options, _ReducerOptions.__annotations__)
