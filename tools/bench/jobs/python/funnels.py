from collections.abc import Iterator

import mrhost
from logic import outcome


def follow(_visitor: int, events: Iterator[mrhost.Row]) -> Iterator[dict[str, str]]:
    yield {"outcome": outcome((event.time, event.action) for event in events)}


@mrhost.pipeline
def query(job: mrhost.Pipeline) -> None:
    events = job.table().filter("action <> 'ping'").select("visitor", "time", "action")
    outcomes = events.group_by("visitor").map_groups(follow, order_by="time")
    outcomes.group_by("outcome").aggregate(visitors="count(*)").output()
