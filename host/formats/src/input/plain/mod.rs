//! Reads records that need no parsing, for a mapper of text or bytes.

mod delimited;
mod fixed;
mod groups;
mod lines;
mod numbers;
mod reader;
mod shape;
mod starts;

pub use delimited::Delimited;
pub use fixed::{Fixed, Whole};
pub use groups::Groups;
pub use lines::Lines;
pub use numbers::Numbers;
pub use reader::Plain;
pub use starts::Starts;
