//! The records between stages. They are record files, kept in the job's store or where Spark's executors can reach them.

mod area;
mod held;
mod home;
mod parts;

pub use area::{Area, Lease};
pub use held::HeldWriter;
pub use home::{Home, Stored};
pub use parts::{Dataset, Part, PartId, Phase, records_layout};
