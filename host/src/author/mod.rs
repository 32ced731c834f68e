//! Makes and builds the projects of plugins.

mod new;
mod python;
mod rust;

pub use new::create;
pub use python::build as build_python;
pub use rust::build as build_rust;
