//! Files and folders, wherever they are kept: finding them, reading them, and committing new ones.

mod address;
mod archive;
mod cloud;
mod find;
mod hdfs;
mod hub;
mod local;
mod network;
mod output;
mod partition;
mod pattern;
mod remote;
mod side_file;
mod source;
mod stream;
mod tables;
mod web;

pub use address::is_url;
pub use archive::{Unpacker, share_unpacked};
pub use find::{Found, find};
pub use local::Scratch;
pub use network::watch;
pub use output::{BAD_RECORDS, Folder, Meter, Mode, Staged, Staging, Temporary};
pub use partition::{FolderColumn, folder_columns, write_folder_name};
pub use remote::variables_for_executors;
pub use side_file::SideFile;
pub use source::{ReadAt, Source};
pub use stream::{Stream, open_stream, standard_output, stream_name};
