//! Question 10 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table()
        .group_by(["id1", "id2", "id3", "id4", "id5", "id6"])
        .aggregate([("v3", "sum(v3)"), ("count", "count(*)")])
        .output();
}

export!(pipeline: query);
