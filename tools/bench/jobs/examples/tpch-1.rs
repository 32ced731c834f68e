//! TPC-H's query 1.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("lineitem")
        .filter("l_shipdate <= date '1998-09-02'")
        .with_columns([("price", "l_extendedprice * (1 - l_discount)")])
        .group_by(["l_returnflag", "l_linestatus"])
        .aggregate([
            ("sum_qty", "sum(l_quantity)"),
            ("sum_base_price", "sum(l_extendedprice)"),
            ("sum_disc_price", "sum(price)"),
            ("sum_charge", "sum(price * (1 + l_tax))"),
            ("avg_qty", "avg(l_quantity)"),
            ("avg_price", "avg(l_extendedprice)"),
            ("avg_disc", "avg(l_discount)"),
            ("count_order", "count(*)"),
        ])
        .output();
}

export!(pipeline: query);
