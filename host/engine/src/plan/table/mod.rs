//! Plans the steps of tables as stages that the host runs itself.
//!
//! `bind` gives each step its columns and makes nodes of it, `optimize` moves filters and finds what each node needs,
//! and `lower` packs the nodes into as few stages as their shuffles allow. `program` is what those stages hold.

mod bind;
mod functions;
mod groups;
mod guess;
mod joins;
mod lower;
mod node;
mod optimize;
mod program;
mod sinks;
mod sources;

pub use bind::{Binder, Context};
pub use guess::{Known, Sampling};
pub use lower::Lowering;
pub use program::{
    Action, Branch, Call, CallKind, HeldJoin, Merged, Merging, Scan, Sink, Step, TableStage, stored_type,
};
pub use sources::find_files;
