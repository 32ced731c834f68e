//! What every layer of mrhost shares: errors, limits, types, the memory pool and cancelling.

pub mod cache;
pub mod control;
pub mod error;
pub mod limits;
pub mod memory;
pub mod parallel;
pub mod size;
pub mod types;
