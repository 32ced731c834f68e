//! Removes the lines or paragraphs that many documents have, such as menus and notices, from all of them. A document
//! that has no other text is dropped. No stage holds more than one document's lines in memory.
//!
//!     mrhost run dedup-lines corpus/ -D documents=100 -o clean

#[path = "../../corpus.rs"]
mod corpus;
mod units;

use corpus::{Document, REJECTS, Verdicts};
use mrhost_sdk::prelude::*;
use units::{Hash, Unit};

/// The number of a document's file, and its offset there: a name that sorts in input order.
type Place = (u32, u64);

fn dedup_lines(job: &Pipeline) {
    let common = job.input().map::<by_unit>().reduce::<find_common>();
    corpus::output(
        &common.pairs().join(job.input().map::<by_place>()).total_order().reduce::<remove_common>(),
    );
}

export!(pipeline: dedup_lines);

#[mapper]
fn by_unit(
    document: Document,
    out: &mut Output<Hash, Place>,
    #[parameter(help = "what to compare: lines or paragraphs", default = "lines")] unit: &Unit,
) {
    let place = (task::file_number(), out.offset());
    let mut hashes: Vec<Hash> = unit.split(document.text).filter_map(units::hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.into_iter().for_each(|hash| out.emit(hash, place));
}

#[reducer]
fn find_common(
    hash: Hash,
    mut places: Group<Place>,
    out: &mut Output<Place, Hash>,
    #[parameter(help = "remove what at least so many documents have", default = 10)] documents: usize,
) -> Result<()> {
    ensure!(documents >= 2, "-D documents={documents}: it must be at least 2");
    let first: Vec<Place> = places.by_ref().take(documents).collect();
    if first.len() == documents {
        first.into_iter().chain(places).for_each(|place| out.emit(place, hash));
    }
    Ok(())
}

#[mapper]
fn by_place(document: Document, out: &mut Output<Place, Document>) {
    out.emit((task::file_number(), out.offset()), document);
}

/// The hashes to remove from a document come before it.
#[reducer(output_format = "jsonl")]
fn remove_common(
    _place: Place,
    mut values: Group<Either<Hash, Document>>,
    out: &mut Output<(), Document>,
    #[parameter(help = "what to compare: lines or paragraphs", default = "lines")] unit: &Unit,
    #[state] verdicts: &Verdicts,
) {
    let mut common = Vec::new();
    while let Some(value) = values.next_borrowed() {
        match value {
            Either::Left(hash) => common.push(hash),
            Either::Right(document) if common.is_empty() => verdicts.keep(document, out),
            Either::Right(document) => {
                common.sort_unstable();
                let is_common =
                    |text: &&str| units::hash(text).is_some_and(|hash| common.binary_search(&hash).is_ok());
                let (removed, left): (String, String) = unit.split(document.text).partition(is_common);
                task::count("dedup-lines bytes removed", removed.len() as i64);
                if left.trim().is_empty() {
                    verdicts.reject("nothing_left", document, out);
                    continue;
                }
                if let Some(text) = verdicts.with_reason("common_text", &removed) {
                    out.emit_to(REJECTS, (), Document { text: &text, rest: document.rest.clone() });
                }
                verdicts.keep(Document { text: &left, rest: document.rest }, out);
            }
        }
    }
}

#[cfg(test)]
mod tests;
