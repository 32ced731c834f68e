"""The types that are made of others."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import call
from typing import Any

from ._codec import Codec, Read, expect, invert, read_varint, varint


class Option(Codec):
    def __init__(self, inner: Codec) -> None:
        self.json, self.inner = {"option": inner.json}, inner

    def value(self, item: Any) -> bytes:
        return b"\0" if item is None else b"\1" + self.inner.value(item)

    def key(self, item: Any) -> bytes:
        return b"\0" if item is None else b"\1" + self.inner.key(item)

    def read_value(self, data: bytes, at: int) -> Read:
        return self.inner.read_value(data, at + 1) if data[at] else (None, at + 1)

    def read_key(self, data: bytes, at: int) -> Read:
        return self.inner.read_key(data, at + 1) if data[at] else (None, at + 1)

    def shape(self) -> object:
        return "option", self.inner.shape()


class List(Codec):
    def __init__(self, inner: Codec, collect: Callable[[list[Any]], Any]) -> None:
        self.json, self.inner, self.collect = {"list": inner.json}, inner, collect

    def items(self, item: Any) -> Sequence[Any]:
        expect(item, (list, tuple), "list")
        items: Sequence[Any] = item
        return items

    def value(self, item: Any) -> bytes:
        items = self.items(item)
        return varint(len(items)) + b"".join(map(self.inner.value, items))

    def key(self, item: Any) -> bytes:
        return b"".join([b"\1" + self.inner.key(each) for each in self.items(item)]) + b"\0"

    def read_value(self, data: bytes, at: int) -> Read:
        length, at = read_varint(data, at)
        items = []
        for _ in range(length):
            item, at = self.inner.read_value(data, at)
            items.append(item)
        return self.collect(items), at

    def read_key(self, data: bytes, at: int) -> Read:
        items = []
        while data[at]:
            item, at = self.inner.read_key(data, at + 1)
            items.append(item)
        return self.collect(items), at + 1

    def shape(self) -> object:
        return "list", self.inner.shape()


class Map(List):
    def __init__(self, keys: Codec, values: Codec) -> None:
        super().__init__(tuple_of([keys, values]), dict)
        self.json, self.keys = {"map": [keys.json, values.json]}, keys

    def items(self, item: Any) -> Sequence[Any]:
        expect(item, dict, "dict")
        if isinstance(item, OrderedDict):
            raise TypeError("an OrderedDict would arrive in the order of its keys; emit a list of its items")
        return sorted(item.items(), key=lambda entry: self.keys.key(entry[0]))

    def shape(self) -> object:
        return "map", self.inner.shape()


@dataclass(frozen=True)
class Field:
    """A field of a struct or tuple, or a variant of an enum."""

    name: str
    codec: Codec
    descending: bool = False
    secondary: bool = False
    default: bytes | None = None

    def json(self) -> object:
        more = {
            "descending": self.descending,
            "secondary": self.secondary,
            "default": None if self.default is None else list(self.default),
        }
        stated = {name: member for name, member in more.items() if member not in (None, False)}
        return {"name": self.name, "type": self.codec.json, **stated}

    def key(self, item: Any) -> bytes:
        return invert(self.codec.key(item)) if self.descending else self.codec.key(item)

    def read_key(self, data: bytes, at: int) -> Read:
        return self.codec.read_key(invert(data) if self.descending else data, at)


class Product(Codec):
    """A struct or tuple: `split` takes one apart, and `join` makes one of its parts."""

    def __init__(
        self,
        json: object,
        fields: list[Field],
        split: Callable[[Any], Iterable[Any]],
        join: Callable[..., Any],
    ) -> None:
        self.json, self.fields, self.split, self.join = json, fields, split, join
        self.value_writers = [field.codec.value for field in fields]
        self.value_readers = [field.codec.read_value for field in fields]
        self.key_writers = [(field if field.descending else field.codec).key for field in fields]
        self.key_readers = [(field if field.descending else field.codec).read_key for field in fields]

    def value(self, item: Any) -> bytes:
        return b"".join(map(call, self.value_writers, self.split(item)))

    def key(self, item: Any) -> bytes:
        return b"".join(map(call, self.key_writers, self.split(item)))

    def read_value(self, data: bytes, at: int) -> Read:
        parts = []
        for read in self.value_readers:
            part, at = read(data, at)
            parts.append(part)
        return self.join(*parts), at

    def read_key(self, data: bytes, at: int) -> Read:
        parts = []
        for read in self.key_readers:
            part, at = read(data, at)
            parts.append(part)
        return self.join(*parts), at

    def group_length(self, key: bytes) -> int:
        at = 0
        for field in self.fields:
            if not field.secondary:
                _, at = field.read_key(key, at)
        return at

    def shape(self) -> object:
        return "tuple", [(field.codec.shape(), field.descending, field.secondary) for field in self.fields]

    def leaves(self) -> list[object]:
        return [leaf for field in self.fields for leaf in field.codec.leaves()]


def tuple_of(parts: list[Codec]) -> Product:
    def split(item: Any) -> Any:
        expect(item, tuple, "tuple")
        if len(item) != len(parts):
            raise TypeError(f"expected a tuple of {len(parts)}, not of {len(item)}")
        return item

    json = {"tuple": [part.json for part in parts]}
    return Product(json, [Field("", part) for part in parts], split, lambda *items: items)


class Variants(Codec):
    """An enum: `split` gives an object's variant and what it carries, and `join` is the reverse."""

    def __init__(
        self,
        name: str,
        variants: list[Field],
        split: Callable[[Any], tuple[int, Any]],
        join: Callable[[int, Any], Any],
    ) -> None:
        self.json = {"enum": {"name": name, "variants": [variant.json() for variant in variants]}}
        self.codecs, self.split, self.join = [variant.codec for variant in variants], split, join

    def value(self, item: Any) -> bytes:
        index, carried = self.split(item)
        return varint(index) + self.codecs[index].value(carried)

    def key(self, item: Any) -> bytes:
        index, carried = self.split(item)
        return index.to_bytes(4) + self.codecs[index].key(carried)

    def read_value(self, data: bytes, at: int) -> Read:
        index, at = read_varint(data, at)
        carried, at = self.codecs[index].read_value(data, at)
        return self.join(index, carried), at

    def read_key(self, data: bytes, at: int) -> Read:
        index = int.from_bytes(data[at : at + 4])
        carried, at = self.codecs[index].read_key(data, at + 4)
        return self.join(index, carried), at

    def shape(self) -> object:
        return "enum", [codec.shape() for codec in self.codecs]
