//! One operation of an expression.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use datafusion_common::ScalarValue;
use datafusion_expr::Operator;
use datafusion_physical_expr::PhysicalExpr;

use super::own::Own;
use crate::column::Id;

pub struct Node {
    pub operation: Operation,
    /// The nodes whose values it takes.
    pub operands: Vec<usize>,
    /// The nodes that it needs only for some rows, in order.
    pub lazy: Lazy,
    pub of: DataType,
}

pub enum Operation {
    Input(Id),
    Constant(ScalarValue),
    Library(Library),
    Own(Own),
}

/// An operand that is not needed for a row must not fail for it, as in `case when n > 0 then 100 % n end`.
pub enum Lazy {
    No,
    /// The second is needed unless the first has this value.
    Unless(bool, [usize; 2]),
    /// Each is needed where all before it are null.
    Coalesce(Vec<usize>),
    /// Conditions with their results, and the result if none holds.
    Case(Vec<[usize; 2]>, Option<usize>),
}

pub struct Library {
    pub physical: Arc<dyn PhysicalExpr>,
    /// A column for each operand.
    pub schema: SchemaRef,
    pub cost: Cost,
    pub cannot_fail: bool,
    /// What its only operand must be, beside constants, for it to be true.
    pub bounds: Vec<(Operator, ScalarValue)>,
    /// What that must hold, if it is text.
    pub sought: Option<String>,
}

/// The most that an operation can make of its operands.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The bytes of its constants, which it may copy for each row.
    pub constants: usize,
    /// The bytes that it may make, and the steps that it may take, for each byte of its operands.
    pub growth: usize,
    pub steps: usize,
}

impl Node {
    pub fn cannot_fail(&self) -> bool {
        match &self.operation {
            Operation::Input(_) | Operation::Constant(_) => true,
            Operation::Library(library) => library.cannot_fail,
            Operation::Own(_) => false,
        }
    }
}
