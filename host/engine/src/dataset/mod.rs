//! The records between stages. They are record files, kept in the job's store or where Spark's executors can reach them.

mod area;
mod held;
mod home;
mod naming;
mod parts;
#[cfg(test)]
mod tests;

pub use area::{Area, Lease, SplitStream};
pub use held::HeldWriter;
pub use home::{Home, Stored};
pub use naming::{Naming, PartId, Phase, output_folder};
pub use parts::{Dataset, Part, records_layout};
