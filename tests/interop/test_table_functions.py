"""A job's own functions in tables: what they get, what they may give, and how they fail."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import mrhost
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from harness import contents, guest, run
from python_jobs import lines, pipeline

PEOPLE = pa.table(
    {"name": ["ann", "bob", None, "dee"], "age": [31, None, 7, 31], "items": [[1], [], None, [2, 3]]}
)


def failure(table, **flags):
    with pytest.raises(mrhost.JobError) as caught:
        table.to_arrow(**flags)
    return str(caught.value)


def test_arguments_name_columns_and_closures_capture():
    least = 10
    table = mrhost.read(PEOPLE).filter(lambda age: age and age > least)
    table = table.select("age", all=lambda **row: len(row), loud=lambda name, mark="!": name.upper() + mark)
    assert list(table) == [{"age": 31, "loud": "ANN!", "all": 3}, {"age": 31, "loud": "DEE!", "all": 3}]


def test_a_column_hides_the_method_of_its_name():
    table = mrhost.read(PEOPLE).map(lambda row: {"n": len(row.items or []), "name": row["name"]})
    assert [(row.n, row.name) for row in table] == [(1, "ann"), (0, "bob"), (0, None), (2, "dee")]


def test_guessed_types_hold_every_kind_of_value():
    time = datetime(2024, 2, 29, 12, tzinfo=UTC)
    row = {
        "a": True,
        "b": 2.5,
        "c": Decimal("1.50"),
        "d": time.date(),
        "e": time,
        "f": b"\0",
        "g": [{"x": 1}],
        "h": [1, "x"],
    }
    assert list(mrhost.read(PEOPLE).limit(1).map(lambda _: row)) == [row]


def test_declared_rows_and_results():
    @dataclass
    class Person:
        name: str | None
        age: int = -1

    @dataclass
    class Fee:
        fee: Annotated[Decimal, mrhost.Scale(2)]
        since: date | None

    def fee(person: Person) -> Fee:
        return Fee(Decimal(person.age) / 4, None)

    table = mrhost.read(PEOPLE).map(fee).to_arrow()
    assert table["fee"].to_pylist() == list(map(Decimal, ["7.75", "-0.25", "1.75", "7.75"]))
    assert table.schema.field("since").type == pa.date32()


def test_a_later_value_of_another_type_says_how_to_declare_it():
    numbers = mrhost.read(pa.table({"n": range(5000)}))

    def half(row):
        return {"half": row.n // 2 if row.n < 4999 else row.n / 2}

    assert "`returns`" in failure(numbers.map(half), max_bad_records=10)
    assert numbers.map(half, returns={"half": float}).to_arrow()["half"][-1].as_py() == 2499.5
    assert "new column 'late'" in failure(numbers.map(lambda row: {"n": 1} if row.n < 4999 else {"late": 1}))
    assert "flat_map" in failure(numbers.map(lambda row: None))


def test_a_row_that_is_changed_after_it_was_given_keeps_its_values():
    def grow(row):
        seen = {"n": 0, "all": []}
        for seen["n"] in range(3):
            seen["all"].append(seen["n"])
            yield seen

    table = mrhost.read(PEOPLE).limit(1).flat_map(grow)
    assert table.to_arrow().to_pydict() == {"n": [0, 1, 2], "all": [[0], [0, 1], [0, 1, 2]]}


def test_groups_stream_in_order_across_batches():
    chance = random.Random(1)
    rows = [
        {"a": chance.choice("xyz"), "b": chance.randrange(2), "v": chance.random()} for _ in range(60_000)
    ]

    class Alternating:
        total = 0.0

        def add(self, v):
            self.total = v - self.total

        def result(self):
            return self.total

    def ends(key, rows):
        values = [row.v for row in rows]
        yield {
            "key": f"{key[0]}{key[1]}",
            "n": len(values),
            "is_sorted": values == sorted(values, reverse=True),
        }

    groups = mrhost.read(pa.Table.from_pylist(rows), memory="32M").group_by("a", "b")
    counts = sorted(Counter(f"{row['a']}{row['b']}" for row in rows).items())
    assert [tuple(row.values()) for row in groups.map_groups(ends, order_by="v desc")] == [
        (*each, True) for each in counts
    ]
    totals = {}
    for row in rows:
        totals[row["a"], row["b"]] = row["v"] - totals.get((row["a"], row["b"]), 0)
    assert {(row.a, row.b): row.mine for row in groups.aggregate(n="count(*)", mine=Alternating)} == totals


def test_the_class_of_map_batches_is_made_once_for_each_worker(tmp_path):
    class Model:
        def __init__(self):
            with (tmp_path / "made").open("a") as file:
                file.write("x")

        def __call__(self, batch):
            return {"double": pc.multiply(batch["n"], 2), "size": [len(batch)] * len(batch)}

    table = mrhost.read(pa.table({"n": range(300_000)}), threads=2).map_batches(Model, size=500).to_arrow()
    assert table["double"].to_pylist() == list(range(0, 600_000, 2))
    assert max(table["size"].to_pylist()) == 500
    assert len((tmp_path / "made").read_text()) <= 2


def test_unknown_json_works_as_dicts(tmp_path):
    events = [{"id": n, "body": {f"key{n}": {"deep": n}} if n % 2 else [n]} for n in range(3000)]
    (tmp_path / "events.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    job = pipeline(
        tmp_path,
        'job.table().map(lambda row: {"id": row.id, "kind": type(row.body).__name__, "body": row.body}).output()',
    )
    found = map(json.loads, run(job, tmp_path / "events.jsonl", "--output-format=jsonl").splitlines())
    assert list(found) == [event | {"kind": type(event["body"]).__name__} for event in events]


@pytest.mark.parametrize("mode", [[], ["--unsandboxed"]], ids=["sandboxed", "unsandboxed"])
def test_a_row_that_fails_is_a_bad_record_and_leaves_nothing(mode, tmp_path):
    source = "def both(row):\n    yield {'n': 1}\n    yield {'n': int(row.line)}\n"
    job, text = (
        pipeline(tmp_path, "job.table().flat_map(both).output()", source),
        lines(tmp_path, "5", "five", "6"),
    )
    message = run(job, text, *mode, status=1)
    assert "int(row.line)" in message
    assert "five" in message
    assert run(job, text, *mode, "--max-bad-records=1") == "1\n5\n1\n6\n"


def test_rejects_go_to_an_output_of_their_own(tmp_path):
    job = pipeline(
        tmp_path,
        'job.table().filter("line <> \'b\'", rejects="bees").filter(lambda line: line < "d", rejects="late").output()',
    )
    run(job, lines(tmp_path, *"abcd"), "-o", tmp_path / "out", "--output-format=jsonl")
    found = {name.split("/")[0][:5]: data for name, data in contents(tmp_path / "out").items() if data}
    assert found.pop("part-") == b'{"line":"a"}\n{"line":"c"}\n'
    assert {name: json.loads(data)["line"] for name, data in found.items()} == {"_bees": "b", "_late": "d"}
    assert "line <> 'b'" in json.loads(found["_bees"])["reject_reason"]


def test_tables_and_roles_convert_both_ways(tmp_path):
    roles = """
@dataclass
class Word:
    word: str
def count(row: Word) -> Iterator[tuple[str, int]]:
    yield row.word, 1
def add(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)
"""
    statements = """counts = job.table().select(word="words(line)").explode("word").pairs(count).reduce(add)
counts.table().sort("value desc").limit(2).output()"""
    assert run(pipeline(tmp_path, statements, roles), lines(tmp_path, "b a c", "c b c")) == "c\t3\nb\t2\n"


def test_a_loop_runs_its_rounds():
    table = mrhost.read(pa.table({"n": [1, 2]})).repeat(
        5, lambda table: table.union(table).distinct().select(n="n * 2")
    )
    assert [row.n for row in table] == [32, 64]


def test_a_mistake_names_the_nearest_column_before_any_task_runs():
    people = mrhost.read(PEOPLE)
    for table in (
        people.filter("agee > 1"),
        people.filter(lambda agee: 1),
        people.group_by("agee").top(1, "name"),
    ):
        assert "did you mean `age`" in failure(table)
    assert "text" in failure(people.select(x="name + 1"))


def test_a_sample_and_a_shuffle_follow_from_their_seed():
    numbers = mrhost.read(pa.table({"n": range(200_000)}))
    for step in lambda seed: numbers.sample(0.1, seed=seed), lambda seed: numbers.shuffle(seed=seed):
        first = step(1).to_arrow()
        assert first == step(1).to_arrow(threads=1, memory="32M")
        assert first != step(2).to_arrow()
    assert 19_000 < len(numbers.sample(0.1).to_arrow()) < 21_000
    assert sorted(first["n"].to_pylist()) == list(range(200_000))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_closures_of_rust(suffix, tmp_path):
    chance = random.Random(2)
    rows = [
        {"team": chance.choice("abc"), "text": " ".join(chance.choices(["x", "yy", "zzz"], k=3)), "n": n}
        for n in range(9000)
    ]
    mrhost.read(pa.Table.from_pylist(rows)).write(tmp_path / "in", output_format=suffix)
    run(guest("closures"), tmp_path / "in", "-o", tmp_path / "out", "--output-format=jsonl", "--memory=32M")

    def output(name):
        files = sorted(Path(tmp_path, "out").glob(name))
        return [tuple(json.loads(line).values()) for file in files for line in file.read_text().splitlines()]

    kept = [row for row in rows if row["n"] % 3]
    teams = {team: [row for row in kept if row["team"] == team] for team in "abc"}
    assert output("part-*") == [
        (team, len(own), sum(row["text"].count("z") for row in own)) for team, own in teams.items()
    ]
    assert output("_words/*") == [(word, row["n"]) for row in kept for word in row["text"].split()]
    assert output("_firsts/*") == [(row["text"].split()[0], row["n"] * 2) for row in kept]
    assert output("_latest/*") == [(team, row["n"]) for team, own in teams.items() for row in own[:-3:-1]]
    sizes = [size for _, size in output("_batches/*")]
    assert (sum(sizes), max(sizes)) == (len(kept), 100)


def test_json_of_mixed_types_is_compared_as_its_text(tmp_path):
    (tmp_path / "v.jsonl").write_text('{"v":"x","user":{"id":1}}\n{"v":7,"user":{"id":2}}\n')
    table = mrhost.read(tmp_path / "v.jsonl")
    assert list(table.select("v", is_x="v = 'x'", id="user.id")) == [
        {"v": "x", "is_x": True, "id": 1},
        {"v": 7, "is_x": False, "id": 2},
    ]
    assert "with_columns" in failure(table.select("user.id"))


def test_dates_and_amounts_that_were_read_as_text_have_no_order(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text('day,amount\n01/02/2024,$5.00\n12/25/2023,"$1,200.00"\n')
    sales = mrhost.read(path)
    for table in sales.sort("day"), sales.aggregate(most="max(amount)"), sales.filter("day > '06/01/2023'"):
        assert "`types`" in failure(table)
    assert sales.head(1) == [{"day": "01/02/2024", "amount": "$5.00"}]
    stated = mrhost.read(path, types={"day": "date", "amount": "decimal(9, 2)"}, date_order="mdy")
    assert stated.sort("day").head(1) == [{"day": date(2023, 12, 25), "amount": Decimal(1200)}]
    assert "no column" in failure(mrhost.read(path, types={"total price": "text"}))


def test_a_function_that_no_row_reaches_still_makes_its_column():
    table = mrhost.read(PEOPLE).filter("age > 99").select(loud=lambda name: name.upper())
    assert table.to_arrow().to_pydict() == {"loud": []}
