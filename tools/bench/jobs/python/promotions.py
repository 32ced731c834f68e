"""TPC-H's query 14."""

import mrhost


@mrhost.pipeline
def query(job: mrhost.Pipeline) -> None:
    items = job.table("lineitem").filter("l_shipdate >= date '1995-09-01' and l_shipdate < date '1995-10-01'")
    sold = items.join(job.table("part"), on={"l_partkey": "p_partkey"})
    sold = sold.with_columns(price="l_extendedprice * (1 - l_discount)")
    sold.aggregate(promo_revenue="100 * sum(price) filter (where p_type like 'PROMO%') / sum(price)").output()
