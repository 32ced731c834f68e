//! Turns pairs into files.
//!
//! Rendering a pair needs no state, so any thread can do it. One writer then takes the rendered bytes in order,
//! and decides blocks and compression from them alone.

mod convert;
mod csv;
mod name;
mod parquet;
mod partition;
mod render;
mod router;
mod sequence;
mod table;
mod writer;

pub use convert::convert;
pub use name::check_name;
pub use render::{Layout, Renderer};
pub use router::Router;
pub use writer::Writer;
