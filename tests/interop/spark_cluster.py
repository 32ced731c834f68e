"""A standalone Spark cluster of two workers, each with one core and a loopback address of its own."""

import contextlib
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.programs import SPARK_ENVIRONMENT
from servers import free_ports, local_environment, serving, wait_for

SETTINGS = ["spark.ui.enabled=false", "spark.executor.memory=512m", "spark.driver.host=127.0.0.1"]


@dataclass
class Cluster:
    master: str
    workers: list[subprocess.Popen[bytes]]

    def flags(self, *settings: str) -> list[str]:
        return ["--spark", self.master, *(f"--spark-conf={setting}" for setting in (*SETTINGS, *settings))]

    def tasks(self) -> list[psutil.Process]:
        """The `mrhost task` processes that are running now."""
        found = []
        for worker in self.workers:
            for process in psutil.Process(worker.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    found += [process] if process.cmdline()[1:] == ["task"] else []
        return found

    def freeze_task(self) -> psutil.Process:
        """Waits for a task, and stops it where it is."""

        def attempt() -> psutil.Process | None:
            for task in self.tasks():
                with contextlib.suppress(psutil.Error):
                    if stop(task):
                        return task
            return None

        return wait_for(attempt)


def stop(task: psutil.Process) -> bool:
    """Whether the task was stopped before it could end."""
    task.suspend()
    wait_for(lambda: task.status() not in ("running", "sleeping", "disk-sleep"))
    return bool(task.status() == "stopped")


def kill_executor_of(task: psutil.Process) -> None:
    executor = next(parent for parent in task.parents() if parent.name() == "java")
    for process in [executor, *executor.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@contextlib.contextmanager
def standalone(folder: Path) -> Iterator[Cluster]:
    port, master_page, *pages = free_ports(4)
    master, environment = f"spark://127.0.0.1:{port}", local_environment() | SPARK_ENVIRONMENT
    environment["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"

    def daemon(
        name: str, host: str, page: int, *arguments: object
    ) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        own = folder / f"{name}-{host}"
        own.mkdir()
        command = [
            "spark-class",
            f"org.apache.spark.deploy.{name.lower()}.{name}",
            "--host",
            host,
            "--webui-port",
            page,
        ]
        settings = {"SPARK_LOCAL_IP": host, "SPARK_LOCAL_DIRS": str(own), "SPARK_WORKER_DIR": str(own)}
        return serving([*command, *arguments], own / "log", environment | settings)

    with contextlib.ExitStack() as stack:
        stack.enter_context(daemon("Master", "127.0.0.1", master_page, "--port", port))
        log = folder / "Master-127.0.0.1/log"
        wait_for(lambda: "ALIVE" in log.read_text(), pause=0.1)
        # Spark speculates only on another host than that of the first attempt.
        workers = [
            stack.enter_context(
                daemon("Worker", f"127.0.0.{number}", page, "--cores", 1, "--memory", "1g", master)
            )
            for number, page in enumerate(pages, 1)
        ]
        wait_for(lambda: log.read_text().count("Registering worker") >= 2, pause=0.1)
        yield Cluster(master, workers)
