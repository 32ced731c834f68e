"""How mrhost and each of its peers is started."""

import os
import sys
from collections import Counter
from pathlib import Path

from bench.hadoop import java
from bench.model import Command, Program, Work
from bench.places import MRHOST, debian_program, native_program, plugin

CLUSTER = "local-cluster[2,1,1024]"
PEERS = Path(__file__).parent / "peers"
SPARK_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_SCALA_VERSION": "2.13",
}


def mrhost(
    *options: str, prints: bool = False, piped: bool = False, open_files: int | None = None
) -> Program:
    def command(work: Work, output: Path) -> Command:
        paths = [dataset.path for dataset in work.inputs]
        arguments: list[str | Path] = [MRHOST, "run", plugin(work.job)]
        if work.job == "emp-join":
            arguments += ["--input", f"emp={paths[0]}", "--input", f"dept={paths[1]}"]
        elif not piped:
            arguments += paths
        if work.pattern:
            arguments += ["-D", f"pattern={work.pattern}"]
        if not prints:
            arguments += ["-o", output]
        return Command(
            [*arguments, *options],
            SPARK_ENVIRONMENT if "--spark" in options else {},
            prints=prints,
            piped_input=paths[0] if piped else None,
            open_files=open_files,
        )

    return command


def _script(name: str) -> Program:
    def command(work: Work, output: Path) -> Command:
        arguments: list[str | Path] = [sys.executable, "-m", f"bench.peers.{name}", work.job, output]
        return Command([*arguments, *work.files], {"PYTHONPATH": str(PEERS.parents[1])}, times_itself=True)

    return command


duckdb = _script("with_duckdb")
polars = _script("with_polars")
python = _script("with_python")


def spark(master: str) -> Program:
    """On the cluster the whole process is timed, as for mrhost. Locally Spark's start-up is left out."""

    def command(work: Work, output: Path) -> Command:
        local = master != CLUSTER
        submit = [str(Path(sys.executable).with_name("spark-submit")), "--master", master]
        if local:
            submit += ["--driver-memory", "4g"]
        return Command(
            [*submit, PEERS / "with_spark.py", work.job, output, *work.files],
            SPARK_ENVIRONMENT | {"PYTHONPATH": str(PEERS.parents[1])},
            times_itself=local,
        )

    return command


def hadoop(work: Work, output: Path) -> Command:
    (source,) = work.files
    # A large buffer saves spills, but takes a while to allocate.
    settings = {"mapreduce.task.io.sort.mb": 256} if source.stat().st_size > 1 << 20 else {}
    return Command([*java("Jobs", output.parent, settings), work.job, "1", source, output])


def native(work: Work, _output: Path) -> Command:
    return Command([native_program("wordcount"), *work.files], prints=True)


def gnu_sort(memory: str) -> Program:
    def command(work: Work, _output: Path) -> Command:
        options = [f"--buffer-size={memory}", f"--parallel={os.cpu_count()}"]
        return Command(["sort", *options, *work.files], {"LC_ALL": "C"}, prints=True)

    return command


def ripgrep(work: Work, _output: Path) -> Command:
    options = ["--no-config", "--only-matching", "--no-line-number", f"--regexp={work.pattern}"]
    return Command([debian_program("rg", "ripgrep"), *options, *work.files], prints=True, afterwards=_tally)


def _tally(matches: Path) -> None:
    counts = Counter(matches.read_bytes().splitlines())
    matches.write_bytes(b"".join(b"%b\t%d\n" % pair for pair in sorted(counts.items())))
