//! Turns pairs into files.
//!
//! Rendering a pair needs no state, so any thread can do it. One writer then takes the rendered bytes in order,
//! and decides blocks and compression from them alone.

mod avro;
mod batches;
mod convert;
mod csv;
mod layout;
mod name;
mod packed;
mod parquet;
mod partition;
mod render;
mod router;
mod sequence;
mod table;
mod workspace;
mod writer;

pub use convert::convert;
pub use layout::Layout;
pub use name::check_name;
pub use render::Renderer;
pub use router::Router;
pub use workspace::Workspace;
pub use writer::Writer;
