//! Map and reduce tasks. A task's result depends only on its input, so it can be retried, kept or sent away.

mod answers;
mod bad;
mod budget;
mod collect;
mod combine;
mod context;
mod feed;
mod groups;
mod map;
mod part;
mod partitions;
mod piece;
mod records;
mod reduce;
mod resumable;
mod sample;
mod tally;
mod work;

pub use bad::BadRecord;
pub use budget::Budget;
pub use map::{MapWorker, Mapped};
pub use part::{Destination, Emitted, TaskFiles, Written, write_mapped};
pub use partitions::Partitions;
pub use piece::{Piece, write_parsed};
pub use records::parse;
pub use reduce::Reducing;
pub use sample::{Portion, Sample};
pub use tally::{Counters, Tally};
pub use work::Work;
