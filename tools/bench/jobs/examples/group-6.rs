//! Question 6 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().group_by(["id4", "id5"]).aggregate([("median", "median(v3)"), ("sd", "stddev(v3)")]).output();
}

export!(pipeline: query);
