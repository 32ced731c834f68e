"""What newcomers get wrong in a Python job is an error or a warning that names the cause."""

import pytest

from harness import run
from python_jobs import lines, script

HALVING = """
    def parse(line: str) -> Iterator[tuple[int, None]]:
        mrhost.count("lines")
        yield int(line), None

    def halve(pair: tuple[int, None], *, lines: int) -> Iterator[tuple[int, None]]:
        if pair[0] > lines:
            mrhost.count("large")
        yield pair[0] // 2, None

    @mrhost.pipeline
    def job(job: mrhost.Pipeline) -> None:
        numbers = job.input().map(parse).map_only()
        count = numbers.counter("{side}")
        numbers.repeat_until_zero("{until}", lambda last: last.map(halve, lines=count).map_only()).output()
"""


@pytest.mark.parametrize(
    ("side", "until", "meant"), [("line", "large", "lines"), ("lines", "Large", "large")]
)
def test_a_misspelt_counter_is_an_error(side, until, meant, tmp_path):
    job = script(tmp_path, HALVING.format(side=side, until=until))
    assert f"counted only `{meant}`" in run(job, lines(tmp_path, "8"), status=1)


def test_a_loop_with_nothing_to_do_gets_no_warning(tmp_path):
    job = script(tmp_path, HALVING.format(side="lines", until="large"))
    assert run(job, lines(tmp_path, "1"), "--strict") == "0\n"


@pytest.mark.parametrize("result", ["'US', 'DE'", "[{'a': 1, 'b': 2}]"])
def test_text_of_two_characters_is_no_pair(result, tmp_path):
    source = f"""
        @mrhost.mapper
        def countries(line: str) -> Iterator[tuple[str, str]]:
            return {result}
    """
    assert "a role yields pairs" in run(script(tmp_path, source), lines(tmp_path, "a"), status=1)


def test_a_job_without_a_mapper_says_so_when_its_input_has_no_pairs(tmp_path):
    source = """
        @mrhost.reducer
        def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
            yield word, sum(counts)
    """
    assert "has no mapper" in run(script(tmp_path, source), lines(tmp_path, "a b"), status=1)


def test_a_parameter_must_follow_a_star(tmp_path):
    source = """
        @mrhost.mapper
        def long(line: str, least: int) -> Iterator[tuple[str, int]]:
            yield line, least
    """
    assert "after a `*`" in run(script(tmp_path, source), lines(tmp_path, "a"), status=1)


@pytest.mark.parametrize("flags", [[], ["--unsandboxed"]])
def test_a_script_that_starts_a_job_at_its_top_level_is_stopped(flags, tmp_path):
    job = script(tmp_path, "mrhost.run('missing.py')")
    assert "__main__" in run(job, lines(tmp_path, "a"), *flags, status=1)


def test_time_zones_need_no_package(tmp_path):
    source = """
        import datetime, zoneinfo

        @mrhost.mapper
        def offset(zone: str) -> Iterator[tuple[str, str]]:
            yield zone, datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo(zone)).strftime("%z")
    """
    zones = lines(tmp_path, "Europe/Berlin")
    assert run(script(tmp_path, source), zones) == "Europe/Berlin\t+0200\n"
