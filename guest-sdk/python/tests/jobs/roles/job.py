"""Every role, and all that a role can ask of its task: the sales of each region, the latest day first."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import mrhost
from mrhost import partitioner as router

Money = Annotated[Decimal, mrhost.Scale(2)]


@dataclass
class Sale:
    region: Annotated[str, mrhost.Column("area")]
    day: date
    amount: Money = Decimal(1)


@dataclass
class Key:
    region: str
    day: mrhost.Secondary[mrhost.Descending[date]]


@mrhost.mapper(input="sales")
class Sales:
    def __init__(self) -> None:
        self.closed = mrhost.side_file("closed").read().split()

    def map(self, sale: Sale) -> Iterator[tuple[Key, Money]]:
        if sale.region in self.closed:
            mrhost.count("closed sales")
        else:
            yield Key(sale.region, sale.day), sale.amount


@mrhost.mapper(input="refunds")
def refunds(line: str, *, refund: Annotated[int, "what is paid back"] = 5) -> Iterator[tuple[Key, Money]]:
    print("refund at", mrhost.offset(), "of", mrhost.input_file())
    region, day = line.split()
    yield Key(region, datetime.strptime(day, "%d/%m/%Y").date()), Decimal(-refund)


@mrhost.combiner
def add(total: Money, amount: Money) -> Money:
    return total + amount


@router(reducers=2)
def north_first(key: Key, _amount: Money, reducers: int) -> int:
    return 0 if key.region == "north" else reducers - 1


@mrhost.reducer
class Totals:
    def __init__(self) -> None:
        self.all = Decimal(0)

    def reduce(self, key: Key, amounts: Iterator[Money]) -> Iterator[tuple[str, tuple[date, Money]]]:
        total = sum(amounts, Decimal(0))
        self.all += total
        yield key.region, (key.day, total)

    def finish(self) -> None:
        mrhost.log(f"finished {mrhost.partition()} of {mrhost.reducers()}")
        mrhost.emit_to("totals", "all", (date(2000, 1, 1), self.all))
