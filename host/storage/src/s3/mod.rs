//! Objects in S3, or in a service like it.

mod client;
mod find;
mod folder;
mod object;
mod transport;
mod upload;

pub use find::find;
pub use folder::Folder;
pub use object::{Listed, Object};
pub use upload::Uploads;
