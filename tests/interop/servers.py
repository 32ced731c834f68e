"""Starts servers on loopback, and stops them with all that they started."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def wait_for(find: Callable[[], T | None], pause: float = 0.005) -> T:
    """Returns what `find` finds. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + 180
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


@contextlib.contextmanager
def serving(
    command: list[object], log: Path, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    words = [str(word) for word in command]
    with (
        log.open("wb") as out,
        subprocess.Popen(
            words, cwd=log.parent, env=environment, stdout=out, stderr=out, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def local_environment() -> dict[str, str]:
    """This process's, less all that could point a client at another machine."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
    }
