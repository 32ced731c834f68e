"""Takes an object of the job's own class apart, and puts it together again.

A record of an input is made by its class, as any object is. What a role has emitted was made already, so it
is restored field by field: running `__init__` or `__post_init__` a second time could change it.
"""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from types import MemberDescriptorType
from typing import Any

Split = Callable[[Any], Any]
Join = Callable[..., Any]


def expect_exactly(item: object, kind: type) -> None:
    if type(item) is not kind:
        found, name = type(item).__name__, kind.__name__
        if isinstance(item, kind):
            raise TypeError(f"a {found} would arrive as a {name}; write the hint {name} | {found}")
        raise TypeError(f"expected {name}, not {found}")


def check_attributes(item: object, fields: Sequence[str]) -> None:
    """Fails if the object holds anything that would be left behind."""
    kind = type(item)
    for name in getattr(item, "__dict__", ()):
        is_derived = name == "__orig_class__" or isinstance(getattr(kind, name, None), cached_property)
        if name not in fields and not is_derived:
            raise _left_behind(kind, name)


def _left_behind(kind: type, name: str) -> TypeError:
    return TypeError(
        f"{kind.__name__}.{name} is no field, so it would be lost; "
        f"in a dataclass, declare it as `{name}: T = field(init=False)`"
    )


def fields_of(names: list[str]) -> Split:
    # Of fewer than two names, `attrgetter` makes no tuple.
    return attrgetter(*names) if len(names) > 1 else lambda item: [getattr(item, name) for name in names]


def splitter(kind: type, names: list[str]) -> Split:
    """Gives the fields of an emitted object."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, MemberDescriptorType) and name not in names:
                raise _left_behind(kind, name)
    get, known = fields_of(names), frozenset(names)
    has_attributes = bool(kind.__dictoffset__)

    def split(item: Any) -> Any:
        if type(item) is not kind:
            expect_exactly(item, kind)
        if has_attributes and not known.issuperset(item.__dict__):
            check_attributes(item, names)
        return get(item)

    return split


def maker(kind: type, names: list[str]) -> Join:
    """Calls the class with its fields."""
    if _arguments(kind) == names:
        return kind
    return lambda *parts: kind(**dict(zip(names, parts, strict=True)))


def checking_maker(kind: type, names: list[str]) -> Join:
    """Calls the class with fields from another plugin, which may or may not have called it already."""
    make, get = maker(kind, names), fields_of(names)
    if _only_stores(kind, names):
        return make
    has_others = dataclasses.is_dataclass(kind) and len(dataclasses.fields(kind)) > len(names)

    def join(*parts: Any) -> Any:
        item = make(*parts)
        if has_others or list(get(item)) != list(parts):
            raise TypeError(
                f"{kind.__name__} sets fields as it is made, which the stage before may have done already; "
                "take a plain dataclass, or make the stages one @mrhost.pipeline"
            )
        return item

    return join


def restorer(kind: type, names: list[str]) -> Join:
    """Gives an object its fields, and runs none of its class's code."""
    if _only_stores(kind, names):
        return kind
    if issubclass(kind, tuple):
        return lambda *parts: tuple.__new__(kind, parts)

    def restore(*parts: Any) -> Any:
        item: Any = object.__new__(kind)
        for name, part in zip(names, parts, strict=True):
            object.__setattr__(item, name, part)
        return item

    return restore


def _arguments(kind: type) -> list[str]:
    arguments = inspect.signature(kind).parameters.values()
    return [argument.name for argument in arguments if argument.kind == argument.POSITIONAL_OR_KEYWORD]


def _only_stores(kind: Any, names: list[str]) -> bool:
    """Whether calling the class just stores its arguments, which is the quickest way to restore it."""
    if _arguments(kind) != names or type(kind).__call__ is not type.__call__:
        return False
    if issubclass(kind, tuple):
        return "_fields" in vars(kind)
    return (
        # `dataclass` compiles the methods that it writes from a string.
        getattr(getattr(kind.__init__, "__code__", None), "co_filename", None) == "<string>"
        and len(dataclasses.fields(kind)) == len(names)
        and not hasattr(kind, "__post_init__")
        and kind.__new__ is object.__new__
        and (kind.__setattr__ is object.__setattr__ or kind.__dataclass_params__.frozen)
    )
