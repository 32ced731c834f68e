//! TPC-H's third query: the ten orders of one market segment with the most revenue still to ship on a day.
//!
//!     mrhost run shipping-priority.wasm --input customer=customer.parquet --input orders=orders.parquet \
//!         --input lineitem=lineitem.parquet -D segment=MACHINERY

use mrhost_sdk::prelude::*;

fn shipping_priority(job: &Pipeline) {
    job.defaults(&[("segment", "BUILDING"), ("date", "1995-03-15")]);
    let customers = job.named_table("customer").filter("c_mktsegment = $segment");
    let orders = job.named_table("orders").filter("o_orderdate < $date::date");
    let wanted = orders.join(&customers, [("o_custkey", "c_custkey")], Join::Semi);
    job.named_table("lineitem")
        .filter("l_shipdate > $date::date")
        .join(&wanted, [("l_orderkey", "o_orderkey")], Join::Inner)
        .group_by(["l_orderkey", "o_orderdate", "o_shippriority"])
        .aggregate([("revenue", "sum(l_extendedprice::decimal(15, 2) * (1 - l_discount::decimal(15, 2)))")])
        .sort(["revenue desc", "o_orderdate"])
        .limit(10)
        .select(["l_orderkey", "revenue", "o_orderdate", "o_shippriority"])
        .output();
}

export!(pipeline: shipping_priority);
