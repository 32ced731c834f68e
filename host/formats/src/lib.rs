//! What the readers and the writers of files have in common: names, codecs and two container formats.

mod archive;
mod codec;
mod decompress;
mod fit;
mod hadoop_blocks;
pub mod input;
pub mod magic;
mod name;
pub mod output;
pub mod records;
mod roll;
pub mod sequence;
pub mod view;

pub use archive::unpacker;
pub use codec::{Codec, Compressor, WRITTEN_CODECS};
pub use name::{Format, FormatName};
pub use roll::Filler;
