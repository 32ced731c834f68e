//! Runs components and WASI commands. Nothing outside this module names wasmtime, and nothing from a plugin is trusted.

mod addresses;
mod bzip2;
mod cache;
mod command;
mod component;
mod engine;
mod imports;
mod instance;
mod state;
mod wasi;

pub use addresses::{address_limit, fit_allocator};
pub use command::WasiCommand;
pub use component::{CONTRACT, Component};
