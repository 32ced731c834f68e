//! TPC-H's query 18.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let items = job.named_table("lineitem");
    let large =
        items.group_by(["l_orderkey"]).aggregate([("quantity", "sum(l_quantity)")]).filter("quantity > 300");
    let orders = job.named_table("orders").join(&large, [("o_orderkey", "l_orderkey")], Join::Semi).join(
        &job.named_table("customer"),
        [("o_custkey", "c_custkey")],
        Join::Inner,
    );
    items
        .join(&orders, [("l_orderkey", "o_orderkey")], Join::Inner)
        .group_by(["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"])
        .aggregate([("quantity", "sum(l_quantity)")])
        .sort(["o_totalprice desc", "o_orderdate"])
        .limit(100)
        .output();
}

export!(pipeline: query);
