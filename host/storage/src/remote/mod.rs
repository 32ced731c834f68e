//! What all stores whose files can be listed have in common: object stores, HDFS and the Hugging Face Hub.

mod find;
mod object;
mod variables;

pub use find::{find, names_in};
pub use object::{Listed, Object, Service, Store};
pub use variables::{note_use, redacted, variables_for_executors};
