"""The host's imports, which a component gets from bindings, a worker from a socket, a test from memory."""

import importlib
import io
from typing import Any, NoReturn, Protocol

from ._batches import SIZE


class Host(Protocol):
    def read(self) -> bytes: ...
    def read_arrow(self) -> Any: ...
    def emit(self, output: str, batch: bytes | bytearray) -> None: ...
    def folded(self, pairs: int) -> None: ...
    def reject(self, index: int, message: str) -> None: ...
    def fail(self, message: str) -> NoReturn: ...
    def parameter(self, name: str) -> str | None: ...
    def property(self, name: str) -> str | None: ...
    def read_file(self, name: str, offset: int, length: int) -> bytes | None: ...
    def count(self, name: str, amount: int) -> None: ...
    def log(self, message: str) -> None: ...


class ComponentHost:
    """The host, as the bindings of componentize-py offer it."""

    def __init__(self) -> None:
        self.bindings = importlib.import_module("wit_world.imports.host")

    def read_arrow(self) -> Any:
        raise ImportError("a mapper of batches needs pyarrow")

    def emit(self, output: str, batch: bytes | bytearray) -> None:
        # It goes as text, since componentize-py never frees bytes that it sends.
        self.bindings.emit_latin1(output, batch.decode("latin-1"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.bindings, name)


class SideFile(io.RawIOBase):
    def __init__(self, host: Host, name: str) -> None:
        self.host, self.name, self.offset = host, name, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.host.read_file(self.name, self.offset, min(len(buffer), SIZE)) or b""
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)


def send(host: Host, output: str, batch: bytearray) -> None:
    """Hands over a batch and empties it."""
    if batch:
        host.emit(output, batch)
        batch.clear()
