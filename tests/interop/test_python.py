"""Python scripts in the host. Each test holds both in the sandbox and with --unsandboxed."""

import json
import subprocess
from collections import Counter
from math import log

import pytest

import seeded
from bench.places import MRHOST, plugin
from harness import command, contents, rows, run
from python_jobs import FAULTS, ROLES, TFIDF, WORD_COUNT, install, lines, script, write

UNSANDBOXED = ["--unsandboxed"]


@pytest.fixture(params=[[], UNSANDBOXED], ids=["sandboxed", "unsandboxed"])
def way(request):
    return request.param


@pytest.mark.parametrize(
    "job",
    [[WORD_COUNT], ["wordcount", "--mapper", WORD_COUNT], [WORD_COUNT, "--mapper", plugin("wordcount")]],
    ids=["python", "python into rust", "rust into python"],
)
def test_word_count_equals_rusts(job, way, tmp_path):
    # Python also splits at Unicode's spaces, which the Rust job takes as parts of words.
    prose = [" ".join(line.split()) for line in seeded.prose(1, 20_000).split("\n")]
    text = lines(tmp_path, *prose, "naïve 😀 " + "long" * 100)
    run(*job, text, *way, "-r", 3, "-o", tmp_path / "python")
    run("wordcount", text, "-r", 3, "-o", tmp_path / "rust")
    assert len(contents(tmp_path / "rust")["part-r-00002"]) > 100
    assert contents(tmp_path / "python") == contents(tmp_path / "rust")


def test_every_role(way, tmp_path):
    files = {
        "sales.csv": "day,area,amount\n2024-01-01,north,1.50\n2024-01-01,north,\n2024-03-01,north,2\n"
        "2024-02-01,south,10.25\n2024-02-01,west,99\n",
        "refunds.txt": "south 02/02/2024\nsouth 15/01/2024\n",
        "closed.txt": "west\n",
    }
    write(tmp_path, files)
    inputs = ["--input", "sales=sales.csv", "--input", "refunds=refunds.txt", "--file", "closed=closed.txt"]
    run(ROLES, *way, *inputs, "-D", "refund=3", "-o", "out", "--report=report.json", cwd=tmp_path)

    assert contents(tmp_path / "out") == {
        "_SUCCESS": b"",
        "part-r-00000": b"north\t2024-03-01\t4.50\n",
        "part-r-00001": b"south\t2024-02-02\t4.25\n",
        "totals-r-00000": b"all\t2000-01-01\t4.50\n",
        "totals-r-00001": b"all\t2000-01-01\t4.25\n",
    }
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["plugin_counters"] == {"closed sales": 1}
    assert {"refund at 17 of refunds.txt", "finished 1 of 2"} <= set(report["log"])


FAILURES = {
    "invert 0": ["invert 0", 'File "job.py", line 19, in inverse', "return 1 // number", "ZeroDivisionError"],
    "mistype": ['yield "mistyped", 7', "in the value, expected bytes, not int"],
    "poison": ["in measure", "LookupError: no antidote"],
    "spin": ["--timeout"],
}


@pytest.mark.parametrize(("line", "expected"), FAILURES.items())
def test_a_failure_shows_the_jobs_own_lines(line, expected, way, tmp_path):
    message = run(FAULTS, lines(tmp_path, "invert 1", line), *way, "--timeout=1s", status=1)
    for words in expected:
        assert words in message
    assert "_run.py" not in message


def test_bad_records_and_random_numbers_are_the_same_both_ways(tmp_path):
    write(tmp_path, {"a.txt": "draw\ninvert x\ninvert 1\nmistype\n", "b.txt": "draw\n"})
    for name, way in ("inside", []), ("outside", UNSANDBOXED):
        run(FAULTS, "a.txt", "b.txt", *way, "--max-bad-records=2", "-o", name, cwd=tmp_path)
    inside = contents(tmp_path / "inside")
    assert inside == contents(tmp_path / "outside")
    assert inside["_bad-records.jsonl"].count(b"Traceback") == 2
    first_draw, second_draw, inverse = inside["part-r-00000"].splitlines()
    assert first_draw != second_draw
    assert inverse == b"inverse\t1"


def test_a_module_starts_afresh_for_each_split(way, tmp_path):
    write(tmp_path, {f"in/{number}.txt": "remember\nremember\n" for number in range(3)})
    assert run(FAULTS, tmp_path / "in", *way, "--threads=1") == "seen 1\t0\nseen 2\t0\n"


def test_a_reusable_mapper_is_set_up_once_for_many_files(way, tmp_path):
    source = """
        @mrhost.mapper(reusable=True)
        class Names:
            def __init__(self) -> None:
                mrhost.count("set-ups")

            def map(self, line: str) -> Iterator[tuple[str, str]]:
                yield line, mrhost.input_file()
    """
    write(tmp_path, {f"in/{number}": f"{number}\n" for number in range(4)})
    output = run(script(tmp_path, source), "in", *way, "--report=report.json", cwd=tmp_path)
    assert rows(output) == [(str(number), f"in/{number}") for number in range(4)]
    assert json.loads((tmp_path / "report.json").read_text())["plugin_counters"] == {"set-ups": 1}


SUMS = """
    def parse(line: str) -> Iterator[tuple[str, int]]:
        key, _, value = line.partition(" ")
        yield eval(key), eval(value)

    @mrhost.mapper
    def numbers(line: str) -> list[tuple[str, int]]:
        return list(parse(line)) if line else next(iter(()))

    @mrhost.combiner
    def add(total: int, value: int) -> int:
        return total + value
"""


@pytest.mark.parametrize("bad", ["'a' 0.5", "'a' 2**63", "7 1", "[] 1", "'a' 1/0", ""])
def test_folding_in_the_mapper_hides_no_bad_record(bad, way, tmp_path):
    text = lines(tmp_path, "'a' 1", "'b' -3", bad, "'a' 1", "'b' 1")
    run(script(tmp_path, SUMS), text, *way, "--max-bad-records=1", "-o", tmp_path / "out")
    output = contents(tmp_path / "out")
    assert output["part-r-00000"] == b"a\t2\nb\t-2\n"
    assert json.loads(output["_bad-records.jsonl"])["record"] == bad


@pytest.mark.parametrize(
    ("bad", "cause"),
    [("7", "a role yields pairs"), ("'a', 1, 1", "a role yields pairs"), ("int('x')", "invalid literal")],
)
def test_folding_in_the_mapper_tells_what_is_no_pair_from_an_exception(bad, cause, way, tmp_path):
    source = """
        @mrhost.mapper
        def anything(line: str) -> Iterator[tuple[str, int]]:
            yield eval(line)

        @mrhost.combiner
        def add(total: int, value: int) -> int:
            return total + value
    """
    text = lines(tmp_path, "'a', 1", bad, "'a', 2")
    run(script(tmp_path, source), text, *way, "--max-bad-records=1", "-o", tmp_path / "out")
    output = contents(tmp_path / "out")
    assert output["part-r-00000"] == b"a\t3\n"
    assert cause in output["_bad-records.jsonl"].decode()


def test_modules_and_packages_can_be_imported_at_any_point(way, tmp_path):
    source = """
        import importlib

        @mrhost.mapper
        def late(line: str) -> Iterator[tuple[str, str]]:
            import shlex, helpers.text, installed
            computed = importlib.import_module(line)
            yield helpers.text.shout(shlex.split(line)[0]), installed.WORD + computed.WORD
    """
    files = {
        "project/helpers/text.py": "shout = str.upper",
        "more/computed.py": "WORD = 'é'.encode('cp850').hex()",
    }
    installed = {
        "installed/__init__.py": """
            from importlib.resources import files
            from dependency import SUFFIX
            WORD = files(__name__).joinpath("word.txt").read_text() + SUFFIX
        """,
        "installed/word.txt": "data",
    }
    write(tmp_path, files)
    install(tmp_path / "site", "installed", installed, ["dependency"])
    install(tmp_path / "site", "dependency", {"dependency.py": "SUFFIX = '-'"})
    job = script(tmp_path / "project", source)
    output = run(
        job,
        *way,
        "--python-path",
        tmp_path / "more",
        piped=b"computed\n",
        settings={"PYTHONPATH": str(tmp_path / "site")},
    )
    assert output == "COMPUTED\tdata-82\n"


@pytest.mark.parametrize(
    ("source", "words"),
    [("def (:", "SyntaxError"), ("1 / 0", "line 4, in <module>"), ("", "the job has no role")],
)
def test_a_job_that_does_not_load_says_why(source, words, way, tmp_path):
    message = run(script(tmp_path, source), *way, status=1)
    assert "cannot load" in message
    assert words in message


def test_scripts_can_be_chained_checked_and_inspected(way, tmp_path):
    source = """
        @mrhost.mapper
        def by_count(pair: tuple[str, int]) -> Iterator[tuple[int, str]]:
            yield pair[1], pair[0]
    """
    text = lines(tmp_path, "a b a")
    assert run(WORD_COUNT, text, "--then", script(tmp_path, source), *way) == "1\tb\n2\ta\n"
    subprocess.run([MRHOST, "check", WORD_COUNT, text, *way], check=True)
    described = json.loads(subprocess.check_output([MRHOST, "inspect", "--json", WORD_COUNT, *way]))
    assert described["roles"].keys() == {"mapper", "combiner", "reducer"}


def test_a_row_is_passed_on_with_the_fields_that_the_job_does_not_name(way, tmp_path):
    source = """
        @dataclass
        class Row:
            keep: bool
            others: mrhost.Rest

        @mrhost.mapper(reducers=0, output_format="jsonl")
        def kept(row: Row) -> Iterator[tuple[None, Row]]:
            if row.keep:
                yield None, row
    """
    row = '{"keep":true,"a":[1.10,{"b":null}],"c":12345678901234567890123}\n'
    write(tmp_path, {"in.jsonl": row + '{"keep":false}\n'})
    assert run(script(tmp_path, source), tmp_path / "in.jsonl", *way) == row


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("input_format='lines:2'", ["#a,b", "#c,d"]),
        ("record_start='^#c'", ["#a,b", "#c,d"]),
        ("record_delimiter='\\n#c\\n'", ["#a,b", "d,"]),
        ("lines_per_task=3", ["#a #c b", "d"]),
        ("whole_files=True", ["#a #c b d"]),
    ],
)
def test_a_mapper_declares_the_shape_of_its_records(option, expected, tmp_path):
    source = f"""
        @mrhost.mapper({option})
        class Gather:
            def __init__(self) -> None:
                self.records = []

            def map(self, record: str) -> Iterator[tuple[str, None]]:
                self.records.append(record.replace("\\n", ","))

            def finish(self):
                yield " ".join(sorted(self.records)), None
    """
    output = run(script(tmp_path, source), lines(tmp_path, "#a", "b", "#c", "d"), "--split-size=1")
    assert [line for line in output.splitlines() if line] == expected


def test_tfidf_equals_a_plain_computation(way, tmp_path):
    documents = dict(enumerate(line.split() for line in seeded.prose(2, 300).split("\n")))
    records = (json.dumps({"id": f"d{id}", "text": " ".join(words)}) for id, words in documents.items())
    write(tmp_path, {"in.jsonl": "\n".join(records)})
    having = Counter(word for words in documents.values() for word in set(words))
    expected = {
        (f"d{id}", word): count / len(words) * log(len(documents) / having[word])
        for id, words in documents.items()
        for word, count in Counter(words).items()
    }
    output = run(TFIDF, tmp_path / "in.jsonl", *way, "--split-size=4K", "--output-format=jsonl")
    found = map(json.loads, output.split("\n")[:-1])
    assert {(row["id"], row["word"]): row["weight"] for row in found} == pytest.approx(expected)
    assert len(expected) > 100


def test_a_pipeline_with_a_loop_a_join_and_two_outputs(way, tmp_path):
    source = """
        def split(line: str) -> Iterator[tuple[str, int]]:
            return ((word, 1) for word in line.split())

        def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
            yield word, sum(counts)

        def halve(pair: tuple[str, int]) -> Iterator[tuple[str, int]]:
            word, count = pair
            mrhost.count("halved", count % 2 == 0)
            yield word, count if count % 2 else count // 2

        def label(pair: tuple[str, int]) -> Iterator[tuple[str, str]]:
            yield pair[0], f"of {pair[1]}"

        def both(word: str, values: Iterator[int | str]) -> Iterator[tuple[str, str]]:
            yield word, " ".join(map(str, values))

        @mrhost.pipeline
        def odd_parts(job: mrhost.Pipeline) -> None:
            counts = job.input().map(split).reduce(total)
            counts.output("counts")
            odd = counts.repeat_until_zero("halved", lambda last: last.map(halve).map_only())
            odd.pairs().join(counts.map(label)).reduce(both).output()
    """
    run(script(tmp_path, source), lines(tmp_path, "a " * 12, "b b"), *way, "-o", tmp_path / "out")
    output = contents(tmp_path / "out")
    assert output["part-r-00000"] == b"a\t3 of 12\nb\t1 of 2\n"
    assert output["_counts/part-r-00000"] == b"a\t12\nb\t2\n"


def test_stages_that_do_not_fit_fail_before_any_input_is_read(way, tmp_path):
    source = """
        def split(line: str) -> Iterator[tuple[str, int]]: ...
        def total(word: int, counts: Iterator[int]) -> Iterator[tuple[int, int]]: ...

        @mrhost.pipeline
        def misfit(job: mrhost.Pipeline) -> None:
            job.input().map(split).reduce(total).output()
    """
    # Standard input never ends.
    words = command(script(tmp_path, source), *way)
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        assert job.wait(timeout=300) == 1
        assert "the reducer `total` has i64 and i64, but the mapper emits text and i64" in job.stderr.read()
