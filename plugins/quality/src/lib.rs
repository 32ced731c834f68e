//! Drops the documents that break one of Gopher's rules for quality and repetition (Rae and others, 2021).
//!
//!     mrhost run quality corpus/ -D rejects=true -o kept

#[path = "../../corpus.rs"]
mod corpus;
mod repetition;
mod rules;

use corpus::{Document, Verdicts};
use mrhost_sdk::prelude::*;
use rules::Rules;

fn quality(job: &Pipeline) {
    corpus::output(&job.input().map::<check_quality>().map_only());
}

export!(pipeline: quality);

#[mapper(reusable, output_format = "jsonl")]
fn check_quality(
    document: Document,
    out: &mut Output<(), Document>,
    #[state] rules: &Rules,
    #[state] verdicts: &Verdicts,
) {
    match rules.first_broken(document.text) {
        Some(rule) => verdicts.reject(rule, document, out),
        None => verdicts.keep(document, out),
    }
}

#[cfg(test)]
mod tests;
