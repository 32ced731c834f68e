//! Files and folders, on this machine, in S3 or on the web: finding them, reading them, and committing new ones.

mod address;
mod folder;
mod http;
mod list;
mod local;
mod network;
mod partition;
mod pattern;
mod s3;
mod side_file;
mod source;
mod staged;
mod stream;
mod tables;

pub use address::is_url;
pub use folder::{Folder, Staging, remove_all};
pub use list::{Found, find};
pub use local::Scratch;
pub use partition::{FolderColumn, folder_columns, write_folder_name};
pub use side_file::SideFile;
pub use source::{ReadAt, Source};
pub use staged::{BAD_RECORDS, Staged};
pub use stream::{Stream, open_stream, standard_output, stream_name};
