//! Inputs at `http://` and `https://` addresses.

mod download;
mod ranges;
mod request;

pub use download::Download;
pub use ranges::File;
pub use request::Resource;
