"""Gathers emitted pairs into batches."""

import reprlib
from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import Any, NoReturn

from ._batches import SIZE
from ._codec import Codec, varint
from ._host import Host, send

Pairs = Iterable[Any] | None
"""What one call of a mapper or reducer gives."""

# These unpack like a pair where they have two items, as the text "US" has.
_NO_PAIRS = (str, bytes, dict, set, frozenset)


class Output:
    def __init__(self, host: Host, key: Codec, value: Codec) -> None:
        self.host, self.key, self.value = host, key, value
        self.encode_key, self.encode_value = key.key_encoder(), value.value_encoder()
        self.batch = bytearray()
        self.name = ""
        self.named_batch = bytearray()

    def write(self, results: Iterable[Pairs]) -> None:
        """Emits all that each call of a role yields or returns. Most of the SDK's time goes here."""
        encode_key, encode_value, batch = self.encode_key, self.encode_value, self.batch
        for pairs in results:
            for pair in pairs or ():
                try:
                    if type(pair) is not tuple and isinstance(pair, _NO_PAIRS):
                        raise TypeError
                    key, value = pair
                    key = encode_key(key)
                    value = encode_value(value)
                except MemoryError:
                    raise
                except Exception as error:
                    self.refuse(pair, pairs, error)
                key_length, value_length = len(key), len(value)
                if key_length < 0x80 and value_length < 0x80:
                    batch.append(key_length)
                    batch.append(value_length)
                else:
                    batch += varint(key_length) + varint(value_length)
                batch += key
                batch += value
                if len(batch) >= SIZE:
                    send(self.host, "", batch)

    def write_named(self, name: str, key: object, value: object) -> None:
        if not name:
            raise ValueError("the name of a named output is empty")
        key, value = self.encode_key(key), self.encode_value(value)
        if name != self.name or len(self.named_batch) >= SIZE:
            send(self.host, self.name, self.named_batch)
            self.name = name
        self.named_batch += varint(len(key)) + varint(len(value)) + key + value

    def flush(self) -> None:
        send(self.host, "", self.batch)
        send(self.host, self.name, self.named_batch)

    def refuse(self, pair: object, source: object, cause: Exception) -> NoReturn:
        error = TypeError(f"cannot emit {reprlib.repr(pair)}: {self._fault(pair) or cause}")
        error.__suppress_context__ = True
        if isinstance(source, Generator):
            # Raised at the `yield`, the error has the author's line in its traceback.
            with suppress(StopIteration):
                source.throw(error)
        raise error

    def _fault(self, pair: object) -> str | None:
        if not isinstance(pair, tuple) or len(pair) != 2:
            return "a role yields pairs, as in `yield key, value`"
        for part, encode, item in ("key", self.key.key, pair[0]), ("value", self.value.value, pair[1]):
            try:
                encode(item)
            except Exception as error:
                return f"in the {part}, {error}"
        return None
