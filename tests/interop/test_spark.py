"""A job on Spark gives the bytes and counts of a local run, whatever happens to its executors."""

import contextlib
import gzip
import json
import random
import signal
import subprocess

import psutil
import pytest

import python_jobs
import s3_store
import seeded
import spark_cluster
from bench.places import ROOT, plugin
from bench.programs import SPARK_ENVIRONMENT
from harness import command, contents, guest, run
from servers import local_environment, wait_for

COUNTS = (
    "MAP_INPUT_RECORDS",
    "MAP_OUTPUT_RECORDS",
    "REDUCE_INPUT_GROUPS",
    "REDUCE_OUTPUT_RECORDS",
    "BAD_RECORDS",
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with spark_cluster.standalone(tmp_path_factory.mktemp("spark")) as cluster:
        yield cluster


def counts(report):
    report = json.loads(report.read_text())
    return [report["plugin_counters"], *(report["counters"][name] for name in COUNTS)]


def assert_equals_local(folder, job, *arguments):
    """Compares what a job has left in `spark` and `spark.json` with a local run."""
    run(job, *arguments, "-o", "local", "--report=local.json", cwd=folder)
    assert contents(folder / "spark") == contents(folder / "local")
    assert counts(folder / "spark.json") == counts(folder / "local.json")


JOBS = {
    "chain": (
        "grep",
        "text",
        "-Dpattern=[a-c]+",
        "-r3",
        "--then",
        plugin("top"),
        "-Dn=50",
        "--output-format=csv.gz",
    ),
    "order-of-values": (guest("concat"), "text", "--no-combiner", "-r3"),
    "total-order": ("sort", "text", "-r4", "--total-order", "--limit=15000"),
    "bad-records-and-named-outputs": (guest("picky"), "picky", "-r2", "--max-bad-records=3"),
    "named-inputs": ("emp-join", "--input=emp=emp.csv", f"--input=dept={ROOT}/samples/dept.csv", "-r2"),
    "side-file": ("inverted-index", "text", "picky", "--file=stop-words=picky", "--work-dir=work"),
    "random-numbers": (guest("dice"), "keys", "-r2"),
    "map-only-chain": (guest("rounds"), "text", "-r0", "--then", guest("dice")),
    "generator": ("teragen", "-Drows=3000"),
    "iteration": ("pagerank", "pages.jsonl", "--until-zero=moved", "-Dtolerance=0.3"),
}


@pytest.mark.parametrize("name", JOBS)
def test_every_feature(cluster, name, tmp_path):
    (tmp_path / "text").write_text(seeded.prose(1, 20_000), newline="")
    (tmp_path / "keys").write_text(random.Random(1).randbytes(4 << 20).hex("\n", 500))
    (tmp_path / "emp.csv").write_text(seeded.employees(1, 5000), newline="")
    (tmp_path / "picky").write_text(
        "".join(f"{line}\n" * 3 for line in ("a", "into x")) + "panic\nerror\nb\n"
    )
    (tmp_path / "pages.jsonl").write_text('{"page":"a","links":["b"]}\n{"page":"b"}\n')
    job = (*JOBS[name], "--split-size=3M" if name == "random-numbers" else "--split-size=200K")
    run(
        *job, *cluster.flags(), "-o", "spark", "--report=spark.json", cwd=tmp_path, settings=SPARK_ENVIRONMENT
    )
    assert_equals_local(tmp_path, *(word for word in job if word != "--work-dir=work"))
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("way", [[], ["--unsandboxed"]], ids=["sandboxed", "unsandboxed"])
def test_a_python_script_is_shipped_with_its_modules(cluster, way, tmp_path):
    source = """
        @mrhost.mapper
        def shout(line: str) -> Iterator[tuple[str, None]]:
            from helpers.text import loud
            yield loud(line), None
    """
    python_jobs.write(tmp_path, {"helpers/text.py": "loud = str.upper", "text": "b\na\n"})
    job = python_jobs.script(tmp_path, source).relative_to(tmp_path)
    options = [*cluster.flags(), "-o", "spark"]
    run(job, "text", *way, *options, cwd=tmp_path, settings=SPARK_ENVIRONMENT)
    assert contents(tmp_path / "spark")["part-r-00000"] == b"A\nB\n"


@pytest.mark.parametrize("memory", ["512M", "32M"], ids=["held", "shuffled"])
def test_tables(cluster, memory, tmp_path):
    statements = """words = job.table().select(word="words(line)").explode("word").with_columns(size=lambda word: len(word) / 7)
counts = words.group_by("word").aggregate(n="count(*)", total="sum(size)", middle="median(size)")
both = words.join(words.distinct("word").sample(0.5).union(words.filter("size > 1.3")).select("word", again="size"), "word", "semi")
both.join(counts, "word", "full").shuffle().group_by("size").top(3, "n desc").output()
counts.select(text="word", n="n").apply("dedup").sort("n desc").output("kept")"""
    (tmp_path / "text").write_text(seeded.prose(1, 100_000), newline="")
    job = (python_jobs.pipeline(tmp_path, statements), "text", "--split-size=1M", "-r2")
    run(*job, f"--memory={memory}", *cluster.flags(), "-o", "spark", cwd=tmp_path, settings=SPARK_ENVIRONMENT)
    run(*job, "-o", "local", cwd=tmp_path)
    assert contents(tmp_path / "spark") == contents(tmp_path / "local")


def test_records_of_any_shape_and_a_compressed_file(cluster, tmp_path):
    """Executors scan for quotes and count lines, and get the pieces of the compressed file."""
    noise = random.Random(5).randbytes(1200 << 10).hex(" ", 100).split()
    table = ["name,note\n", *(f'{row},"{row},\n{note}"\n' for row, note in enumerate(noise))]
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress("".join(table).encode()))
    (tmp_path / "table.csv").write_text("".join(table[:5000]))
    (tmp_path / "lines").write_text("\n".join(noise[:6000]))
    jobs = [
        (guest("echo"), "table.csv.gz", "-Dplaces=true"),
        (guest("echo"), "table.csv"),
        (guest("numbered"), "lines", "--format=lines:3"),
        (guest("numbered"), "lines", "--record-start=^0"),
    ]
    for job in jobs:
        flags = ("--split-size=700K", "--overwrite")
        spark = (*cluster.flags(), "-o", "spark", "--report=spark.json")
        run(*job, *flags, *spark, cwd=tmp_path, settings=SPARK_ENVIRONMENT)
        assert (tmp_path / "spark/part-m-00001").exists()
        assert_equals_local(tmp_path, *job, *flags)


@pytest.mark.parametrize("short_lines", [0, 100_000])
def test_samples_of_many_tasks_fit_the_driver(cluster, short_lines, tmp_path):
    """Whole samples would be 40 MB. The short lines make one task emit most pairs."""
    lines = random.Random(4).randbytes(5 << 20).hex(" ", 20).replace(" ", "\n")
    (tmp_path / "in").write_text("".join(f"{n % 1000}\n" for n in range(short_lines)) + lines)
    job = ("sort", "in", "-r4", "--total-order", "--split-size=500K")
    flags = cluster.flags("spark.driver.maxResultSize=10m")
    run(*job, *flags, "-o", "spark", "--report=spark.json", cwd=tmp_path, settings=SPARK_ENVIRONMENT)
    assert_equals_local(tmp_path, *job)


def test_logs_of_many_tasks_fit_the_driver(cluster, tmp_path):
    """Whole logs would be 6 MB."""
    (tmp_path / "in").write_text(f"log {'x' * 95}\n" * 60_000)
    flags = (*cluster.flags("spark.driver.maxResultSize=3m"), "--split-size=100K", "--max-log=100K")
    job = (guest("picky"), "in", "-r0", "-o", "spark", "--report=spark.json")
    run(*job, *flags, cwd=tmp_path, settings=SPARK_ENVIRONMENT)
    report = json.loads((tmp_path / "spark.json").read_text())
    assert len(report["log"]) == 1024
    assert any("its share" in warning for warning in report["warnings"])


def test_standard_input_and_output(cluster):
    text = seeded.prose(2, 1000).encode()
    assert run("wordcount", *cluster.flags(), settings=SPARK_ENVIRONMENT, piped=text) == run(
        "wordcount", piped=text
    )


@contextlib.contextmanager
def large_job(cluster, folder, *settings):
    """A job whose tasks last long enough to be caught, and whose partitions outgrow its memory."""
    lines = random.Random(3).randbytes(40 << 20).hex(" ", 20).replace(" ", "\n")
    (folder / "in").write_text(lines)
    job = ("wordcount", "in", "-r2", "--split-size=24M", "--memory=32M")
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command(*job, *cluster.flags(*settings), "-v", "-o", "spark", "--report=spark.json"),
            cwd=folder,
            env=local_environment() | SPARK_ENVIRONMENT,
            stderr=log,
        ) as process,
    ):
        try:
            yield process
            status = process.wait(timeout=300)
        finally:
            process.terminate()
    if status != 130:
        assert status == 0, (folder / "log").read_text()
        assert_equals_local(folder, *job)


def wait_for_phase(folder, phase):
    wait_for(lambda: f"{phase} on Spark" in (folder / "log").read_text())


@pytest.mark.parametrize("phase", ["mapping", "reducing"])
def test_an_executor_is_killed(cluster, phase, tmp_path):
    with large_job(cluster, tmp_path) as job:
        wait_for_phase(tmp_path, phase)
        spark_cluster.kill_executor_of(cluster.freeze_task())
    assert job.returncode == 0


def test_speculation_overtakes_a_task_that_never_ends(cluster, tmp_path):
    with large_job(cluster, tmp_path, "spark.speculation=true", "spark.speculation.quantile=0.5") as job:
        wait_for_phase(tmp_path, "reducing")
        cluster.freeze_task()
    assert job.returncode == 0


def test_ctrl_c_stops_the_tasks_and_leaves_nothing(cluster, tmp_path):
    with large_job(cluster, tmp_path) as job:
        wait_for(cluster.tasks)
        job.send_signal(signal.SIGINT)
    assert job.returncode == 130
    wait_for(lambda: not cluster.tasks())
    assert {file.name for file in tmp_path.iterdir()} == {"in", "log", "spark.json"}


def test_many_objects_in_a_failing_s3(cluster, s3, tmp_path):
    objects = {f"spark-in/{number:04}": b"a b %d\n" % (number % 7) for number in range(1010)}
    s3.put(objects)
    job = ("wordcount", "s3://data/spark-in", "-r2", "--then", plugin("top"))
    first_try, command_lines = s3_store.now_and_then(), set()

    def verdict(method, path):
        if method != "GET":
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    command_lines.add(" ".join(process.cmdline()))
        return first_try(method, path) if method != "GET" or path.endswith("00") else "pass"

    with s3_store.proxy(s3, verdict) as settings:
        options = [*cluster.flags(), "-o", "s3://data/spark-out", "--report=spark.json"]
        run(*job, *options, cwd=tmp_path, settings=SPARK_ENVIRONMENT | settings)
    run(*job, "-o", "local", "--report=local.json", cwd=tmp_path, settings=s3.settings)
    assert s3.contents("spark-out") == contents(tmp_path / "local")
    assert counts(tmp_path / "spark.json") == counts(tmp_path / "local.json")
    assert any("CoarseGrainedExecutorBackend" in line for line in command_lines)
    assert s3_store.SECRET not in "".join(command_lines) + (tmp_path / "spark.json").read_text()


def test_a_plugins_error_reads_as_it_does_locally_and_is_not_retried(cluster, tmp_path):
    (tmp_path / "in").write_text("fine\npanic\n")
    (tmp_path / "events").mkdir()
    events = [
        "spark.eventLog.enabled=true",
        "spark.eventLog.compress=false",
        f"spark.eventLog.dir={tmp_path}/events",
    ]
    messages = run(
        guest("picky"), "in", *cluster.flags(*events), cwd=tmp_path, settings=SPARK_ENVIRONMENT, status=1
    )
    assert messages.endswith(run(guest("picky"), "in", cwd=tmp_path, status=1))
    log = "".join(file.read_text() for file in (tmp_path / "events").rglob("events*") if file.is_file())
    assert '"Attempt":0' in log
    assert '"Attempt":1' not in log


def test_without_spark_the_message_says_what_to_install():
    assert "pip install pyspark" in run("wordcount", "--spark=local", settings={"PATH": ""}, status=2)


def test_a_wrong_master_is_explained():
    assert "Master must" in run("wordcount", "--spark=nowhere", settings=SPARK_ENVIRONMENT, status=1)
