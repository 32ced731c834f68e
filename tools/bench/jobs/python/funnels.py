from collections.abc import Iterator
from typing import NamedTuple

import mrhost
from logic import outcome


class Event(NamedTuple):
    time: int
    action: str


def follow(_visitor: int, events: Iterator[Event]) -> Iterator[dict[str, str]]:
    yield {"outcome": outcome(events)}


@mrhost.pipeline
def query(job: mrhost.Pipeline) -> None:
    events = job.table().filter("action <> 'ping'").select("visitor", "time", "action")
    outcomes = events.group_by("visitor").map_groups(follow, order_by="time")
    outcomes.group_by("outcome").aggregate(visitors="count(*)").output()
