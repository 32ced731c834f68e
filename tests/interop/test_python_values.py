"""What the SDK's own tests say of values holds in a real job, wherever it runs."""

import pytest

from harness import run
from python_jobs import lines, script, write

WAYS = pytest.mark.parametrize("way", [[], ["--unsandboxed"]], ids=["sandboxed", "unsandboxed"])


@WAYS
def test_objects_and_decimals_cross_the_shuffle_unchanged(way, tmp_path):
    source = """
        from dataclasses import field
        from decimal import Decimal
        from typing import Annotated

        Wei = Annotated[Decimal, mrhost.Scale(18)]

        @dataclass
        class Payment:
            amount: Wei
            dollars: int
            tokens: int = field(init=False, default=0)

            def __post_init__(self):
                self.dollars *= 100

        @mrhost.mapper
        def tag(payment: Payment) -> Iterator[tuple[None, Payment]]:
            payment.tokens = 7
            yield None, payment

        @mrhost.reducer
        def total(key: None, payments: Iterator[Payment]) -> Iterator[tuple[Wei, str]]:
            kept = list(payments)
            yield sum(each.amount for each in kept), f"{kept[0].dollars} {kept[0].tokens}"
            if len(kept) == 1:
                list(payments)
    """
    job, rows = script(tmp_path, source), "amount,dollars\n123456789012.123456789012345678,1\n"
    write(tmp_path, {"one.csv": rows, "two.csv": rows + "0.000000000000000001,2\n"})
    assert run(job, tmp_path / "two.csv", *way) == "123456789012.123456789012345679\t100 7\n"
    assert "only once" in run(job, tmp_path / "one.csv", *way, status=1)


def test_a_class_that_changes_its_fields_cannot_read_another_plugins_pairs(tmp_path):
    source = """
        @dataclass
        class Price:
            cents: int

            def __post_init__(self):
                self.cents *= 100

        @mrhost.mapper
        def keep(price: Price) -> Iterator[tuple[None, Price]]:
            yield None, price
    """
    arguments = [script(tmp_path, source), lines(tmp_path, "cents", "1"), "--format=csv"]
    assert run(*arguments) == "100\n"
    assert "sets fields as it is made" in run(*arguments, "--repeat=2", status=1)
