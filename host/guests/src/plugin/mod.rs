//! Loads code of any kind, and asks it what it is.

mod describe;
mod loader;
mod python;
pub mod standard;
mod streaming;

pub use describe::Plugin;
pub use loader::{Code, Loader};
