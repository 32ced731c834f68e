//! Files on a file system.

mod access;
mod file;
mod find;
mod folder;
mod scratch;
mod table;

pub use file::write;
pub use find::{find, is_stream, names_in};
pub use folder::{Folder, beside};
pub use scratch::Scratch;
pub use table::Directory;
