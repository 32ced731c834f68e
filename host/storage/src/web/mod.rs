//! Inputs at `http://` and `https://` addresses.

mod download;
mod headers;
mod ranges;
mod request;

pub use download::download;
pub use ranges::File;
pub use request::Resource;
