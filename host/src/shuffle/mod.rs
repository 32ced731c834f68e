//! Sorts, spills and merges pairs of bytes. It knows nothing of types, partitions or plugins.
//!
//! A partition is only a range of keys here: the caller puts its number before each key.

mod head;
mod index;
mod merge;
mod pages;
mod ranges;
mod run;
mod sorter;
mod store;
mod table;

pub use index::load_indexes;
pub use merge::{Merge, reduce_fan_in};
pub use ranges::{KeyRange, Outline};
pub use run::{Run, RunWriter};
pub use sorter::Sorter;
pub use store::Store;
pub use table::{Slotted, Table};
