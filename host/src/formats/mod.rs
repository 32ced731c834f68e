//! What the readers and the writers of files have in common: names, codecs and two container formats.

mod codec;
mod name;
pub mod records;
pub mod sequence;

pub use codec::{Codec, Compressor};
pub use name::{Format, FormatName};
