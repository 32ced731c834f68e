//! The ordinary operations on Arrow columns: expressions, aggregates, joins and orders.
//!
//! An operator that needs the shuffle has two halves. One turns frames into pairs, and the other turns the merged
//! pairs into frames. Neither knows of tasks or plugins.

pub mod aggregate;
mod column;
mod explode;
pub mod expression;
mod floats;
mod frame;
mod ipc;
pub mod join;
mod keys;
pub mod order;
mod rows;
mod size;
mod slots;

pub use column::{Column, Id, find, held_type, show_type, stated_type};
pub use explode::explode;
pub use frame::{Frame, Frames};
pub use ipc::{Packer, unpack};
pub use rows::{Pairs, RowCodec, group_of};

use mrhost_base::error::{Error, error};

/// The error for what Arrow refuses to do with some values.
fn refused(cause: arrow::error::ArrowError) -> Error {
    error!(Input, "{cause}")
}
