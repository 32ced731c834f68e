//! Sorts, spills and merges pairs of bytes. It knows nothing of types, partitions or plugins.
//!
//! A partition is only a range of keys here: the caller puts its number before each key.

mod arena;
mod blob;
mod code;
mod fan_in;
mod head;
mod index;
mod merge;
mod pages;
mod radix;
mod ranges;
mod run;
mod sort;
mod sorter;
mod spill;
mod store;
mod table;
#[cfg(test)]
mod tests;

pub use arena::HUGE_PAGE;
pub use blob::Blob;
pub use fan_in::{largest_pair, merge_memory, reduce_fan_in};
pub use head::{prefetch, same_key};
pub use index::load_indexes;
pub use merge::Merge;
pub use pages::Pages;
pub use ranges::{KeyRange, Outline};
pub use run::{Run, RunWriter};
pub use sorter::Sorter;
pub use store::Store;
pub use table::{Slotted, Table};
