//! A look at data with no job: `mrhost cat`, and `mrhost inspect` of a file.

mod columns;
mod data;
mod declare;
mod describe;
mod print;

pub use data::Viewer;
