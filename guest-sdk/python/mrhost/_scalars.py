"""The types without parts."""

import struct
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ._codec import BYTE, Codec, Decode, Encode, Read, Table, expect, invert, read_varint, varint
from ._hints import Rest


class Unit(Codec):
    json = "unit"

    def value(self, item: Any) -> bytes:
        expect(item, type(None), "None")
        return b""

    def read_value(self, data: bytes, at: int) -> Read:
        return None, at

    def leaves(self) -> list[object]:
        return []

    key = value
    read_key = read_value


class Integer(Codec):
    def __init__(self, name: str) -> None:
        self.json = name
        self.size = int(name[1:]) // 8
        self.least = -(1 << 8 * self.size - 1) if name[0] == "i" else 0
        self.limit = self.least + (1 << 8 * self.size)

    def checked(self, item: Any) -> int:
        """The number that a reader of the item's encoding would get."""
        if type(item) is int and self.least <= item < self.limit:
            return item
        # A table cannot tell 1.0 from 1, so no whole float is refused.
        if isinstance(item, float | Decimal) and item == int(item):
            item = int(item)
        # The integers of numpy are no subclass of int.
        if not hasattr(item, "__index__"):
            expect(item, int, "int")
        if not self.least <= item < self.limit:
            raise OverflowError(f"{item} is out of the range of {self.json}")
        return int(item)

    def value(self, item: Any) -> bytes:
        if type(item) is not int or not self.least <= item < self.limit:
            item = self.checked(item)
        if self.size == 1:
            return BYTE[int(item) & 0xFF]
        if self.least:
            item = item << 1 if item >= 0 else ~(item << 1)
        return varint(item)

    def key(self, item: Any) -> bytes:
        if type(item) is not int or not self.least <= item < self.limit:
            item = self.checked(item)
        return int.to_bytes(item - self.least, self.size)

    def read_value(self, data: bytes, at: int) -> Read:
        if self.size == 1:
            return (data[at] - self.least & 0xFF) + self.least, at + 1
        number, at = read_varint(data, at)
        return (number >> 1 ^ -(number & 1) if self.least else number), at

    def read_key(self, data: bytes, at: int) -> Read:
        end = at + self.size
        return int.from_bytes(data[at:end]) + self.least, end

    def value_encoder(self) -> Encode:
        return Table(self.value, list(range(128))).__getitem__

    def value_decoder(self) -> Decode:
        return Table(super().value_decoder(), BYTE[:128]).__getitem__


class Float(Codec):
    def __init__(self, name: str) -> None:
        self.json = name
        self.layout = struct.Struct("<f" if name == "f32" else "<d")
        self.quiet_nan = bytes.fromhex("7fc00000" if name == "f32" else "7ff8000000000000")

    def checked(self, item: Any) -> Any:
        """The number that a reader of the item's encoding would get."""
        if type(item) is float and self.json == "f64":
            return item
        return self.layout.unpack(self.value(item))[0]

    def value(self, item: Any) -> bytes:
        data = self.layout.pack(item)
        # F32 asks for rounding. A NaN equals nothing.
        if type(item) is not float and self.json == "f64" and item == item:
            exact = int(item) if hasattr(item, "__index__") else item
            if float(exact) != exact:
                raise ValueError(f"a float cannot hold {item!r} exactly; round it with float()")
        return data

    def key(self, item: Any) -> bytes:
        data = self.value(item)[::-1] if item == item else self.quiet_nan
        return invert(data) if data[0] & 0x80 else BYTE[data[0] ^ 0x80] + data[1:]

    def read_value(self, data: bytes, at: int) -> Read:
        return self.layout.unpack_from(data, at)[0], at + self.layout.size

    def read_key(self, data: bytes, at: int) -> Read:
        end = at + self.layout.size
        data = BYTE[data[at] ^ 0x80] + data[at + 1 : end] if data[at] & 0x80 else invert(data[at:end])
        return self.layout.unpack(data[::-1])[0], end


def _bytes(item: Any) -> bytes:
    expect(item, (bytes, bytearray, memoryview), "bytes")
    return bytes(item)


def _text(item: Any) -> bytes:
    if type(item) is not str:
        expect(item, str, "str")
    return str.encode(item)


class String(Codec):
    """Text or bytes, which are bare when they are a whole record."""

    def __init__(self, name: str, encode: Encode, decode: Decode) -> None:
        self.json, self.encode, self.decode = name, encode, decode

    def value(self, item: Any) -> bytes:
        data = self.encode(item)
        return BYTE[length] + data if (length := len(data)) < 0x80 else varint(length) + data

    def key(self, item: Any) -> bytes:
        return self.encode(item).replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + b"\0"

    def read_value(self, data: bytes, at: int) -> Read:
        length = data[at]
        if length < 0x80:
            at += 1
        else:
            length, at = read_varint(data, at)
        return self.decode(data[at : at + length]), at + length

    def read_key(self, data: bytes, at: int) -> Read:
        end = data.index(0, at)
        return self.decode(data[at:end].replace(b"\1\1", b"\0").replace(b"\1\2", b"\1")), end + 1

    def value_encoder(self) -> Encode:
        # The built-in method is several times faster, though its error is less clear.
        return str.encode if self.encode is _text else self.encode

    def value_decoder(self) -> Decode:
        return self.decode

    key_encoder = value_encoder
    key_decoder = value_decoder


class Converted(Codec):
    """A type that travels as another."""

    def __init__(
        self, json: object, inner: Codec, lower: Callable[[Any], Any], lift: Callable[[Any], Any]
    ) -> None:
        self.json, self.inner, self.lower, self.lift = json, inner, lower, lift

    def value(self, item: Any) -> bytes:
        return self.inner.value(self.lower(item))

    def key(self, item: Any) -> bytes:
        return self.inner.key(self.lower(item))

    def read_value(self, data: bytes, at: int) -> Read:
        item, at = self.inner.read_value(data, at)
        return self.lift(item), at

    def read_key(self, data: bytes, at: int) -> Read:
        item, at = self.inner.read_key(data, at)
        return self.lift(item), at


DECIMAL_DIGITS = 78
"""The precision of a job's arithmetic, which holds the product of any two decimals of the contract."""


def decimal(scale: int) -> Codec:
    if not 0 <= scale <= 38:
        raise TypeError("a Decimal has from 0 to 38 digits after the point")

    # Neither direction does decimal arithmetic, which rounds to the precision of the context.
    def units(item: Any) -> int:
        expect(item, (Decimal, int), "Decimal")
        numerator, denominator = item.as_integer_ratio()
        whole, rest = divmod(numerator * 10**scale, denominator)
        if rest:
            raise ValueError(f"{item} has more than {scale} digits after the point; round it first")
        return int(whole)

    return Converted({"decimal": scale}, Integer("i128"), units, lambda whole: Decimal(f"{whole}e-{scale}"))


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def _flag(item: Any) -> int:
    expect(item, bool, "bool")
    return int(item)


def _days(item: Any) -> int:
    expect(item, date, "date")
    if isinstance(item, datetime):
        raise TypeError("a datetime would arrive as a date, without its time; emit its date()")
    return date.toordinal(item) - _EPOCH.toordinal()


def _microseconds(item: Any) -> int:
    expect(item, datetime, "datetime")
    offset = item.utcoffset()
    if offset is None:
        raise ValueError(
            "a datetime with no zone would arrive in UTC; if that is right, .replace(tzinfo=UTC)"
        )
    if offset:
        raise ValueError("a datetime of another zone would arrive in UTC; convert it with .astimezone(UTC)")
    whole, rest = divmod(item - _EPOCH, _MICROSECOND)
    if rest:
        raise ValueError("a datetime holds microseconds, and this has nanoseconds; round it first")
    return int(whole)


UNIT = Unit()
SCALARS: dict[type, Codec] = {
    type(None): UNIT,
    bool: Converted("bool", Integer("u8"), _flag, bool),
    int: Integer("i64"),
    float: Float("f64"),
    str: String("text", _text, bytes.decode),
    bytes: String("bytes", _bytes, bytes),
    Rest: String("rest", _bytes, Rest),
    date: Converted("date", Integer("i32"), _days, lambda days: _EPOCH.date() + timedelta(days)),
    datetime: Converted(
        "timestamp", Integer("i64"), _microseconds, lambda time: _EPOCH + time * _MICROSECOND
    ),
}
