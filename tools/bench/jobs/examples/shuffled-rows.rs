//! All rows, in a random order.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().shuffle(1).output();
}

export!(pipeline: query);
