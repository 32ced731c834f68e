//! Keeps the first of each cluster of near-duplicate documents, in input order and with every field unchanged.
//! Documents that share a band of their MinHash signatures are candidates, and are linked if the whole signatures
//! agree well enough. A cluster is all that links connect. No stage holds the corpus, or a cluster, in memory.
//!
//!     mrhost run dedup corpus/ -o kept

#[path = "../../corpus.rs"]
mod corpus;
mod minhash;
#[path = "../../shingles.rs"]
mod shingles;
#[path = "../../stars.rs"]
mod stars;

use std::collections::VecDeque;

use corpus::{Document, Verdicts};
use minhash::{Band, Likeness, Sketch};
use mrhost_sdk::prelude::*;

/// The number of a document's file, and its offset there: a name that sorts in input order.
type Place = (u32, u64);
type Vertex = Place;

/// Boilerplate can put any number of different documents in one band. Each is compared with so many before it.
const MOST_COMPARED: usize = 256;

fn dedup(job: &Pipeline) {
    let links = job.input().map::<bands>().reduce::<link>();
    let duplicates = stars::connect(&links);
    corpus::output(&duplicates.pairs().join(job.input().map::<by_place>()).total_order().reduce::<keep>());
}

export!(pipeline: dedup);

#[mapper(reusable)]
fn bands(
    document: Document,
    out: &mut Output<Band, (Place, &[u8])>,
    #[state] likeness: &Likeness,
    #[state] hasher: &mut shingles::Hasher<true>,
) {
    let place = (task::file_number(), out.offset());
    let signature = likeness.signature(hasher.words(document.text));
    let sketch = minhash::sketch(&signature);
    for band in likeness.bands(&signature) {
        out.emit(band, (place, &sketch));
    }
}

/// Links each document to the earlier ones that it is like. One that has a link is left to be found through that.
#[reducer]
fn link(
    _band: Band,
    mut candidates: Group<(Place, &[u8])>,
    out: &mut Output<Place, Place>,
    #[state] likeness: &Likeness,
) -> Result<()> {
    let mut unlinked: VecDeque<(Place, Sketch)> = VecDeque::new();
    while let Some((place, sketch)) = candidates.next_borrowed() {
        let sketch: Sketch = sketch.try_into()?;
        let mut is_linked = false;
        for (earlier, _) in unlinked.iter().filter(|(_, other)| likeness.is_reached(&sketch, other)) {
            out.emit(place, *earlier);
            is_linked = true;
        }
        if !is_linked {
            unlinked.push_front((place, sketch));
            unlinked.truncate(MOST_COMPARED);
        }
    }
    Ok(())
}

#[mapper]
fn by_place(document: Document, out: &mut Output<Place, Document>) {
    out.emit((task::file_number(), out.offset()), document);
}

/// A duplicate has a link, which comes before the document itself.
#[reducer(output_format = "jsonl")]
fn keep(
    _place: Place,
    mut values: Group<Either<Place, Document>>,
    out: &mut Output<(), Document>,
    #[state] verdicts: &Verdicts,
) {
    let mut is_duplicate = false;
    while let Some(value) = values.next_borrowed() {
        match value {
            Either::Left(_) => is_duplicate = true,
            Either::Right(document) if is_duplicate => verdicts.reject("near_duplicate", document, out),
            Either::Right(document) => verdicts.keep(document, out),
        }
    }
}

#[cfg(test)]
mod tests;
