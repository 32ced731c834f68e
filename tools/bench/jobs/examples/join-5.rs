//! Question 5 on joins of the database-like ops benchmark.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.named_table("left").join(&job.named_table("right"), [("id3", "id3")], Join::Inner).output();
}

export!(pipeline: query);
