//! Object stores: S3 and services like it, Azure and Google's.

mod aws;
mod client;
mod request;
mod table;
mod transport;
mod upload;

pub use aws::profile_as_variables;
pub use request::{delete, fetch, head, list, peek};
pub use table::Prefix;
pub use upload::Uploads;
