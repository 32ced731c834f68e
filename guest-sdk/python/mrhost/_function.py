"""A function of a table's step, and what its signature says of the columns that it takes and gives."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from ._codec import Codec
from ._compounds import Field, Product
from ._types import codec_of, record_codec, unwrap

Kind = Literal["column", "filter", "map", "flat_map", "batches", "groups", "accumulator"]


@dataclasses.dataclass(eq=False)
class Function:
    kind: Kind
    target: Callable[..., Any]
    returns: Any = None
    """What the user has stated in place of a hint."""

    def __post_init__(self) -> None:
        if not callable(self.target):
            raise TypeError(f"expected a function, not {type(self.target).__name__}")
        if self.kind == "accumulator" and not all(hasattr(self.target, name) for name in ("add", "result")):
            raise TypeError("an aggregate is SQL text, or a class with the methods `add` and `result`")

    @property
    def name(self) -> str:
        name = getattr(self.target, "__name__", type(self.target).__name__)
        return f"lambda {', '.join(self.arguments())}" if name == "<lambda>" else name

    def describe(self, number: int) -> dict[str, Any]:
        try:
            takes, key, gives = self.takes(), self.key(), self.gives()
            takes_columns = self.kind in ("column", "filter", "accumulator") and not self.takes_all()
        except (TypeError, NameError) as error:
            raise TypeError(f"`{self.name}`: {error}") from None
        return {
            "number": number,
            "name": self.name,
            "columns": self.arguments() if takes_columns else None,
            "takes": takes and takes.json,
            "key": key and key.json,
            "gives": gives,
            "batches": "arrow" if self.kind == "batches" else "columns",
        }

    def arguments(self) -> list[str]:
        """Those with a default are no columns, as in `lambda x, limit=limit: x < limit`."""
        return [each.name for each in self._parameters() if _is_required(each)]

    def takes_all(self) -> bool:
        return any(each.kind == each.VAR_KEYWORD for each in self._parameters())

    def takes(self) -> Product | None:
        """The type of its rows, if it declares one."""
        hints = [self._hints().get(name) for name in self.arguments()]
        if self.kind in ("column", "filter", "accumulator"):
            if self.takes_all() or not hints or not all(map(_is_stated, hints)):
                return None
            codecs = (record_codec(hint, []) for hint in hints)
            return _struct(list(map(Field, self.arguments(), codecs)))
        if self.kind == "batches" or not hints:
            return None
        hint = _item_of(hints[-1]) if self.kind == "groups" else hints[0]
        codec = record_codec(hint, []) if _is_row(hint) and not is_typeddict(hint) else None
        return codec if isinstance(codec, Product) else None

    def key(self) -> Codec | None:
        hint = self._hints().get(self.arguments()[0]) if self.kind == "groups" and self.arguments() else None
        return record_codec(hint, []) if _is_stated(hint) else None

    def gives(self) -> object:
        """The description of its results, if it declares them."""
        if self.kind == "filter":
            return "bool"
        hint = self.returns or self._hints("result").get("return")
        if self.kind in ("column", "accumulator"):
            return codec_of(hint).json if _is_stated(hint) else None
        if self.returns is None:
            hint = _without_none(_item_of(hint) if self.kind in ("flat_map", "groups") else hint)
        if is_typeddict(hint):
            hint = get_type_hints(hint, include_extras=True)
        if isinstance(hint, Mapping):
            fields = [Field(name, codec_of(_without_none(each) | None)) for name, each in hint.items()]
            return _struct(fields).json
        if self.returns is not None and not _is_row(hint):
            raise TypeError('`returns` is a dataclass, or a dict such as {"word": str}')
        return codec_of(hint).json if _is_row(hint) else None

    def _method(self, of_accumulator: str) -> Any:
        if self.kind == "accumulator":
            return getattr(self.target, of_accumulator)
        return self.target.__call__ if inspect.isclass(self.target) else self.target

    def _parameters(self) -> list[inspect.Parameter]:
        try:
            parameters = list(inspect.signature(self._method("add")).parameters.values())
        except ValueError:
            raise TypeError("its arguments have no names; call it from a lambda") from None
        return parameters[inspect.isclass(self.target) :]

    def _hints(self, of_accumulator: str = "add") -> dict[str, Any]:
        method = self._method(of_accumulator)
        # A callable object has no hints of its own.
        with suppress(TypeError):
            return get_type_hints(method, include_extras=True)
        return {}


def _is_required(parameter: inspect.Parameter) -> bool:
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_variadic


def _struct(fields: list[Field]) -> Product:
    described = {"struct": {"name": "Row", "fields": [field.json() for field in fields]}}
    return Product(described, fields, tuple, lambda *parts: parts)


def _is_stated(hint: Any) -> bool:
    """Whether a hint says enough. `dict` and `list[Any]` do not."""
    bare, _ = unwrap(hint)
    is_vague = hint is None or bare in (Any, object, dict, list, tuple) or is_typeddict(bare)
    return not is_vague and all(_is_stated(part) for part in get_args(bare) if part is not ...)


def _is_row(hint: Any) -> bool:
    bare, _ = unwrap(hint)
    return isinstance(bare, type) and (dataclasses.is_dataclass(bare) or hasattr(bare, "_fields"))


def _without_none(hint: Any) -> Any:
    present = [part for part in get_args(hint) if part is not NoneType]
    return present[0] if get_origin(hint) in (Union, UnionType) and len(present) == 1 else hint


def _item_of(hint: Any) -> Any:
    hint = _without_none(hint)
    origin = get_origin(hint)
    is_many = isinstance(origin, type) and issubclass(origin, Iterable) and not issubclass(origin, Mapping)
    return get_args(hint)[0] if is_many else hint
