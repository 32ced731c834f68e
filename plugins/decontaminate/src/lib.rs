//! Drops the documents that share a long run of words with a second input, such as a test set. Case, Unicode forms,
//! spaces and punctuation make no difference. Each task holds the hashes of the second input's runs in memory.
//!
//!     mrhost run decontaminate corpus/ --input against=questions.jsonl -o clean

#[path = "../../corpus.rs"]
mod corpus;
#[path = "../../shingles.rs"]
mod shingles;

use std::collections::HashMap;
use std::num::NonZeroUsize;

use corpus::{Document, Verdicts};
use mrhost_sdk::prelude::*;
use shingles::{Hasher, shingles};

#[derive(Record)]
struct Example<'a> {
    text: &'a str,
}

fn decontaminate(job: &Pipeline) {
    let runs = job.named_input("against").map::<runs>().reduce::<distinct_runs>();
    corpus::output(&job.input().map_with::<look_for_runs>(&runs).map_only());
}

export!(pipeline: decontaminate);

#[mapper(reusable)]
fn runs(
    example: Example,
    out: &mut Output<u64, ()>,
    #[parameter(help = "how many words in a row a document must share", default = 13)] run: NonZeroUsize,
    #[state] hasher: &mut Hasher<false>,
) {
    let words = hasher.words(example.text);
    if words.len() < run.get() {
        task::count("decontaminate: texts too short to look for", 1);
    }
    shingles(words, run.get()).for_each(|hash| out.emit(hash, ()));
}

#[reducer]
fn distinct_runs(hash: u64, _repeats: Group<()>, out: &mut Output<u64, ()>) {
    out.emit(hash, ());
}

#[mapper(reusable, output_format = "jsonl")]
fn look_for_runs(
    document: Document,
    out: &mut Output<(), Document>,
    #[parameter(help = "how many words in a row a document must share", default = 13)] run: NonZeroUsize,
    #[side] known: &HashMap<u64, ()>,
    #[state] hasher: &mut Hasher<false>,
    #[state] verdicts: &Verdicts,
) -> Result<()> {
    ensure!(!known.is_empty(), "no text of the input `against` has {run} words; lower -D run");
    if shingles(hasher.words(document.text), run.get()).any(|hash| known.contains_key(&hash)) {
        verdicts.reject("contaminated", document, out);
    } else {
        verdicts.keep(document, out);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
