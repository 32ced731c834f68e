"""Expressions and `apply` come from a plugin that nobody trusts, and run outside the sandbox."""

import shutil
import subprocess

import duckdb
import pytest

from bench.places import MRHOST, plugin
from harness import command, run
from peak_memory import CODE_MIB, peak_mib
from python_jobs import lines, pipeline

SLACK_MIB = 64
DOUBLED = "line"
for _ in range(40):
    DOUBLED = f"replace({DOUBLED}, 'a', 'aa')"
HOSTILE = {
    "now()": "no function",
    "random()": "no function",
    "read_text('/etc/passwd')": "no function",
    "(select 1)": "in `",
    "repeat(line, 2000000000)": "32M",
    "repeat('a', 2000000000)": "32M",
    "lpad(line, length(line) * 1000000000)": "must be constant",
    DOUBLED: "too much memory",
    "(" * 900 + "1" + ")" * 900: "in `",
    "1" + " + 1" * 20_000: "2000 names",
    "regexp_matches(line, '((a{100}){100}){100}')": "2000 characters",
    "case repeat(repeat('a', 1000), 4000) " + "when line then 1 " * 100 + "end": "32M",
    "9223372036854775807 + length(line)": "verflow",
    "1 // (length(line) - length(line))": "zero",
    "cast(null as int[2000000000])": "in `",
}


@pytest.mark.parametrize(("expression", "message"), HOSTILE.items(), ids=range(len(HOSTILE)))
def test_a_hostile_expression_is_refused_within_the_budget(expression, message, tmp_path):
    job = pipeline(tmp_path, f"job.table().select(x={expression!r}).output()")
    ended, peak = peak_mib(command(job, lines(tmp_path, "aaa"), "--memory=256M"))
    assert ended.returncode in (1, 2)
    assert message.encode() in ended.stderr
    assert b"panicked" not in ended.stderr
    assert peak + CODE_MIB < 256 + SLACK_MIB


@pytest.mark.parametrize(
    "expression",
    ["array_length([n" + ", 1" * 2000 + "])", "array_has([1" + ", 1" * 8000 + "], n)"],
    ids=["made", "searched"],
)
def test_a_long_list_is_not_made_for_all_rows_at_once(expression, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + "1\n" * 8192)
    condition = f"--where=({expression})::int > 0"
    ended, peak = peak_mib([MRHOST, "cat", tmp_path / "t.csv", condition, "--output-format=text"])
    assert ended.stdout == b"1\n" * 8192, ended.stderr
    assert peak < 128


def test_an_applied_plugin_cannot_name_an_input_of_the_job(tmp_path):
    pipeline(tmp_path, 'job.table().output("unused")\njob._graph.add_output("", {"input": "other"})').rename(
        tmp_path / "thief.py"
    )
    job = pipeline(tmp_path, 'job.table().apply("thief.py").output()\njob.table("other").output("other")')
    text = lines(tmp_path, "a")
    assert "was not given" in run(job, text, f"--input=other={text}", "-o", tmp_path / "out", status=1)


def test_a_pattern_takes_linear_time(tmp_path):
    job = pipeline(
        tmp_path,
        """job.table().select(a="regexp_matches(line, '(a*)*b')", b="line like '%a%a%a%a%a%a%b'").output()""",
    )
    assert run(job, lines(tmp_path, "a" * 100_000)) == "false\tfalse\n"


def test_rows_without_end_reach_the_quota(tmp_path):
    job = pipeline(
        tmp_path,
        'job.table().repeat(8, lambda rows: rows.join(rows.select("line"), "line")).aggregate(n="count(*)").output()',
    )
    assert "--max-emit" in run(job, lines(tmp_path, *"aaaa"), "--max-emit=50M", status=1)


def test_a_parameter_is_never_sql(tmp_path):
    job = pipeline(tmp_path, 'job.table().filter("line = $word").output()')
    assert run(job, lines(tmp_path, "a", "' or true --"), "-Dword=' or true --") == "' or true --\n"


def test_a_job_applies_only_what_is_standard_beside_it_or_given(tmp_path):
    (tmp_path / "own").mkdir()
    shutil.copy(plugin("wordcount"), tmp_path / "secret.wasm")
    (tmp_path / "own/link.wasm").symlink_to(tmp_path / "secret.wasm")
    text = lines(tmp_path, "a a")

    def applied(name, *flags, status=0):
        return run(
            pipeline(tmp_path / "own", f"job.table().apply({name!r}).output()"),
            text,
            *flags,
            status=status,
            cwd=tmp_path,
        )

    for name in "../secret.wasm", str(tmp_path / "secret.wasm"), "secret.wasm", "secret", "link.wasm":
        assert "apply" in applied(name, status=2)
    shutil.copy(plugin("wordcount"), tmp_path / "own/mine.wasm")
    assert (
        applied("wordcount")
        == applied("mine.wasm")
        == applied("given", "--file=given=secret.wasm")
        == "a\t2\n"
    )


def test_joins_and_groups_of_several_times_the_budget_stay_within_it(tmp_path):
    rows = tmp_path / "rows.parquet"
    duckdb.execute(
        f"COPY (SELECT if(i % 2 = 0, 0, i) AS hot, i, md5(i::VARCHAR) AS text FROM range(3000000) AS t(i)) TO '{rows}'"
    )
    statements = """rows = job.table()
joined = rows.join(rows.select("i", other="text"), on={"hot": "i"}).distinct("text").shuffle()
groups = joined.group_by("hot").aggregate(n="count(distinct text)", middle="median(i)")
groups.aggregate(groups="count(*)", largest="max(n)", middles="sum(middle)::bigint").output()"""
    job = pipeline(tmp_path, statements)
    # Python's runtime is compiled by the first run, and takes room of its own.
    run(job, rows, "--limit=1")
    _, idle = peak_mib(command(job, rows, "--memory=64M", "--limit=1"))
    ended, peak = peak_mib(command(job, rows, "--memory=64M"))
    assert ended.stdout.decode() == f"1500001\t1500000\t{1_500_000**2 + 1_499_999}\n", ended.stderr
    assert peak - idle < 64 + SLACK_MIB


def test_cat_takes_expressions(tmp_path):
    (tmp_path / "t.csv").write_text("name,n\na,1\nb,20\n")
    arguments = [
        MRHOST,
        "cat",
        tmp_path / "t.csv",
        "--where=n > 5",
        "--select=upper(name) as loud, n + 1 as next",
        "--output-format=csv",
    ]
    assert subprocess.check_output(arguments, text=True) == "loud,next\nB,21\n"
