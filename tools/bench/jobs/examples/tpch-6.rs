//! TPC-H's query 6.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("lineitem")
        .filter("l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'")
        .filter("l_discount between 0.05 and 0.07 and l_quantity < 24")
        .aggregate([("revenue", "sum(l_extendedprice * l_discount)")])
        .output();
}

export!(pipeline: query);
