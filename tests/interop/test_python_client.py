"""`mrhost.run`, as a notebook uses it, and the wheel that brings it."""

import os
import re
import signal
import subprocess
import sys
from datetime import date
from decimal import Decimal

import duckdb
import mrhost
import polars
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from authoring import call
from bench.places import ROOT, plugin
from python_jobs import FAULTS, ROLES, TFIDF, WORD_COUNT, lines, script, write
from servers import wait_for


@pytest.mark.parametrize("job", [WORD_COUNT / "job.py", plugin("wordcount")], ids=["script", "component"])
def test_a_result_has_pairs_counters_and_a_table(job, tmp_path):
    result = mrhost.run(job, lines(tmp_path, "b a", "b"), reducers=1, strict=True)
    assert list(result) == list(result) == [("a", 1), ("b", 2)]
    assert dict(result) == {"a": 1, "b": 2}
    assert result.counters["MAP_INPUT_RECORDS"] == 2
    table = result.to_arrow()
    assert polars.from_arrow(table).rows() == duckdb.from_arrow(table).fetchall() == list(result)


def test_named_inputs_parameters_and_named_outputs(tmp_path):
    write(tmp_path, {"refunds.txt": "south 02/02/2024\n", "closed.txt": "west\n"})
    sales = pa.table({"area": ["north", "west"], "day": [date(2024, 1, 1)] * 2})
    result = mrhost.run(
        ROLES,
        input={"sales": sales, "refunds": tmp_path / "refunds.txt"},
        files={"closed": tmp_path / "closed.txt"},
        parameters={"refund": 3},
        unsandboxed=True,
    )
    assert list(result) == [
        ("north", (date(2024, 1, 1), Decimal(1))),
        ("south", (date(2024, 2, 2), Decimal(-3))),
    ]
    assert [key for key, _ in result.pairs("totals")] == ["all", "all"]
    assert result.counters["closed sales"] == 1


def test_the_other_outputs_of_a_pipeline_stay_out_of_the_main_one(tmp_path):
    source = """
        def clean(line: str) -> Iterator[tuple[None, str]]:
            if line == "monday":
                mrhost.emit_to("dropped", None, line)
            else:
                yield None, line

        @mrhost.pipeline
        def sift(job: mrhost.Pipeline) -> None:
            kept = job.input().map(clean).map_only()
            kept.named_output("dropped").output("rejects")
            kept.output()
    """
    job = (script(tmp_path, source), lines(tmp_path, "monday", "tuesday"))
    result = mrhost.run(*job, unsandboxed=True)
    assert (list(result), list(result.pairs("rejects"))) == ([(None, "tuesday")], [(None, "monday")])
    assert result.to_arrow("rejects").column(0).to_pylist() == ["monday"]

    mrhost.run(*job, unsandboxed=True, output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").column(0).to_pylist() == ["tuesday"]
    assert pq.read_table(tmp_path / "out.parquet/_rejects").column(0).to_pylist() == ["monday"]


def test_random_numbers_repeat_for_the_same_input_and_differ_for_another(tmp_path):
    source = """
        import random, uuid

        @mrhost.mapper
        def roll(line: str) -> Iterator[tuple[str, str]]:
            yield "key", f"{random.random()} {uuid.uuid4()}"

        @mrhost.reducer
        def roll_again(key: str, rolls: Iterator[str]) -> Iterator[tuple[str, str]]:
            yield key, f"{next(rolls)} {random.random()} {uuid.uuid4()}"
    """
    job = script(tmp_path, source)
    first, other, again = (dict(mrhost.run(job, lines(tmp_path, day)))["key"].split() for day in "121")
    assert first == again
    assert len({*first, *other}) == 8


def test_a_data_frame_goes_through_a_pipeline():
    result = mrhost.run(TFIDF, polars.DataFrame({"id": ["x", "y"], "text": ["a", "a"]}))
    assert [(row.id, row.word, row.weight) for _, row in result] == [("x", "a", 0), ("y", "a", 0)]
    assert result.to_arrow().column_names == ["id", "word", "weight"]


def test_a_warning_is_a_python_warning(tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"a\n\xff\n")
    with pytest.warns(mrhost.JobWarning, match="bad record"):
        assert dict(mrhost.run(WORD_COUNT, tmp_path / "bad.txt", max_bad_records=1)) == {"a": 1}


def test_inputs_may_come_in_a_list(tmp_path):
    text = lines(tmp_path, "a")
    assert list(mrhost.run(plugin("wordcount"), [text, text], text)) == [("a", 3)]


def test_a_job_that_emits_nothing_gives_an_empty_table(tmp_path):
    result = mrhost.run(plugin("wordcount"), lines(tmp_path))
    assert list(result) == []
    assert result.to_arrow().num_rows == 0


def test_an_output_folder_is_written_as_by_the_command(tmp_path):
    result = mrhost.run(plugin("wordcount"), lines(tmp_path, "a"), output=tmp_path / "out")
    assert (tmp_path / "out/part-r-00000").read_text() == "a\t1\n"
    with pytest.raises(ValueError, match="the folder that `output` named"):
        list(result)


@pytest.mark.parametrize(
    ("flags", "kind", "words"),
    [
        ({}, "plugin", "ZeroDivisionError"),
        ({"thraeds": 2}, "call", "--thraeds"),
        ({"D": "a=b"}, "call", "`a`"),
    ],
)
def test_a_failure_has_the_reports_kind_and_message(flags, kind, words, tmp_path):
    with pytest.raises(mrhost.JobError, match=words) as raised:
        mrhost.run(FAULTS, lines(tmp_path, "invert 0"), **flags)
    assert raised.value.kind == kind


def test_ctrl_c_cancels_the_job(tmp_path):
    (tmp_path / "temp").mkdir()
    source = f"import mrhost; mrhost.run('{FAULTS}', '{lines(tmp_path, 'spin')}', timeout='10m')"
    settings = os.environ | {"PYTHONPATH": str(ROOT / "guest-sdk/python"), "TMPDIR": str(tmp_path / "temp")}
    with subprocess.Popen([sys.executable, "-c", source], env=settings, stderr=subprocess.PIPE) as notebook:
        wait_for(lambda: list(tmp_path.glob("temp/*/.*")))
        (job,) = psutil.Process(notebook.pid).children()
        notebook.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in notebook.stderr.read()
    assert not job.is_running()
    assert list((tmp_path / "temp").iterdir()) == []


def test_installing_the_wheel_is_the_whole_set_up(tmp_path):
    # In any folder but the checkout's own, the whole host would be compiled again.
    hatchling = ["env", f"CARGO_TARGET_DIR={ROOT / 'target'}", "hatchling"]
    call(*hatchling, "build", "--target=wheel", "--directory", tmp_path, cwd=ROOT)
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    call("venv/bin/pip", "install", *tmp_path.glob("*.whl"), cwd=tmp_path)
    (tmp_path / "job.py").write_bytes((WORD_COUNT / "job.py").read_bytes())
    lines(tmp_path, "a b a")

    def without_path(*command):
        return call(*command, cwd=tmp_path, path=str(tmp_path / "nowhere"))

    assert without_path("venv/bin/mrhost", "run", "job.py", "lines.txt") == "a\t2\nb\t1\n"
    assert without_path("venv/bin/mrhost", "run", "wordcount", "lines.txt") == "a\t2\nb\t1\n"
    source = "import mrhost; print(dict(mrhost.run('job.py', 'lines.txt', unsandboxed=True)))"
    assert without_path("venv/bin/python", "-c", source) == "{'a': 2, 'b': 1}\n"
    symbols = call("objdump", "--dynamic-syms", "venv/bin/mrhost", cwd=tmp_path)
    minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    assert list(tmp_path.glob(f"mrhost-*-py3-none-manylinux_2_{minor}_*.whl"))
    assert list(tmp_path.glob("venv/lib/*/site-packages/mrhost/py.typed"))
