"""Spark's machines as they really are: old Pythons, no home, other files, and disks that lose blocks."""

import contextlib
import json
import random
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

import s3_store
from bench.places import MRHOST, ROOT, plugin, tool
from bench.programs import SPARK_ENVIRONMENT
from servers import local_environment

PYSPARK = """
import os
RDD = SparkConf = SparkContext = None
AccumulatorParam = {bytes: object}
class SparkFiles:
    get = os.path.abspath
    getRootDirectory = os.getcwd
"""
TASK = """#!/bin/sh
cat >/dev/null
token=$(cat "${AWS_WEB_IDENTITY_TOKEN_FILE:-/dev/null}")
echo "error: $AWS_REGION,$AWS_ROLE_ARN,$AWS_ACCESS_KEY_ID,$token" >&2
exit 1
"""
EXECUTOR = """
import json, sys, driver
try:
    list(driver.attempt({}, json.loads(sys.argv[1])))
except RuntimeError as error:
    print(driver.reason(Exception("RuntimeError: " + str(error))))
"""


@pytest.mark.parametrize(
    ("own", "seen"), [({}, "eu-north-1,role,,token"), ({"AWS_ACCESS_KEY_ID": "own"}, "eu-north-1,,own,")]
)
def test_on_python_3_8_an_executor_gets_the_drivers_identity_unless_it_has_one(own, seen, tmp_path):
    """Spark and the task are stand-ins, and the task only says which settings it has."""
    shutil.copy(ROOT / "host/engine/src/spark/driver.py", tmp_path)
    for name, content in {"pyspark.py": PYSPARK, "mrhost": TASK, "secret": "token"}.items():
        (tmp_path / name).write_text(content)

    def python(settings, *arguments):
        command = [tool("oldest-python"), "-c", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=local_environment() | settings, text=True)

    identity = {"AWS_REGION": "eu-north-1", "AWS_ROLE_ARN": "role", "AWS_WEB_IDENTITY_TOKEN_FILE": "secret"}
    identity |= {"MRHOST_STORE_PREFIXES": "AWS_", "HF_TOKEN": "secret"}
    sent = python(identity, "import driver, json; print(json.dumps(driver.store_settings()))")
    (tmp_path / "secret").unlink()
    assert "secret" not in json.loads(sent).values()
    assert python(own, EXECUTOR, sent) == f"{seen}\n"


def open_files_of_tasks():
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.cmdline()[1:] == ["task"]:
                yield from (str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir())


def test_a_map_task_fails_when_it_is_run_again_for_a_lost_block(s3, tmp_path):
    """Starting Spark is slow, so this job also has a renamed binary, no home, and a reducer that spills."""
    s3.put({"lost-in": random.Random(5).randbytes(32 << 20).hex(" ", 500).replace(" ", "\n").encode()})
    local, temporary = tmp_path / "local", tmp_path / "tmp"
    temporary.mkdir()
    (tmp_path / "link").symlink_to(shutil.copy(MRHOST, tmp_path / "mrhost-renamed"))
    open_files = []

    def lose_blocks(method, path):
        if method == "POST" and "part-r-00000?uploads" in path:
            open_files.extend(open_files_of_tasks())
            for block in list(local.rglob("shuffle_*")):
                block.unlink()
            s3.put({"lost-in": b"changed\n"})
        return "pass"

    job = ["run", plugin("sort"), "s3://data/lost-in", "-r2", "-o", "s3://data/lost-out", "--memory=32M"]
    job += ["--split-size=1G", "--spark=local[1]", f"--spark-conf=spark.local.dir={local}"]
    job += ["--spark-conf=spark.ui.enabled=false", "--spark-conf=spark.driver.host=127.0.0.1"]
    machine = {"XDG_CACHE_HOME": "/dev/null/cache", "TMPDIR": str(temporary)}
    with s3_store.proxy(s3, lose_blocks) as settings:
        environment = local_environment() | SPARK_ENVIRONMENT | settings | machine
        ended = subprocess.run([tmp_path / "link", *job], env=environment, capture_output=True, text=True)
    assert "s3://data/lost-in changed while the job was reading it" in ended.stderr
    assert (ended.returncode, s3.contents("lost-out")) == (1, {})
    assert any(name.startswith(f"{local}/") and name.endswith("(deleted)") for name in open_files), str(
        open_files
    )
    assert len(list(temporary.glob("mrhost-cache-*/*/*"))) == 1
