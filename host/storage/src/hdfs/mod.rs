//! Files in HDFS, which are reached with no JVM. The library reads its settings from `HADOOP_CONF_DIR`.

mod request;
mod table;
mod write;

pub use request::{delete_all, fetch, head, list, peek};
pub use table::Directory;
pub use write::write;
