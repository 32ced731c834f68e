"""What every type of the contract can do: write and read itself as a value and as a key."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

Encode = Callable[[Any], bytes]
Decode = Callable[[bytes], Any]
Read = tuple[Any, int]
"""A decoded object, and the position after it."""

BYTE = [bytes([number]) for number in range(256)]
_INVERSE = bytes(reversed(range(256)))


def invert(data: bytes) -> bytes:
    return data.translate(_INVERSE)


def varint(number: int) -> bytes:
    if number < 0x80:
        return BYTE[number]
    if number < 0x4000:
        return (number << 8 & 0x7F00 | number >> 7 | 0x8000).to_bytes(2)
    data = bytearray()
    while number >= 0x80:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    data.append(number)
    return bytes(data)


class Table(dict[Any, Any]):
    """A function with its commonest answers worked out, so that they cost no call into Python code."""

    def __init__(self, function: Callable[[Any], Any], common: list[Any]) -> None:
        super().__init__((argument, function(argument)) for argument in common)
        self.function = function

    def __missing__(self, argument: Any) -> Any:
        return self.function(argument)


SMALL_VARINTS = Table(varint, list(range(256)))


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    if (number := data[at]) < 0x80:
        return number, at + 1
    number = shift = 0
    while (byte := data[at]) >= 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return number | byte << shift, at + 1


def expect(item: object, kind: type | tuple[type, ...], name: str) -> None:
    if not isinstance(item, kind):
        raise TypeError(f"expected {name}, not {type(item).__name__}")


class Codec(ABC):
    """A type. The abstract methods serve it as a part of a record, and the others as the whole of one."""

    json: object

    @abstractmethod
    def value(self, item: Any) -> bytes: ...

    @abstractmethod
    def key(self, item: Any) -> bytes: ...

    @abstractmethod
    def read_value(self, data: bytes, at: int) -> Read: ...

    @abstractmethod
    def read_key(self, data: bytes, at: int) -> Read: ...

    def value_encoder(self) -> Encode:
        return self.value

    def key_encoder(self) -> Encode:
        return self.key

    def value_decoder(self) -> Decode:
        return _whole(self.read_value)

    def key_decoder(self) -> Decode:
        return _whole(self.read_key)

    def group_length(self, key: bytes) -> int:
        """How much of an encoded key precedes its secondary fields."""
        return len(key)

    def shape(self) -> object:
        """What two roles must agree on."""
        return self.json

    def leaves(self) -> list[object]:
        """The shapes of its columns, on which a mapper must agree with the stage that it reads."""
        return [self.shape()]


def _whole(read: Callable[[bytes, int], Read]) -> Decode:
    def decode(data: bytes) -> Any:
        item, end = read(data, 0)
        if end != len(data):
            raise ValueError("the bytes of a record do not fit its type")
        return item

    return decode


def show(codecs: list[Codec]) -> str:
    """Some types, for a message."""
    return " and ".join(_show(codec.json) for codec in codecs)


def _show(json: object) -> str:
    match json:
        case {"struct": {"name": name, "fields": list(fields)}}:
            return f"{name}({', '.join(_show(field['type']) for field in fields)})"
        case {"enum": {"name": str(name)}}:
            return name
        case dict():
            ((kind, inside),) = json.items()
            return f"{kind}[{', '.join(map(_show, inside if isinstance(inside, list) else [inside]))}]"
    return str(json)
