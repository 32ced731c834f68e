"""The tutorial's plugins write Hadoop's part files, byte for byte, and count what Hadoop counts."""

import json
import shutil

import pytest

import seeded
from bench.places import ROOT
from hadoop_runner import run_java
from harness import contents, run

EMPLOYEE_JOBS = ["emp-by-id", "emp-sort", "emp-partition", "emp-dept-total", "emp-dept-average"]
JOBS = [
    *[(name, "text", reducers) for name in ["wordcount", "sort"] for reducers in [1, 2, 7]],
    *[(name, "emp.csv", reducers) for name in EMPLOYEE_JOBS for reducers in [1, 3, 7]],
    *[(name, "sample.csv", 3) for name in EMPLOYEE_JOBS],
    ("sort", "latin-1.txt", 3),
    ("wordcount", "text/empty.txt", 2),
]
COMBINING = ["wordcount", "emp-dept-total", "emp-dept-average"]
COUNTERS = ["MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "text").mkdir()
    files = {
        "text/plain.txt": seeded.prose(1, 4000).encode(),
        "text/marked.txt": seeded.prose(2, 1000).encode("utf-8-sig"),
        "text/empty.txt": b"",
        "text/_skipped.txt": b"neither reads this\n",
        "latin-1.txt": seeded.prose(3, 500).encode("latin-1", errors="replace"),
        "emp.csv": seeded.employees(4, 3000).encode("utf-8-sig"),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    shutil.copy(ROOT / "samples/emp.csv", folder / "sample.csv")
    return folder


@pytest.fixture(scope="module")
def hadoop_outputs(inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hadoop")
    outputs = {job: folder / str(number) for number, job in enumerate(JOBS)}
    calls = [
        (name, reducers, inputs / source, output) for (name, source, reducers), output in outputs.items()
    ]
    run_java("Jobs", *[word for call in calls for word in call])
    return outputs


@pytest.mark.parametrize("options", [[], ["--split-size", 4099]], ids=["default", "small-splits"])
@pytest.mark.parametrize(("name", "source", "reducers"), JOBS)
def test_parts_and_counters_equal_hadoops(name, source, reducers, options, inputs, hadoop_outputs, tmp_path):
    output, report = tmp_path / "out", tmp_path / "report.json"
    run(name, inputs / source, "-r", reducers, "-o", output, "--report", report, *options)

    expected = hadoop_outputs[name, source, reducers]
    assert contents(output) == contents(expected)

    ours = json.loads(report.read_text())["counters"]
    theirs = json.loads(expected.with_suffix(".json").read_text())
    # What reaches a reducer depends on when a combiner ran.
    compared = COUNTERS if name in COMBINING else [*COUNTERS, "REDUCE_INPUT_RECORDS"]
    assert {key: ours[key] for key in compared} == {key: theirs[key] for key in compared}


def test_emp_partition_has_three_reducers_by_default(inputs, hadoop_outputs, tmp_path):
    run("emp-partition", inputs / "emp.csv", "-o", tmp_path / "out")
    assert contents(tmp_path / "out") == contents(hadoop_outputs["emp-partition", "emp.csv", 3])
