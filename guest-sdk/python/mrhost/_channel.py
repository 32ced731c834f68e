"""The socket between a worker process and its host, and the contract's imports over it."""

import importlib
import io
import os
import socket
import struct
from threading import RLock
from typing import Any, NamedTuple, NoReturn, TextIO

# A verb, a number, and the lengths of the name and the data that follow.
_HEADER = struct.Struct("<20sqII")
_BUFFER_SIZE = 256 * 1024


class Message(NamedTuple):
    verb: str
    number: int
    name: bytes
    data: bytes


class Channel:
    def __init__(self, descriptor: int) -> None:
        connection = socket.socket(fileno=descriptor)
        self.reader = connection.makefile("rb")
        self.writer = connection.makefile("wb", _BUFFER_SIZE)
        # A job's own threads may print.
        self.lock = RLock()

    def send(self, verb: str, number: int = 0, name: str = "", data: bytes | bytearray = b"") -> None:
        encoded = name.encode()
        with self.lock:
            self.writer.write(_HEADER.pack(verb.encode(), number, len(encoded), len(data)) + encoded + data)

    def flush(self) -> None:
        with self.lock:
            self.writer.flush()

    def receive(self) -> Message:
        header = self.reader.read(_HEADER.size)
        if not header:
            os._exit(0)
        verb, number, name_length, data_length = _HEADER.unpack(header)
        name = self.reader.read(name_length)
        return Message(verb.rstrip(b"\0").decode(), number, name, self.reader.read(data_length))

    def ask(self, verb: str, number: int = 0, name: str = "", data: bytes = b"") -> bytes | None:
        with self.lock:
            self.send(verb, number, name, data)
            self.flush()
            answer = self.receive()
        return answer.data if answer.verb == "some" else None


class ChannelHost:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.properties: dict[str, str | None] = {}

    def forget_properties(self) -> None:
        self.properties.clear()

    def read(self) -> bytes:
        return self.channel.ask("read") or b""

    def read_arrow(self) -> Any:
        ipc = importlib.import_module("pyarrow.ipc")
        stream = self.read()
        return ipc.open_stream(stream).read_next_batch() if stream else None

    def emit(self, output: str, batch: bytes | bytearray) -> None:
        self._tell("emit", name=output, data=batch)

    def folded(self, pairs: int) -> None:
        self._tell("folded", pairs)

    def reject(self, index: int, message: str) -> None:
        self._tell("reject", index, data=message.encode())

    def fail(self, message: str) -> NoReturn:
        self.channel.ask("fail", data=message.encode())
        os._exit(1)

    def parameter(self, name: str) -> str | None:
        return _text(self.channel.ask("parameter", name=name))

    def property(self, name: str) -> str | None:
        if name not in self.properties:
            self.properties[name] = _text(self.channel.ask("property", name=name))
        return self.properties[name]

    def read_file(self, name: str, offset: int, length: int) -> bytes | None:
        return self.channel.ask("read-file", offset, name, length.to_bytes(4, "little"))

    def count(self, name: str, amount: int) -> None:
        self.channel.send("count", amount, name)

    def log(self, message: str) -> None:
        self._tell("print", data=f"{message}\n".encode())

    def log_stream(self) -> TextIO:
        return io.TextIOWrapper(_Log(self.channel), "utf-8", "backslashreplace", write_through=True)

    def _tell(self, verb: str, number: int = 0, name: str = "", data: bytes | bytearray = b"") -> None:
        """Sends at once, since the host takes these as signs of progress."""
        self.channel.send(verb, number, name, data)
        self.channel.flush()


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode()


class _Log(io.RawIOBase):
    name = "<log>"

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        self.channel.send("print", data=bytes(data))
        self.channel.flush()
        return len(data)


class Terminal:
    """The host's standard input and error, for the debugger."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def readline(self) -> str:
        return (self.channel.ask("prompt") or b"").decode(errors="replace")

    def write(self, text: str) -> None:
        self.channel.send("show", data=text.encode(errors="backslashreplace"))

    def flush(self) -> None:
        self.channel.flush()
