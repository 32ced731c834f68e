"""For each day of an access log: sessions, visitors, the 95th percentile of sizes, and the top pages."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import mrhost


def parse(row: mrhost.Row) -> dict[str, object]:
    client, _, _, stamp, zone, _, page, _, _, size, *_ = row.line.split()
    time = datetime.strptime(stamp + zone, "[%d/%b/%Y:%H:%M:%S%z]")
    return {"client": client, "time": time, "page": page, "size": 0 if size == "-" else int(size)}


def mark_sessions(_client: str, visits: Iterator[mrhost.Row]) -> Iterator[dict[str, object]]:
    last = None
    for visit in visits:
        yield visit | {"begins": last is None or visit.time - last > timedelta(minutes=30)}
        last = visit.time


@mrhost.pipeline
def traffic(job: mrhost.Pipeline) -> None:
    visits = job.table().map(parse).group_by("client").map_groups(mark_sessions, order_by="time")
    visits = visits.with_columns(day="time::date")
    counts = {"sessions": "count(*) filter (where begins)", "visitors": "count(distinct client)"}
    visits.group_by("day").aggregate(**counts, p95="quantile(size, 0.95)").output()
    hits = visits.group_by("day", "page").aggregate(hits="count(*)")
    hits.group_by("day").top(3, by="hits desc").output("top")
