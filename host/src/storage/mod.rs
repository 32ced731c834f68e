//! Files and folders, on this machine or in S3: finding them, reading them, and committing new ones.

mod folder;
mod list;
mod local;
mod s3;
mod s3_folder;
mod scratch;
mod source;

pub use folder::{BAD_RECORDS, Folder, Staged, Staging};
pub use list::{Found, find, open_stream, standard_output};
pub use s3::is_url;
pub use s3_folder::remove_all;
pub use scratch::Scratch;
pub use source::{SideFile, Source};
