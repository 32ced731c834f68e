"""The local engine with its input and output in S3."""

import gzip
import itertools
import json
import random
import subprocess

import duckdb
import pytest

import s3_store
import seeded
from harness import command, contents, guest, run
from servers import local_environment


def test_parts_equal_those_on_disk(s3, tmp_path):
    # Large enough for several ranged reads and three pieces of an upload, and with two empty part files.
    text = random.Random(1).randbytes(17 << 20).hex(" ", 50).replace(" ", "\n").encode()
    for name, content, job, options in [
        ("large", text, "sort", []),
        ("small", b"a\n", "wordcount", ["-r", 3]),
    ]:
        (tmp_path / name).write_bytes(content)
        s3.put({f"equal/{name}": content})
        with s3_store.proxy(s3, lambda *_: "pass") as settings:
            run(job, f"s3://data/equal/{name}", "-o", f"s3://data/{name}-out", *options, settings=settings)
        run(job, name, "-o", f"{name}-out", *options, cwd=tmp_path)
        assert s3.contents(f"{name}-out") == contents(tmp_path / f"{name}-out")


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("tree", "a,b c,gz,deep"),
        ("tree/", "a,b c,gz,deep"),
        ("tree/*.txt", "a,b c"),
        ("tree/{sub,a.txt}", "a,deep"),
    ],
)
def test_prefixes_and_globs(s3, address, expected):
    files = {
        "a.txt": b"k a",
        "b c+%.txt": b"k b c",
        "c.gz": gzip.compress(b"k gz"),
        "sub/d": b"k deep",
        "_no": b"k no",
    }
    s3.put({f"tree/{name}": content for name, content in files.items()} | {"treetop": b"k no"})
    assert run(guest("concat"), f"s3://data/{address}", settings=s3.settings) == f"k\t{expected}\n"


def test_more_objects_than_one_page_lists(s3):
    s3.put({f"many/{number:04}": b"k %d" % number for number in range(1100)})
    output = run(guest("concat"), "s3://data/many", settings=s3.settings)
    assert output == f"k\t{','.join(map(str, range(1100)))}\n"


def test_parquet_and_side_files(s3, tmp_path):
    duckdb.sql("select 'w' || i as key, i as value from range(300000) t(i)").write_parquet(
        str(tmp_path / "t.parquet")
    )
    s3.put({"t.parquet": (tmp_path / "t.parquet").read_bytes(), "stop": b"the", "book": b"the end"})
    assert (
        run("top", "s3://data/t.parquet", "-Dn=1", "--split-size=1M", settings=s3.settings)
        == "w299999\t299999\n"
    )
    output = run("inverted-index", "s3://data/book", "--file=stop-words=s3://data/stop", settings=s3.settings)
    assert output == 'end\t["s3://data/book"]\n'


def test_an_output_is_replaced_only_on_request_and_on_success(s3):
    def job(name, text, *options, status=0):
        return run(name, "-o", "s3://data/kept", *options, settings=s3.settings, piped=text, status=status)

    job("wordcount", b"a\n", "-r", 2)
    earlier = s3.contents("kept")
    assert "already exists" in job("sort", b"b\n", status=2)
    assert "no such key" in job(guest("picky"), b"reducer\n", "--overwrite", "-r", 2, status=1)
    assert "holds the input" in job("sort", b"", "s3://data/kept", "--overwrite", status=2)
    assert (s3.contents("kept"), s3.open_uploads("kept")) == (earlier, 0)
    job("sort", b"b\n", "--overwrite")
    assert s3.contents("kept") == {"_SUCCESS": b"", "part-r-00000": b"b\n"}


def test_a_refusal_of_any_write_leaves_the_old_output_or_is_harmless(s3):
    old = {"_SUCCESS": b"", "part-r-00000": b"old\n", "part-r-00001": b"older\n", "part-m-00000": b"oldest\n"}
    statuses = []
    for refused in itertools.count():
        folder = f"refused/{refused}"
        s3.put({f"{folder}/{name}": content for name, content in old.items()})
        writes = itertools.count()

        def verdict(method, _path, writes=writes, refused=refused):
            return "deny" if method != "GET" and next(writes) == refused else "pass"

        with s3_store.proxy(s3, verdict) as settings:
            job = command("wordcount", "-r3", "-o", f"s3://data/{folder}", "--overwrite")
            ended = subprocess.run(job, env=local_environment() | settings, input=b"a\n", capture_output=True)
        statuses.append(ended.returncode)
        if ended.returncode:
            assert s3.contents(folder) == old, ended.stderr
        else:
            assert run("sort", f"s3://data/{folder}", settings=s3.settings) == "a\t1\n"
        if next(writes) <= refused:
            break
    assert statuses.count(1) > 15
    assert statuses[-1] == 0


def test_parts_are_published_at_the_commit_and_success_comes_last(s3):
    writes = []

    def note(method, path):
        if method in ("PUT", "POST") and not any(
            own in path for own in ("_COMMITTING", "journal", "?delete")
        ):
            writes.append(
                "success"
                if "_SUCCESS" in path
                else "publish"
                if method == "POST" and "uploadId" in path
                else "upload"
            )
        return "pass"

    with s3_store.proxy(s3, note) as settings:
        run("wordcount", "-r", 2, "-o", "s3://data/ordered", settings=settings, piped=b"a b\n")
    assert writes == ["upload"] * 4 + ["publish"] * 2 + ["success"]


def test_failures_are_retried(s3):
    text = seeded.prose(1, 20_000).encode()
    s3.put({"flaky": text})
    with s3_store.proxy(s3, s3_store.now_and_then()) as settings:
        run("wordcount", "s3://data/flaky", "-o", "s3://data/flaky-out", settings=settings)
    assert s3.contents("flaky-out") == {
        "_SUCCESS": b"",
        "part-r-00000": run("wordcount", piped=text).encode(),
    }


def test_a_lost_answer_does_no_harm(s3):
    first_try = s3_store.now_and_then()
    with s3_store.proxy(s3, lambda *request: first_try(*request).replace("refuse", "lose")) as settings:
        run("wordcount", "-o", "s3://data/lost", settings=settings, piped=b"a\n")
    assert s3.contents("lost") == {"_SUCCESS": b"", "part-r-00000": b"a\t1\n"}


def test_an_object_that_changes_fails_the_job(s3):
    s3.put({"moving": b"a\n"})

    def rewrite(method, _path):
        if method == "GET":
            s3.put({"moving": b"b\n"})
        return "pass"

    with s3_store.proxy(s3, rewrite) as settings:
        assert "changed while the job was reading it" in run(
            "sort", "s3://data/moving", settings=settings, status=1
        )


def test_errors_hold_no_credentials(s3, tmp_path):
    wrong = s3.settings | {"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}
    messages = run("sort", "s3://data/*", "--report=r.json", cwd=tmp_path, settings=wrong, status=1)
    assert json.loads((tmp_path / "r.json").read_text())["error"]["kind"] == "system"
    for secret in (s3_store.KEY, "a-wrong-secret"):
        assert secret not in messages + (tmp_path / "r.json").read_text()
    assert "no object matches" in run("sort", "s3://data/nothing", settings=s3.settings, status=2)
