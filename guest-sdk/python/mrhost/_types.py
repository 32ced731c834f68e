"""Finds the type of the contract that a hint stands for."""

import dataclasses
import inspect
from collections.abc import Callable
from decimal import Decimal
from enum import Enum, Flag
from operator import attrgetter
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from ._codec import Codec, expect
from ._compounds import Field, List, Map, Option, Product, Variants, tuple_of
from ._hints import Column, Order, Rest, Scale, Width
from ._scalars import SCALARS, UNIT, Converted, Float, Integer, decimal, subclass

Outer = tuple[type, ...]
"""The classes that a hint lies inside."""


def unwrap(hint: Any) -> tuple[Any, list[Any]]:
    """A hint without its aliases and annotations, and those annotations."""
    notes: list[Any] = []
    while True:
        if get_origin(hint) is Annotated:
            hint, *more = get_args(hint)
            notes += more
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        else:
            return NoneType if hint is None else hint, notes


def codec_of(hint: Any, outer: Outer = ()) -> Codec:
    hint, notes = unwrap(hint)
    if hint is Rest:
        raise TypeError("Rest is the type of a field of a dataclass, and stands nowhere else")
    for note in notes:
        if isinstance(note, Order):
            raise TypeError(f"{note.value} goes around the whole type of a field of a dataclass")
    return _codec(hint, notes, outer)


def _codec(hint: Any, notes: list[Any], outer: Outer) -> Codec:
    for note in notes:
        if isinstance(note, Width):
            return Float(note.name) if hint is float else Integer(note.name)
        if isinstance(note, Scale):
            if hint is not Decimal:
                raise TypeError("Scale goes with a Decimal alone: Annotated[Decimal, Scale(2)]")
            return decimal(note.digits)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        present = [member for member in arguments if member is not NoneType]
        inner = codec_of(present[0], outer) if len(present) == 1 else _union(present, outer)
        return Option(inner) if NoneType in arguments else inner
    if (origin is list and arguments) or (origin is tuple and arguments[1:] == (...,)):
        return List(codec_of(arguments[0], outer), origin)
    if origin is tuple and arguments:
        return tuple_of([codec_of(part, outer) for part in arguments])
    if origin is dict and arguments:
        return Map(codec_of(arguments[0], outer), codec_of(arguments[1], outer))
    if isinstance(hint, type) and (codec := _class(hint, outer)):
        return codec
    raise TypeError(
        f"{hint.__name__ if isinstance(hint, type) else hint} cannot be an input, key or value of a job; "
        "use str, int, float, bool, bytes, None, date, datetime, an Enum or a dataclass, "
        "or list[T], dict[K, V], tuple[A, B] or a union of these"
    )


def _class(kind: type, outer: Outer) -> Codec | None:
    if kind in SCALARS:
        return SCALARS[kind]
    if kind is Decimal:
        raise TypeError("a Decimal needs its digits after the point: Annotated[Decimal, mrhost.Scale(2)]")
    if kind in outer:
        raise TypeError(f"{kind.__name__} contains itself, which a record cannot")
    if issubclass(kind, Enum):
        return None if issubclass(kind, Flag) else _enumeration(kind)
    if dataclasses.is_dataclass(kind):
        return _struct(kind, _dataclass_defaults(kind), outer)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        defaults = vars(kind).get("_field_defaults", {})
        return _struct(kind, {name: defaults.get(name, dataclasses.MISSING) for name in kind._fields}, outer)
    return next((subclass(kind, base) for base in (str, bytes, int, float) if issubclass(kind, base)), None)


def _dataclass_defaults(kind: Any) -> dict[str, Any]:
    return {
        field.name: field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        for field in dataclasses.fields(kind)
        if field.init
    }


def _struct(kind: type, defaults: dict[str, Any], outer: Outer) -> Codec:
    hints, names = get_type_hints(kind, include_extras=True), list(defaults)
    fields: list[Field] = []
    for name, default in defaults.items():
        try:
            field = _field(name, hints.get(name), default, (*outer, kind))
            if (fields[-1].secondary and not field.secondary) if fields else field.secondary:
                raise TypeError("secondary fields come last, after the fields that group")
        except TypeError as error:
            raise TypeError(f"{kind.__name__}.{name}: {error}") from None
        fields.append(field)

    json = {"struct": {"name": kind.__name__, "fields": [field.json() for field in fields]}}
    return Product(json, fields, _splitter(kind, names), _joiner(kind, names))


def _splitter(kind: type, names: list[str]) -> Callable[[Any], Any]:
    # Of fewer than two names, `attrgetter` makes no tuple.
    get = attrgetter(*names) if len(names) > 1 else lambda item: [getattr(item, name) for name in names]

    def split(item: Any) -> Any:
        if type(item) is not kind:
            expect(item, kind, kind.__name__)
        return get(item)

    return split


def _joiner(kind: type, names: list[str]) -> Callable[..., Any]:
    arguments = inspect.signature(kind).parameters.values()
    if [argument.name for argument in arguments if argument.kind == argument.POSITIONAL_OR_KEYWORD] == names:
        return kind
    return lambda *parts: kind(**dict(zip(names, parts, strict=True)))


def _field(name: str, hint: Any, default: Any, outer: Outer) -> Field:
    hint, notes = unwrap(hint)
    codec = _codec(hint, notes, outer)
    return Field(
        next((note.name for note in notes if isinstance(note, Column)), name),
        codec,
        descending=Order.DESCENDING in notes,
        secondary=Order.SECONDARY in notes,
        default=None if default is dataclasses.MISSING else codec.value(default),
    )


def _enumeration(kind: type[Enum]) -> Codec:
    members = list(kind)
    indexes = {member: index for index, member in enumerate(members)}

    def split(item: Any) -> tuple[int, None]:
        expect(item, kind, kind.__name__)
        return indexes[item], None

    variants = [Field(member.name, UNIT) for member in members]
    return Variants(kind.__name__, variants, split, lambda index, _: members[index])


def _union(members: list[Any], outer: Outer) -> Codec:
    kinds = [get_origin(hint) or hint for hint, _ in map(unwrap, members)]
    variants = [_variant(kind, codec_of(hint, outer)) for kind, hint in zip(kinds, members, strict=True)]
    name = " | ".join(variant.name for variant in variants)
    indexes = {kind: index for index, kind in enumerate(kinds)}
    if len(indexes) < len(kinds):
        raise TypeError(f"the members of {name} cannot be told apart; make each a dataclass")

    def split(item: Any) -> tuple[int, Any]:
        for kind in type(item).__mro__:
            if kind in indexes:
                return indexes[kind], item
        raise TypeError(f"expected {name}, not {type(item).__name__}")

    return Variants(name, variants, split, lambda _, carried: carried)


def _variant(kind: type, codec: Codec) -> Field:
    if isinstance(codec, Product) and not codec.fields:
        codec = Converted("unit", UNIT, lambda _: None, lambda _: kind())
    return Field(kind.__name__, codec)
