//! TPC-H's query 4.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let late = job.named_table("lineitem").filter("l_commitdate < l_receiptdate");
    job.named_table("orders")
        .filter("o_orderdate >= date '1993-07-01' and o_orderdate < date '1993-10-01'")
        .join(&late, [("o_orderkey", "l_orderkey")], Join::Semi)
        .group_by(["o_orderpriority"])
        .aggregate([("order_count", "count(*)")])
        .output();
}

export!(pipeline: query);
