//! Question 2 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().group_by(["id1", "id2"]).aggregate([("v1", "sum(v1)")]).output();
}

export!(pipeline: query);
