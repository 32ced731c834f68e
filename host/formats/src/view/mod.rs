//! A look at data with no job: `mrhost cat`, and `mrhost inspect` of a file.

mod columns;
mod data;
mod declare;
mod describe;
mod print;
mod schema;

pub use data::Viewer;
pub use schema::{TableKind, TableSchema};
