"""Has Spark schedule mrhost's tasks and shuffle their blocks. No record is opened here.

mrhost starts this through spark-submit with a folder that holds a socket and the files to ship. It sends
commands and gets answers, each a line of JSON; `messages.rs` defines them. Clusters keep old Pythons, so
this runs on 3.8.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Dict, Tuple

from pyspark import RDD, AccumulatorParam, SparkConf, SparkContext, SparkFiles

Json = Dict[str, Any]
Frame = Tuple[int, bytes]

# A frame's partition and length. A `struct.Struct` could not be sent to the executors.
FRAME = "<II"
OUTCOME = 0xFFFFFFFF
# Frames the reason for a failed attempt, so that it can be found again in Spark's stack trace.
MARK = "[mrhost]"

TOKEN_FILE = "AWS_WEB_IDENTITY_TOKEN_FILE"
KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# The variables that start so say who is asking.
IDENTITY = (*KEYS, TOKEN_FILE, "AWS_ROLE_", "AWS_CONTAINER_")


def store_settings() -> dict[str, str]:
    """The driver's, for machines that lack its files and its container. A token stands for its path."""
    prefixes = tuple(os.environ["MRHOST_STORE_PREFIXES"].split())
    settings = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(prefixes) and not name.startswith(("AWS_CONTAINER_", "AWS_PROFILE"))
    }
    if TOKEN_FILE in settings:
        with contextlib.suppress(OSError):
            settings[TOKEN_FILE] = Path(settings.pop(TOKEN_FILE)).read_text()
    return settings


@contextlib.contextmanager
def task_environment(settings: dict[str, str]) -> Iterator[dict[str, str]]:
    """The executor's variables, over the driver's settings. An executor with an identity keeps that whole."""
    if any(name.startswith((KEYS[0], TOKEN_FILE, "AWS_CONTAINER_CREDENTIALS_")) for name in os.environ):
        settings = {name: value for name, value in settings.items() if not name.startswith(IDENTITY)}
    if TOKEN_FILE not in settings:
        yield {**settings, **os.environ}
        return
    with tempfile.NamedTemporaryFile("w", dir=SparkFiles.getRootDirectory()) as token:
        token.write(settings[TOKEN_FILE])
        token.flush()
        yield {**settings, **os.environ, TOKEN_FILE: str(Path(token.name).resolve())}


def attempt(order: Json, settings: dict[str, str], blocks: Iterable[bytes] = ()) -> Iterator[Frame]:
    """Runs one task on an executor, and yields its frames. The last is its outcome."""
    program = Path(SparkFiles.get("mrhost"))
    if not os.access(program, os.X_OK):
        program.chmod(0o755)
    with contextlib.ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile())
        process = subprocess.Popen(
            [program, "task"],
            cwd=program.parent,
            env=stack.enter_context(task_environment(settings)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        assert process.stdin
        assert process.stdout
        feed(process.stdin, order, blocks)
        while len(header := process.stdout.read(8)) == 8:
            partition, length = struct.unpack(FRAME, header)
            yield partition, process.stdout.read(length)
        if process.wait() != 0:
            errors.seek(0)
            why = errors.read(4096).decode(errors="replace").strip().replace("error: ", "", 1)
            raise RuntimeError(MARK + (why or f"a task ended with status {process.returncode}") + MARK)


def feed(pipe: IO[bytes], order: Json, blocks: Iterable[bytes]) -> None:
    # A task that has failed stops reading, and then says why.
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(json.dumps(order).encode() + b"\n")
        for block in blocks:
            pipe.write(struct.pack(FRAME, 0, len(block)))
            pipe.write(block)
        pipe.write(struct.pack(FRAME, 0, 0))


class First(AccumulatorParam[bytes]):
    """Keeps the first outcome that is an error."""

    def zero(self, value: bytes) -> bytes:
        return b""

    def addInPlace(self, value1: bytes, value2: bytes) -> bytes:
        return value1 or value2


class Driver:
    def __init__(self, context: SparkContext) -> None:
        self.context = context
        # A task that a plugin or its input made fail still succeeds for Spark, which would else retry it.
        self.failure = context.accumulator(b"", First())
        self.shuffled: RDD[Frame] = context.emptyRDD()
        self.reducers = 0

    def runner(self, job: Json) -> Callable[[Json, Iterable[bytes]], Iterator[Frame]]:
        """What executors call. It must not refer to the driver, which cannot be sent to them."""
        settings = store_settings()
        failure = self.failure

        def run(what: Json, blocks: Iterable[bytes]) -> Iterator[Frame]:
            for partition, payload in attempt({"job": job, "what": what}, settings, blocks):
                if partition == OUTCOME and not payload.startswith(b'{"error":null'):
                    failure.add(payload)
                yield partition, payload

        return run

    def outcomes(self, command: Json) -> list[bytes]:
        """Runs a command. Spark's results hold exactly one attempt of each task."""
        run, kind = self.runner(command["job"]), command["command"]
        if kind == "reduce":
            reduced = self.shuffled.mapPartitionsWithIndex(
                lambda partition, frames: run({"reduce": partition}, (block for _, block in frames))
            )
            return self.collect(reduced, range(self.reducers))
        tasks = command["tasks"]
        mapped = self.context.parallelize(tasks, max(len(tasks), 1)).flatMap(
            lambda task: run({kind: task}, ())
        )
        reducers = self.reducers = command.get("reducers", 0)
        if reducers == 0:
            return self.collect(mapped, range(mapped.getNumPartitions()))
        # The outcomes travel as one more partition, and the reducers later read the same shuffle.
        self.shuffled = mapped.partitionBy(reducers + 1, lambda partition: min(partition, reducers))
        return self.collect(self.shuffled, [reducers])

    def collect(self, frames: RDD[Frame], partitions: Iterable[int]) -> list[bytes]:
        return self.context.runJob(frames, lambda part: [payload for _, payload in part], list(partitions))

    def answer(self, command: Json, reply: IO[bytes]) -> None:
        """Runs a command, and gives it up at the first task that reports an error."""
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(0.1):
                if self.failure.value:
                    self.context.cancelAllJobs()

        threading.Thread(target=watch, daemon=True).start()
        try:
            outcomes = self.outcomes(command)
            last = json.dumps("done")
        except Exception as error:
            outcomes = []
            last = json.dumps({"failed": reason(error)})
        finally:
            finished.set()
        # A map task that is run again for a lost block has no outcome among the reducers'. If it failed, they
        # have read too little, and only the accumulator tells.
        if self.failure.value:
            outcomes = [self.failure.value]
        reply.writelines(b'{"outcome":%s}\n' % outcome for outcome in outcomes)
        reply.write(last.encode() + b"\n")
        reply.flush()


def reason(error: Exception) -> str:
    """The cause of a failed Spark job, without its stack traces."""
    text = str(error)
    if f"RuntimeError: {MARK}" in text:
        return text.split(f"RuntimeError: {MARK}")[1].split(MARK)[0]
    return " ".join([line for line in text.splitlines() if line and not line[0].isspace()][:4])


def main(folder: Path) -> None:
    configuration = SparkConf().setIfMissing("spark.ui.showConsoleProgress", "false")
    if configuration.get("spark.app.name", "driver.py") == "driver.py":
        configuration.setAppName("mrhost")
    with SparkContext(conf=configuration) as context, socket.socket(socket.AF_UNIX) as connection:
        for file in (folder / "ship").iterdir():
            context.addFile(str(file))
        connection.connect(str(folder / "socket"))
        commands: queue.Queue[bytes] = queue.Queue()

        def listen() -> None:
            # The socket closes when mrhost is done, cancelled or killed.
            with contextlib.suppress(OSError):
                for line in connection.makefile("rb"):
                    commands.put(line)
            with contextlib.suppress(Exception):
                context.cancelAllJobs()
            commands.put(b"")

        threading.Thread(target=listen, daemon=True).start()
        driver = Driver(context)
        with contextlib.suppress(BrokenPipeError), connection.makefile("wb") as reply:
            for line in iter(commands.get, b""):
                driver.answer(json.loads(line), reply)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
