"""A process that runs a job for `--unsandboxed`, one instance after another.

The host starts it with a socket as standard input, and a pipe to the job's log as standard output and error.
`host/guests/src/python/worker` is the other side.
"""

import contextvars
import functools
import gc
import importlib
import os
import sys
from array import array
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from ._channel import Channel, ChannelHost, Terminal
from ._instance import Instance
from ._job import load_script


def main(folders: list[str]) -> None:
    """Serves the host. `folders` are those that the job imports from, the script's first."""
    channel = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.breakpointhook = lambda *_, **__: _debug(channel)
    sys.dont_write_bytecode = True
    sys.path[:0] = map(os.path.abspath, folders)
    _freeze_modules(channel)
    bare_memory = _resident_bytes()
    while True:
        # What a job sets, such as the precision of decimals, ends with its instance.
        contextvars.Context().run(_serve_instance, channel, bare_memory)
        _forget_modules(Path(folders[0]))


def _freeze_modules(channel: Channel) -> None:
    """Has imports run the sources that the host sends, whatever their files and bytecode hold by then."""
    sources = {}
    while (message := channel.receive()).verb == "module":
        sources[os.path.normpath(os.fsdecode(message.name))] = message.data
    from_file = SourceFileLoader.get_code

    @functools.cache
    def compiled(path: str) -> CodeType:
        return compile(sources[path], path, "exec", dont_inherit=True)

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = os.path.normpath(self.path)
        return compiled(path) if path in sources else from_file(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _serve_instance(channel: Channel, bare_memory: int) -> None:
    # An instance is not charged for the memory that earlier ones left behind.
    inherited = _resident_bytes() - bare_memory
    host = ChannelHost(channel)
    sys.stdout = sys.stderr = host.log_stream()
    instance = Instance(host, lambda: load_script(host))
    while (call := channel.receive()).verb != "end":
        arguments: list[Any] = []
        match call.verb:
            case "describe":
                arguments = [call.name.decode()]
            case "fold":
                arguments = [array("I", call.name), call.data]
            case "partition":
                arguments = [call.data]
        host.forget_properties()
        answer = instance.call(call.verb, *arguments) or ""
        channel.send("return", max(0, _resident_bytes() - inherited), data=answer.encode())
        channel.flush()


def _forget_modules(folder: Path) -> None:
    """The job's own modules start afresh in each instance, as in the sandbox. Packages stay loaded."""
    for name, module in list(sys.modules.items()):
        path = str(getattr(module, "__dict__", {}).get("__file__"))
        top = name.partition(".")[0]
        is_own = top == "__job__" or path.startswith((f"{folder / top}.", f"{folder / top}{os.sep}"))
        if is_own and top != "mrhost" and path.endswith(".py"):
            del sys.modules[name]
    importlib.invalidate_caches()
    gc.collect()


def _debug(channel: Channel) -> None:
    import pdb

    terminal: Any = Terminal(channel)
    # The caller of `breakpoint` is two frames up, past the hook.
    pdb.Pdb(stdin=terminal, stdout=terminal, nosigint=True, skip=["mrhost.*"]).set_trace(sys._getframe(2))
