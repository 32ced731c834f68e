"""Each order with its customer and its exact total. Run it with `-o DIR --partition-by day`."""

import mrhost


@mrhost.pipeline
def etl(job: mrhost.Pipeline) -> None:
    items = job.table("items", types={"price": "decimal(12, 2)"})
    totals = items.group_by("order_id").aggregate(total="sum(quantity * price)")
    orders = job.table("orders").join(totals, on="order_id", how="left")
    orders = orders.join(job.table("customers"), on="customer_id", how="left")
    orders.with_columns(total="coalesce(total, 0)", day="ordered_at::date").output(format="parquet")
