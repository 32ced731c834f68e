//! Aggregates. Each task folds its rows, and the shuffle brings the states of a group together in the input's order.
//!
//! No result depends on where a task stopped to make room. What can outgrow the memory for one group, such as the values
//! of a median, is not a state: it follows the group's states through the shuffle, as entries of its own.

mod entries;
mod extremes;
mod float;
mod fold;
mod merge;
mod ordered;
mod quantile;
mod states;
mod sums;

use arrow::datatypes::{DataType, Field};
pub use fold::Folder;
pub use merge::Merger;
use mrhost_base::error::{Result, excerpt, fail};
use serde::{Deserialize, Serialize};

use crate::column::{Column, show_type};

#[derive(Clone, Serialize, Deserialize)]
pub struct Aggregation {
    pub keys: Vec<Column>,
    pub aggregates: Vec<Aggregate>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Aggregate {
    pub kind: Kind,
    pub arguments: Vec<Column>,
    pub result: Column,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Count,
    CountDistinct,
    Sum,
    Average,
    Min,
    Max,
    Spread { is_of_sample: bool, is_squared: bool },
    Correlation,
    Quantile { fraction: f64, interpolates: bool },
    First,
    Last,
    List,
}

impl Aggregation {
    pub fn needs(&self) -> impl Iterator<Item = &Column> {
        self.keys.iter().chain(self.aggregates.iter().flat_map(|aggregate| &aggregate.arguments))
    }
}

impl Kind {
    /// A quantile gets its fraction later.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "count" => Self::Count,
            "sum" => Self::Sum,
            "avg" | "mean" => Self::Average,
            "min" => Self::Min,
            "max" => Self::Max,
            "stddev" | "stddev_samp" => Self::Spread { is_of_sample: true, is_squared: false },
            "stddev_pop" => Self::Spread { is_of_sample: false, is_squared: false },
            "variance" | "var_samp" => Self::Spread { is_of_sample: true, is_squared: true },
            "var_pop" => Self::Spread { is_of_sample: false, is_squared: true },
            "corr" => Self::Correlation,
            "median" | "quantile_cont" => Self::Quantile { fraction: 0.5, interpolates: true },
            "quantile" | "quantile_disc" => Self::Quantile { fraction: 0.5, interpolates: false },
            "first" => Self::First,
            "last" => Self::Last,
            "list" | "array_agg" => Self::List,
            _ => return None,
        })
    }

    pub fn depends_on_order(self) -> bool {
        matches!(self, Self::First | Self::Last | Self::List)
    }

    /// The column that it makes of `arguments`, as the function `name`.
    pub fn result(self, name: &str, arguments: &[Column]) -> Result<Field> {
        let wanted = if self == Self::Correlation { 2 } else { 1 };
        if arguments.len() != wanted && !(self == Self::Count && arguments.is_empty()) {
            fail!(Call, "`{}` takes {wanted} value(s), and has {}", excerpt(name), arguments.len());
        }
        let is_number = |column: &Column| {
            let held = column.held();
            (held.is_numeric() && !matches!(held, DataType::Decimal256(..))) || held.is_null()
        };
        let of = match self {
            Self::Count | Self::CountDistinct => return Ok(Field::new(name, DataType::Int64, false)),
            Self::List => DataType::List(
                Field::clone(&arguments[0].field).with_name("element").with_nullable(true).into(),
            ),
            Self::Min | Self::Max | Self::First | Self::Last => return Ok(like(&arguments[0])),
            Self::Quantile { interpolates: false, .. } if ordered::can_order(&arguments[0].held()) => {
                return Ok(like(&arguments[0]));
            }
            _ if let Some(other) = arguments.iter().find(|column| !is_number(column)) => {
                fail!(Call, "`{}` takes numbers, not {}", excerpt(name), show_type(&other.held()))
            }
            Self::Sum => match arguments[0].held() {
                DataType::Decimal128(_, scale) => DataType::Decimal128(38, scale),
                DataType::UInt64 => DataType::UInt64,
                float if float.is_floating() => DataType::Float64,
                _ => DataType::Int64,
            },
            _ => DataType::Float64,
        };
        Ok(Field::new(name, of, true))
    }
}

fn like(column: &Column) -> Field {
    Field::clone(&column.field).with_nullable(true)
}
