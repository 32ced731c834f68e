//! TPC-H's query 13.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let orders = job.named_table("orders").filter("o_comment not like '%special%requests%'");
    job.named_table("customer")
        .join(&orders, [("c_custkey", "o_custkey")], Join::Left)
        .group_by(["c_custkey"])
        .aggregate([("c_count", "count(o_orderkey)")])
        .group_by(["c_count"])
        .aggregate([("custdist", "count(*)")])
        .sort(["custdist desc", "c_count desc"])
        .output();
}

export!(pipeline: query);
