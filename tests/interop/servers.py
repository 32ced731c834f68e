"""Starts servers on loopback, and stops them with all that they started."""

import contextlib
import http.server
import os
import signal
import socket
import ssl
import subprocess
import threading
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
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "AZURE_", "GOOGLE_", "HADOOP_", "HF_"))
        and not name.lower().endswith("_proxy")
    }
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    return kept | files | {"AWS_EC2_METADATA_DISABLED": "true"}


@contextlib.contextmanager
def answering(
    handler: type[http.server.BaseHTTPRequestHandler], tls: ssl.SSLContext | None = None
) -> Iterator[int]:
    """Yields the port of a web server in this process."""

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"", headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_file(self, content: bytes, headers: Mapping[str, str] | None = None) -> None:
        sent = {"ETag": '"1"', "Last-Modified": "Wed, 31 Jan 2024 13:05:00 GMT", **(headers or {})}
        if asked := self.headers.get("Range"):
            first, last = map(int, asked.removeprefix("bytes=").split("-"))
            sent["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
            self.answer(206, content[first : last + 1], sent)
        else:
            self.answer(200, content, sent)

    def log_message(self, format: str, *arguments: object) -> None:
        pass
