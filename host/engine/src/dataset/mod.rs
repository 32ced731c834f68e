//! The records between stages. They are record files, kept in the job's store or where Spark's executors can reach them.

mod held;
mod naming;
mod parts;
mod sink;
mod temp;
#[cfg(test)]
mod tests;

pub use held::HeldWriter;
pub use naming::{Naming, PartId, Phase, output_folder};
pub use parts::{Dataset, Part, records_layout};
pub use sink::{FileSink, WrittenFile};
pub use temp::{Lease, SplitStream, TempFiles};
