//! Turns files into batches of records of the type that a mapper declares. A format of columns goes through `table`.
//!
//! Imports point one way: `stream` and `split`, then `open`, which alone names every format, then the formats, each
//! a [`file::FileFormat`], then `cut` and `file`, and last `blocks`, `coding`, `batch` and `spec`.

mod avro;
mod batch;
mod blocks;
mod boundary;
mod cell;
mod census;
mod closed;
mod coding;
mod csv;
mod cut;
mod file;
mod fit;
mod folders;
mod guess;
mod json;
mod marks;
mod names;
mod open;
mod options;
mod parquet;
mod plain;
mod records;
mod scan;
mod sequence;
mod spec;
mod split;
mod stream;
mod survey;
mod table;
#[cfg(test)]
mod text_tests;
mod warc;

pub use batch::{Batch, Reader, Rests, Wishes, referred_row};
pub use boundary::{Delimiter, Pattern};
pub use census::Census;
pub use file::{InputFile, Scan};
pub use fit::{Fit, FitScratch};
pub use folders::folder_values;
pub use guess::{Guess, GuessReader, Guessed, SPELLED};
pub use names::same_name;
pub use open::Unopened;
pub use options::{DateOrder, DecimalMark, Division, InputOptions, Quote, TimeFormat};
pub use scan::TableScan;
pub use spec::{Input, fields_of};
pub use split::{Cutting, Split, splits};
pub use stream::Stream;
pub use survey::{Survey, natural_pair, stated_schema, survey};
pub use table::Conversion;
