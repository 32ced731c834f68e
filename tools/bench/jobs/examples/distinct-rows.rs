//! The first row of each `id3` and `id6`.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().distinct(["id3", "id6"]).output();
}

export!(pipeline: query);
