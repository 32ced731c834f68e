"""Tables of `mrhost.read`, from a program and in a real Jupyter kernel."""

import re
import subprocess
import sys

import mrhost
import pandas
import polars
import psutil
import pyarrow as pa
import pytest
from jupyter_client.manager import start_new_kernel

from bench.places import ROOT, plugin
from python_jobs import lines, script, write
from servers import wait_for


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "guest-sdk/python"))
    manager, client = start_new_kernel(cwd=str(tmp_path))
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def cell(client, code):
    """What the cell shows, by its kind."""
    shown = {}
    reply = client.execute_interactive(
        code, timeout=120, output_hook=lambda message: shown.update(message["content"].get("data", {}))
    )
    assert reply["content"]["status"] == "ok", reply["content"]
    return shown


def test_cells_run_their_functions_and_keep_earlier_steps(kernel, tmp_path):
    _, client = kernel
    lines(tmp_path, "<b>a</b>", "bb", "ccc")
    cell(client, "import mrhost, dataclasses\nmark = '!'")
    steps = """
@dataclasses.dataclass
class Loud:
    text: str
def loud(row) -> Loud:
    with open("calls", "a") as calls:
        calls.write("x")
    return Loud(row.line + mark)
table = mrhost.read("lines.txt", work_dir="work").map(loud)
table.filter(lambda text: len(text) > LEAST).to_pandas().text.tolist()"""
    assert cell(client, steps.replace("LEAST", "3"))["text/plain"] == "['<b>a</b>!', 'ccc!']"
    assert cell(client, "\n" + steps.replace("LEAST", "4"))["text/plain"] == "['<b>a</b>!']"
    assert (tmp_path / "calls").read_text() == "xxx"
    assert cell(client, "mark = '?'\n" + steps.replace("LEAST", "4"))["text/plain"] == "['<b>a</b>?']"
    assert "<td>&lt;b&gt;a&lt;/b&gt;?</td>" in cell(client, "table")["text/html"]


def test_a_long_job_shows_progress_and_an_interrupt_ends_it(kernel, tmp_path):
    manager, client = kernel
    lines(tmp_path, *map(str, range(1000)))
    cell(client, "import mrhost, time")
    client.execute("mrhost.read('lines.txt').filter(lambda line: time.sleep(0.025)).write('out')")
    while (message := client.get_iopub_msg(timeout=60))["msg_type"] != "stream":
        pass
    assert re.search("mapping: ", message["content"]["text"])
    manager.interrupt_kernel()
    assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    wait_for(lambda: not psutil.Process(manager.provisioner.pid).children(), "the job to end")
    assert not (tmp_path / "out").exists()
    assert cell(client, "len(mrhost.read('lines.txt').head(3))")["text/plain"] == "3"


def test_a_change_to_an_imported_module_is_not_hidden_by_the_work_folder(tmp_path):
    main = """
        import mrhost, helper
        print(mrhost.read("lines.txt", work_dir="work").select(n=helper.size).head())
    """
    lines(tmp_path, "abc")
    for factor in 1, 20:
        write(tmp_path, {"main.py": main, "helper.py": f"def size(line):\n    return len(line) * {factor}\n"})
        program = [
            sys.executable,
            "-c",
            f"import sys; sys.path += ['{ROOT}/guest-sdk/python']; exec(open('main.py').read())",
        ]
        assert subprocess.check_output(program, cwd=tmp_path, text=True) == f"[{{'n': {3 * factor}}}]\n"


def test_frames_files_and_earlier_results_are_read_alike(tmp_path):
    counted = mrhost.run(plugin("wordcount"), lines(tmp_path, "a b b"))
    (tmp_path / "names.txt").write_text("key|name\na|Ann\nb|Bob\n")
    names = mrhost.read(tmp_path / "names.txt", format="csv", delimiter="|")
    written = mrhost.read(counted).join(names, on="key").write(tmp_path / "out.parquet")
    ages, towns = (
        pandas.DataFrame({"key": ["b"], "age": [5]}),
        polars.DataFrame({"key": ["b"], "town": ["Ely"]}),
    )
    table = mrhost.read(written).join(mrhost.read(ages), "key").join(mrhost.read(towns), "key")
    assert table.to_pandas().to_dict("records") == [
        {"key": "b", "value": 2, "name": "Bob", "age": 5, "town": "Ely"}
    ]


def test_write_takes_the_flags_of_an_output(tmp_path):
    def write_days(days, **flags):
        rows = pa.table({"day": days, "n": [len(days)] * len(days)})
        result = mrhost.read(rows).write(tmp_path / "t", output_format="parquet", partition_by="day", **flags)
        assert {file.parent.name for file in result.files()} == {"day=mon", "day=tue"}
        return sorted((row.day, row.n) for row in mrhost.read(tmp_path / "t"))

    assert write_days(["mon", "tue"]) == [("mon", 2), ("tue", 2)]
    assert write_days(["tue"], append=True) == [("mon", 2), ("tue", 1), ("tue", 2)]
    assert write_days(["tue"], overwrite_partitions=True) == [("mon", 2), ("tue", 1)]


def test_a_script_that_a_program_applies_stays_in_the_sandbox(tmp_path):
    source = """
        import sys

        @dataclass
        class Row:
            n: int

        @mrhost.mapper(reducers=0)
        def where(row: Row) -> Iterator[tuple[None, str]]:
            yield None, sys.platform
    """
    table = (
        mrhost.read(pa.table({"n": [1]}))
        .filter(lambda n: sys.platform != "wasi")
        .apply(script(tmp_path, source))
    )
    assert [list(row.values()) for row in table] == [["wasi"]]
