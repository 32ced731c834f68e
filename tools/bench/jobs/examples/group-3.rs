//! Question 3 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().group_by(["id3"]).aggregate([("v1", "sum(v1)"), ("v3", "avg(v3)")]).output();
}

export!(pipeline: query);
