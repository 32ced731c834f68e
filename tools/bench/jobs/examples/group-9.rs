//! Question 9 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().group_by(["id2", "id4"]).aggregate([("r2", "pow(corr(v1, v2), 2)")]).output();
}

export!(pipeline: query);
