//! TPC-H's query 12.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    let items = job
        .named_table("lineitem")
        .filter(
            "l_shipmode in ('MAIL', 'SHIP') and l_commitdate < l_receiptdate and l_shipdate < l_commitdate",
        )
        .filter("l_receiptdate >= date '1994-01-01' and l_receiptdate < date '1995-01-01'");
    job.named_table("orders")
        .join(&items, [("o_orderkey", "l_orderkey")], Join::Inner)
        .with_columns([("is_high", "o_orderpriority in ('1-URGENT', '2-HIGH')")])
        .group_by(["l_shipmode"])
        .aggregate([
            ("high", "count(*) filter (where is_high)"),
            ("low", "count(*) filter (where not is_high)"),
        ])
        .output();
}

export!(pipeline: query);
