//! Question 4 on joins of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("left").join(&job.named_table("right"), [("id5", "id5")], Join::Inner).output();
}

export!(pipeline: query);
