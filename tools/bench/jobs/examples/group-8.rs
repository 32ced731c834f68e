//! Question 8 on groups of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().select(["id6", "v3"]).filter("v3 is not null").group_by(["id6"]).top(2, ["v3 desc"]).output();
}

export!(pipeline: query);
