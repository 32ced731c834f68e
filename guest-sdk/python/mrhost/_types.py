"""Finds the type of the contract that a hint stands for."""

import dataclasses
from decimal import Decimal
from enum import Enum, Flag
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from . import _objects as objects
from ._codec import Codec, expect
from ._compounds import Field, List, Map, Option, Product, Variants, tuple_of
from ._hints import Column, Order, Rest, Scale, Width
from ._scalars import SCALARS, UNIT, Converted, Float, Integer, String, decimal


@dataclasses.dataclass(frozen=True)
class Scope:
    """Where a hint stands."""

    outer: tuple[type, ...] = ()
    """The classes that it lies inside."""
    emitted: set[type] | None = None
    """In a mapper's record, the classes that the stage before emits. The others are made, not restored."""
    is_chained: bool = False
    """Whether that record comes from another plugin, or from an earlier round of `--repeat`."""
    classes: set[type] = dataclasses.field(default_factory=set)
    """Gathers the job's own classes as they are met."""

    def restores(self, kind: type) -> bool:
        return self.emitted is None or kind in self.emitted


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


def record_codec(hint: Any, emitted: list[Any], is_chained: bool = False) -> Codec:
    """The type of a mapper's record. `emitted` has the hints of the pairs that it reads, if known."""
    before = Scope()
    for each in emitted:
        codec_of(each, before)
    return codec_of(hint, Scope(emitted=before.classes, is_chained=is_chained))


def codec_of(hint: Any, scope: Scope | None = None) -> Codec:
    scope = scope or Scope()
    hint, notes = unwrap(hint)
    if hint is Rest:
        raise TypeError("Rest is the type of a field of a dataclass, and stands nowhere else")
    for note in notes:
        if isinstance(note, Order):
            raise TypeError(f"{note.value} goes around the whole type of a field of a dataclass")
    return _codec(hint, notes, scope)


def _codec(hint: Any, notes: list[Any], scope: Scope) -> Codec:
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
        inner = codec_of(present[0], scope) if len(present) == 1 else _union(present, scope)
        return Option(inner) if NoneType in arguments else inner
    if (origin is list and arguments) or (origin is tuple and arguments[1:] == (...,)):
        return List(codec_of(arguments[0], scope), origin)
    if origin is tuple and arguments:
        return tuple_of([codec_of(part, scope) for part in arguments])
    if origin is dict and arguments:
        return Map(codec_of(arguments[0], scope), codec_of(arguments[1], scope))
    if isinstance(hint, type) and (codec := _class(hint, scope)):
        return codec
    raise TypeError(
        f"{hint.__name__ if isinstance(hint, type) else hint} cannot be an input, key or value of a job; "
        "use str, int, float, bool, bytes, None, date, datetime, an Enum or a dataclass, "
        "or list[T], dict[K, V], tuple[A, B] or a union of these"
    )


def _class(kind: type, scope: Scope) -> Codec | None:
    if kind in SCALARS:
        return SCALARS[kind]
    if kind is Decimal:
        raise TypeError("a Decimal needs its digits after the point: Annotated[Decimal, mrhost.Scale(2)]")
    if kind in scope.outer:
        raise TypeError(f"{kind.__name__} contains itself, which a record cannot")
    if issubclass(kind, Enum):
        return None if issubclass(kind, Flag) else _enumeration(kind)
    scope.classes.add(kind)
    if dataclasses.is_dataclass(kind):
        return _struct(kind, _dataclass_defaults(kind, scope), scope)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        defaults = getattr(kind, "_field_defaults", {})
        return _struct(kind, {name: defaults.get(name, dataclasses.MISSING) for name in kind._fields}, scope)
    bases = [base for base in (str, bytes, int, float) if issubclass(kind, base)]
    return _named_scalar(kind, bases[0], scope) if bases else None


def _named_scalar(kind: Any, base: Any, scope: Scope) -> Codec:
    """A subclass of a scalar, which is how a union tells two texts or two numbers apart."""
    codec = SCALARS[base]
    is_only_a_name = kind.__new__ is base.__new__ and kind.__init__ is base.__init__

    def lower(item: Any) -> Any:
        if not (is_only_a_name and type(item) is base):
            objects.expect_exactly(item, kind)
            objects.check_attributes(item, ())
        return item

    lift = partial(base.__new__, kind) if scope.restores(kind) else kind
    if isinstance(codec, String):
        encode, decode = codec.encode, codec.decode
        return String(str(codec.json), lambda item: encode(lower(item)), lambda data: lift(decode(data)))
    return Converted(codec.json, codec, lower, lift)


def _dataclass_defaults(kind: Any, scope: Scope) -> dict[str, Any]:
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(kind)
        if field.init or scope.restores(kind)
    }


def _struct(kind: type, defaults: dict[str, Any], scope: Scope) -> Codec:
    hints, names = get_type_hints(kind, include_extras=True), list(defaults)
    inside = dataclasses.replace(scope, outer=(*scope.outer, kind))
    fields: list[Field] = []
    for name, default in defaults.items():
        try:
            field = _field(name, hints.get(name), default, inside)
            if (fields[-1].secondary and not field.secondary) if fields else field.secondary:
                raise TypeError("secondary fields come last, after the fields that group")
        except TypeError as error:
            raise TypeError(f"{kind.__name__}.{name}: {error}") from None
        fields.append(field)

    json = {"struct": {"name": kind.__name__, "fields": [field.json() for field in fields]}}
    if scope.restores(kind):
        return Product(json, fields, objects.splitter(kind, names), objects.restorer(kind, names))
    maker = objects.checking_maker if scope.is_chained else objects.maker
    return Product(json, fields, objects.fields_of(names), maker(kind, names))


def _field(name: str, hint: Any, default: Any, scope: Scope) -> Field:
    hint, notes = unwrap(hint)
    codec = _codec(hint, notes, scope)
    # A class that was pickled has a MISSING of its own.
    is_required = isinstance(default, type(dataclasses.MISSING))
    return Field(
        next((note.name for note in notes if isinstance(note, Column)), name),
        codec,
        descending=Order.DESCENDING in notes,
        secondary=Order.SECONDARY in notes,
        default=None if is_required else codec.value(default),
    )


def _enumeration(kind: type[Enum]) -> Codec:
    members = list(kind)
    indexes = {member: index for index, member in enumerate(members)}

    def split(item: Any) -> tuple[int, None]:
        expect(item, kind, kind.__name__)
        return indexes[item], None

    variants = [Field(member.name, UNIT) for member in members]
    return Variants(kind.__name__, variants, split, lambda index, _: members[index])


def _union(members: list[Any], scope: Scope) -> Codec:
    kinds = [get_origin(hint) or hint for hint, _ in map(unwrap, members)]
    variants = [_variant(kind, codec_of(hint, scope)) for kind, hint in zip(kinds, members, strict=True)]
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
    if not isinstance(codec, Product) or codec.fields:
        return Field(kind.__name__, codec)

    def lower(item: Any) -> None:
        codec.split(item)

    return Field(kind.__name__, Converted("unit", UNIT, lower, lambda _: codec.join()))
