//! Turns files into batches of records of the type that a mapper declares.
//!
//! Imports point one way: `stream` and `split`, then `open`, which alone names every format, then the formats, each
//! a [`file::FileFormat`], then `cut` and `file`, and last `blocks`, `coding`, `batch` and `spec`.

mod batch;
mod blocks;
mod boundary;
mod cell;
mod closed;
mod coding;
mod columns;
mod csv;
mod cut;
mod file;
mod fit;
mod folders;
mod guess;
mod json;
mod marks;
mod open;
mod options;
mod parquet;
mod plain;
mod records;
mod sequence;
mod spec;
mod split;
mod stream;
mod survey;
#[cfg(test)]
mod text_tests;
mod warc;

pub use batch::{Batch, Reader};
pub use boundary::{Delimiter, Pattern};
pub use columns::same_name;
pub use file::{InputFile, Scan};
pub use fit::{Fit, FitScratch};
pub use guess::Guess;
pub use open::Unopened;
pub use options::{DateOrder, DecimalMark, Division, InputOptions, Quote, TimeFormat};
pub use parquet::fields as parquet_fields;
pub use spec::{Input, fields_of};
pub use split::{Cutting, Split, splits};
pub use stream::Stream;
pub use survey::{Survey, natural_pair, survey};
