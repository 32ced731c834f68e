//! Files on a file system.

mod file;
mod find;
mod folder;
mod scratch;

pub use file::write;
pub use find::{find, is_stream};
pub use folder::Folder;
pub use scratch::Scratch;
