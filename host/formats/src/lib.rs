//! Turns files into batches, and batches into files.

mod archive;
mod codec;
pub mod columns;
mod decompress;
mod fit;
mod hadoop_blocks;
pub mod input;
pub mod magic;
mod name;
mod old_rests;
pub mod output;
pub mod records;
mod roll;
pub mod sequence;
pub mod view;

pub use archive::unpacker;
pub use codec::{Codec, Compressor, WRITTEN_CODECS};
pub use name::{Format, FormatName};
pub use roll::Filler;
