//! Question 4 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table()
        .group_by(["id4"])
        .aggregate([("v1", "avg(v1)"), ("v2", "avg(v2)"), ("v3", "avg(v3)")])
        .output();
}

export!(pipeline: query);
