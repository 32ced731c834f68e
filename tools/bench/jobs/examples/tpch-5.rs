//! TPC-H's query 5.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let asia = job.named_table("region").filter("r_name = 'ASIA'");
    let nations = job.named_table("nation").join(&asia, [("n_regionkey", "r_regionkey")], Join::Inner);
    let customers = job.named_table("customer").join(&nations, [("c_nationkey", "n_nationkey")], Join::Inner);
    let orders = job
        .named_table("orders")
        .filter("o_orderdate >= date '1994-01-01' and o_orderdate < date '1995-01-01'")
        .join(&customers, [("o_custkey", "c_custkey")], Join::Inner);
    job.named_table("lineitem")
        .join(&orders, [("l_orderkey", "o_orderkey")], Join::Inner)
        .join(
            &job.named_table("supplier"),
            [("l_suppkey", "s_suppkey"), ("c_nationkey", "s_nationkey")],
            Join::Inner,
        )
        .group_by(["n_name"])
        .aggregate([("revenue", "sum(l_extendedprice * (1 - l_discount))")])
        .sort(["revenue desc"])
        .output();
}

export!(pipeline: query);
