"""For each day of an access log: sessions, visitors, the 95th percentile of sizes, and the top pages."""

import re
from datetime import datetime, timedelta

import mrhost

REQUEST = re.compile(r'(\S+) \S+ \S+ \[(.+?)\] "\S+ (\S+)[^"]*" \d+ (\d+|-)')


def parse(row: mrhost.Row) -> dict[str, object]:
    client, time, page, size = REQUEST.match(row.line).groups()
    time = datetime.strptime(time, "%d/%b/%Y:%H:%M:%S %z")
    return {"client": client, "time": time, "page": page, "size": 0 if size == "-" else int(size)}


def mark_sessions(client, visits):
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
    visits.group_by("day", "page").aggregate(hits="count(*)").group_by("day").top(3, "hits desc").output(
        "top"
    )
