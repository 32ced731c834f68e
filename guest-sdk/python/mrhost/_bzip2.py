"""Stands for CPython's module `_bz2`, which the sandbox's Python lacks. The host does the work."""

import importlib

_PIECE = 1 << 16
_host = importlib.import_module("wit_world.imports.bzip2")


class _Coder:
    def __init__(self, level: int) -> None:
        self._number = _host.open(level)
        self._has_ended = False

    def __del__(self) -> None:
        if hasattr(self, "_number"):
            _host.close(self._number)

    def _step(self, data: memoryview, is_last: bool = False) -> tuple[memoryview, bytes]:
        """Gives what is left of `data`, and the output."""
        # It goes as text, since componentize-py never frees bytes that it sends.
        answer = _host.step(self._number, str(data[:_PIECE], "latin-1"), is_last)
        if answer is None:
            raise OSError("Invalid data stream")
        taken, output, self._has_ended = answer
        return data[taken:], output


class BZ2Compressor(_Coder):
    def __init__(self, compresslevel: int = 9, /) -> None:
        if not 1 <= compresslevel <= 9:
            raise ValueError("compresslevel must be between 1 and 9")
        super().__init__(compresslevel)

    def compress(self, data: bytes, /) -> bytes:
        if self._has_ended:
            raise ValueError("Compressor has been flushed")
        rest, output = memoryview(data).cast("B"), bytearray()
        while rest:
            rest, piece = self._step(rest)
            output += piece
        return bytes(output)

    def flush(self) -> bytes:
        if self._has_ended:
            raise ValueError("Repeated call to flush()")
        output = bytearray()
        while not self._has_ended:
            output += self._step(memoryview(b""), is_last=True)[1]
        return bytes(output)


class BZ2Decompressor(_Coder):
    def __init__(self) -> None:
        super().__init__(0)
        self._input, self._output = memoryview(b""), bytearray()
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int = -1) -> bytes:
        if self.eof:
            raise EOFError("End of stream already reached")
        if data:
            self._input = memoryview(bytes(self._input) + bytes(data))
        is_starved = False
        while not self._has_ended and not is_starved and not 0 <= max_length < len(self._output):
            self._input, piece = self._step(self._input)
            self._output += piece
            is_starved = not piece and not self._input
        given = bytes(self._output if max_length < 0 else self._output[:max_length])
        del self._output[: len(given)]
        self.eof = self._has_ended and not self._output
        self.needs_input = is_starved and not self._has_ended
        if self.eof:
            self.unused_data = bytes(self._input)
        return given
