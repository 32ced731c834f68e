"""The same jobs on every store that is written. Each store is filled and read by a client of its own."""

import random
import shutil
import subprocess
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

import azure_store
import hdfs_cluster
import s3_store
import seeded
from bench.places import ROOT
from bench.programs import SPARK_ENVIRONMENT
from harness import command, contents, guest, run, stream
from servers import local_environment, wait_for

SPARK = [
    "--spark=local[1]",
    "--spark-conf=spark.ui.enabled=false",
    "--spark-conf=spark.driver.host=127.0.0.1",
]


def write_all(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


class Disk:
    def __init__(self, folder):
        self.url, self.settings = str(folder), {}

    def put(self, files):
        write_all(Path(self.url), files)

    def contents(self, folder):
        return contents(Path(self.url, folder))


class Hdfs:
    def __init__(self, cluster):
        self.cluster, self.url, self.settings = cluster, cluster.url, cluster.settings

    def put(self, files):
        with tempfile.TemporaryDirectory() as copy:
            write_all(Path(copy), files)
            self.cluster.shell("-put", *Path(copy).iterdir(), "/")

    def contents(self, folder):
        with tempfile.TemporaryDirectory() as copy:
            self.cluster.shell("-get", f"/{folder}", f"{copy}/all")
            return contents(Path(copy, "all"))


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    with azure_store.azurite(tmp_path_factory.mktemp("azure")) as store:
        yield store


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with hdfs_cluster.hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield Hdfs(cluster)


@pytest.fixture(params=["disk", "s3", "azure", "hdfs"])
def store(request, tmp_path):
    return Disk(tmp_path / "disk") if request.param == "disk" else request.getfixturevalue(request.param)


def test_folders_globs_side_files_and_parts_are_as_on_a_disk(store, tmp_path):
    text = random.Random(1).randbytes(9 << 20).hex(" ", 50).replace(" ", "\n").encode()
    tree = {"a.txt": b"k a", "b=c+d.txt": b"k b", "sub/d": b"k deep", "_no": b"k no", "e._COPYING_": b"k no"}
    files = {f"read/tree/{name}": content for name, content in tree.items()}
    files |= {"read/large": text, "read/stop": b"k", "read/t/_delta_log/0.json": b"{}", "read/t/d=1/f": b"a"}
    store.put(files)

    def job(*words, status=0):
        return run(*words, settings=store.settings, status=status)

    for path, expected in [("tree", "a,b,deep"), ("tree/*.txt", "a,b"), ("*/{sub,a.txt}", "a,deep")]:
        assert job(guest("concat"), f"{store.url}/read/{path}") == f"k\t{expected}\n"
    index = job("inverted-index", f"{store.url}/read/tree/sub", f"--file=stop-words={store.url}/read/stop")
    assert index == f'deep\t["{store.url}/read/tree/sub/d"]\n'
    assert "read/t is a Delta table" in job("sort", f"{store.url}/read/t/d=1", status=1)
    assert "read/t is a Delta table" in job("sort", "-o", f"{store.url}/read/t/d=2", "--append", status=1)

    job("sort", f"{store.url}/read/large", "-o", f"{store.url}/sorted")
    run("sort", "-o", tmp_path / "out", piped=text)
    assert store.contents("sorted") == contents(tmp_path / "out")


def test_an_output_is_replaced_only_on_request_and_on_success(store):
    def job(name, text, *options, status=0):
        return run(
            name, "-o", f"{store.url}/once", *options, settings=store.settings, piped=text, status=status
        )

    job("wordcount", b"a\n", "-r", 2)
    assert "--append" in job("sort", b"b\n", status=2)
    assert "no such key" in job(guest("picky"), b"reducer\n", "--overwrite", "-r", 2, status=1)
    assert "holds the input" in job("sort", b"", f"{store.url}/once", "--overwrite", status=2)
    assert store.contents("once") == {"_SUCCESS": b"", "part-r-00000": b"a\t1\n", "part-r-00001": b""}
    job("sort", b"b\n", "--overwrite")
    assert store.contents("once") == {"_SUCCESS": b"", "part-r-00000": b"b\n"}


def test_a_table_of_another_program_grows_by_jobs_at_once(store, tmp_path):
    """The table counts words, and is partitioned by the count."""
    first = "select * from (values ('old', 1::bigint), ('older', 2)) t(key, value)"
    duckdb.sql(f"copy ({first}) to '{tmp_path}/first' (format parquet, partition_by (value))")
    old = contents(tmp_path / "first")
    store.put({f"grown.parquet/{name}": content for name, content in old.items()})

    def job(text, *options, status=0):
        flags = ["-o", f"{store.url}/grown.parquet", *options]
        return run("wordcount", *flags, settings=store.settings, piped=text.encode(), status=status)

    def table():
        files = store.contents("grown.parquet")
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        write_all(tmp_path / "copy", files)
        rows = duckdb.sql(f"select key, value from '{tmp_path}/copy/*/*.parquet' order by all").fetchall()
        return files, rows

    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda word: job(f"{word} {word}{word} {word}", "--append", "--partition-by=value"), "abc"
            )
        )
    files, rows = table()
    assert old.items() <= files.items()
    twice = [("a", 2), ("b", 2), ("c", 2), ("older", 2)]
    assert rows == sorted([*twice, ("aa", 1), ("bb", 1), ("cc", 1), ("old", 1)])

    assert "partitioned by value" in job("d", "--append", status=2)
    assert "partitioned by value" in job("d", "--overwrite-partitions", "--partition-by=key", status=2)
    job("d e e e", "--overwrite-partitions", "--partition-by=value")
    files, rows = table()
    assert rows == sorted([*twice, ("d", 1), ("e", 3)])
    assert [name for name in files if not name.startswith("value=")] == ["_SUCCESS"]


def test_a_commit_that_was_killed_is_not_read_and_is_undone_by_the_next_job(s3):
    old = {"_SUCCESS": b"", "value=1/part-r-00000": b"old\n", "value=1/other": b"older\n"}
    s3.put({f"killed/{name}": content for name, content in old.items()})

    def kill(method, path):
        if method == "PUT" and "_SUCCESS" in path:
            job.kill()
            return "deny"
        return "pass"

    flags = ["-o", "s3://data/killed", "--partition-by=value"]
    with s3_store.proxy(s3, kill) as settings:
        words = command("wordcount", *flags, "--overwrite-partitions")
        with subprocess.Popen(words, env=local_environment() | settings, stdin=subprocess.PIPE) as job:
            job.communicate(b"a b b\n")
    assert s3.contents("killed")["value=1/part-r-00000"] == b"a\n"
    assert "in the middle of a commit" in run(
        "sort", "s3://data/killed/value=1", settings=s3.settings, status=1
    )

    words = command("wordcount", *flags, "--append")
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=local_environment() | s3.settings, **pipes) as job:
        assert any("delete s3://data/killed/_COMMITTING" in line for line in job.stderr)
        s3.client.delete_object(Bucket=s3_store.BUCKET, Key="killed/_COMMITTING")
        job.communicate()
    assert (job.returncode, s3.contents("killed")) == (0, old)


def test_azure_has_hadoops_addresses_and_folder_markers(azure):
    azure.put({"marked": b"", "marked/sub": b"", "marked/sub/a b%2F": b"a\n"})
    for root in (
        "abfss://data@testaccount.dfs.core.windows.net",
        "wasbs://data@testaccount.blob.core.windows.net",
    ):
        index = run(
            "inverted-index", f"{root}/marked", "--file=stop-words=/dev/null", settings=azure.settings
        )
        assert index == f'a\t["{root}/marked/sub/a b%2F"]\n'
    wrong = azure.settings | {"AZURE_STORAGE_ACCOUNT_KEY": "d3Jvbmcga2V5"}
    message = run("sort", "az://data/marked", settings=wrong, status=1)
    assert "403" in message
    assert "d3Jvbmcga2V5" not in message


def test_streaming_on_the_default_file_system_keeps_a_folder_private(hdfs):
    hdfs.put({"streamed/in/a": b"a b a\n", "streamed/out/_SUCCESS": b""})
    hdfs.cluster.shell("-chmod", "700", "/streamed/out")
    job = ["-input", "hdfs:///streamed/in", "-output", "hdfs:/streamed/out", "--overwrite"]
    job += ["-mapper", "mapper.py", "-reducer", "reducer.py"]
    stream(*job, cwd=ROOT / "samples/streaming", settings=hdfs.settings)
    listing = [line.split() for line in hdfs.cluster.shell("-ls", "-R", "/streamed").decode().splitlines()]
    assert [(line[0], line[-1]) for line in listing[2:]] == [
        ("drwx------", "/streamed/out"),
        ("-rw-r--r--", "/streamed/out/_SUCCESS"),
        ("-rw-r--r--", "/streamed/out/part-00000"),
    ]
    assert run("sort", f"{hdfs.url}/streamed/out", settings=hdfs.settings) == "a\t2\nb\t1\n"


def test_on_spark_a_chain_reads_an_archive_and_other_stores_and_appends_in_hdfs(hdfs, azure, tmp_path):
    texts = [seeded.prose(seed, 300).encode() + b"\n" for seed in range(3)]
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", texts[0])
    azure.put({"spark": texts[1]})
    run("sort", "-o", f"{hdfs.url}/spark/in", settings=hdfs.settings, piped=texts[2])
    chain = ["--then", command("top")[2], "--max-file-size=30"]
    inputs = [tmp_path / "in.zip", "az://data/spark", "hdfs:///spark/in"]
    settings = hdfs.settings | azure.settings | SPARK_ENVIRONMENT
    run("wordcount", *inputs, *chain, "-o", "hdfs:///spark/out", "--append", *SPARK, settings=settings)
    run("wordcount", *chain, "-o", tmp_path / "out", piped=b"".join(texts))
    spark = hdfs.contents("spark")
    assert [spark[name] for name in spark if not name.startswith("in/")] == list(
        contents(tmp_path / "out").values()
    )


def test_a_data_node_dies_under_a_job(hdfs):
    """This comes last, as the DataNode stays dead. Each block is on two of the three."""
    text = random.Random(2).randbytes(12 << 20).hex(" ", 50).replace(" ", "\n").encode()
    hdfs.put({"dying/in": text})
    folder = Path(hdfs.settings["HADOOP_CONF_DIR"])
    blocks = len(list(folder.glob("data?/**/*.meta")))
    job = ["hdfs:///dying/in", "-o", "hdfs:///dying/out"]
    with subprocess.Popen(command("sort", *job), env=local_environment() | hdfs.settings) as writer:
        wait_for(lambda: len(list(folder.glob("data?/**/*.meta"))) > blocks + 6)
        hdfs.cluster.data_nodes[0].kill()
        assert writer.poll() is None
        expected = run("sort", piped=text)
        assert run("sort", "hdfs:///dying/in", settings=hdfs.settings) == expected
    assert writer.returncode == 0
    assert hdfs.contents("dying/out") == {"_SUCCESS": b"", "part-r-00000": expected.encode()}
