//! Question 5 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table()
        .group_by(["id6"])
        .aggregate([("v1", "sum(v1)"), ("v2", "sum(v2)"), ("v3", "sum(v3)")])
        .output();
}

export!(pipeline: query);
