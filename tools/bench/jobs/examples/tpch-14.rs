//! TPC-H's query 14.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("lineitem")
        .filter("l_shipdate >= date '1995-09-01' and l_shipdate < date '1995-10-01'")
        .join(&job.named_table("part"), [("l_partkey", "p_partkey")], Join::Inner)
        .with_columns([("price", "l_extendedprice * (1 - l_discount)")])
        .aggregate([("promo_revenue", "100 * sum(price) filter (where p_type like 'PROMO%') / sum(price)")])
        .output();
}

export!(pipeline: query);
