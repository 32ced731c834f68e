//! Question 7 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().group_by(["id3"]).aggregate([("range", "max(v1) - min(v2)")]).output();
}

export!(pipeline: query);
