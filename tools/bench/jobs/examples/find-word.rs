//! The lines that have a word, as the filter of a table.

use mrhost_sdk::prelude::*;

fn query(job: &Pipeline) {
    job.table().filter("contains(line, $pattern)").select(["line"]).output();
}

export!(pipeline: query);
