//! Question 3 on joins of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("left").join(&job.named_table("right"), [("id2", "id2")], Join::Left).output();
}

export!(pipeline: query);
