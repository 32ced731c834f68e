//! Joins. Both ways give the left rows in order, each with its matches in the order of the right side.

mod held;
mod presence;
mod shuffled;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
pub use held::HeldSide;
use serde::{Deserialize, Serialize};
pub use shuffled::{Sender, match_groups};

use crate::column::Column;

/// A right or a full join is one of these, and then the right rows that an anti join leaves.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Inner,
    Left,
    Semi,
    Anti,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Join {
    pub kind: Kind,
    /// Each has the type of its counterpart.
    pub left_keys: Vec<Column>,
    pub right_keys: Vec<Column>,
    pub nulls_match: bool,
    /// What the joined rows have of each side.
    pub left: Vec<Column>,
    pub right: Vec<Column>,
}

impl Join {
    /// Which rows with these keys can have a match, unless all can.
    fn can_match(&self, keys: &[ArrayRef]) -> Option<NullBuffer> {
        let nulls = keys.iter().filter(|_| !self.nulls_match).map(|key| key.logical_nulls());
        nulls
            .fold(None, |all, own| NullBuffer::union(all.as_ref(), own.as_ref()))
            .filter(|all| all.null_count() > 0)
    }
}
