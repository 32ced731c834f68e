//! TPC-H's query 10.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let orders = job
        .named_table("orders")
        .filter("o_orderdate >= date '1993-10-01' and o_orderdate < date '1994-01-01'");
    job.named_table("lineitem")
        .filter("l_returnflag = 'R'")
        .join(&orders, [("l_orderkey", "o_orderkey")], Join::Inner)
        .join(&job.named_table("customer"), [("o_custkey", "c_custkey")], Join::Inner)
        .join(&job.named_table("nation"), [("c_nationkey", "n_nationkey")], Join::Inner)
        .group_by(["c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment"])
        .aggregate([("revenue", "sum(l_extendedprice * (1 - l_discount))")])
        .sort(["revenue desc"])
        .limit(20)
        .output();
}

export!(pipeline: query);
