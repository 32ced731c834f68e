//! Runs the nodes of an expression, and measures each before it does.

use std::time::Instant;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Decimal128Type};
use datafusion_expr::Operator;
use mrhost_base::control::Control;
use mrhost_base::error::{Error, ErrorKind, Result, error};
use mrhost_formats::columns::{conform, guarded};

use super::node::{Lazy, Library, Node, Operation};
use super::{Expression, decimal, library, within};
use crate::floats::with_one_nan;
use crate::frame::Frame;
use crate::refused;
use crate::size::size;

/// What the operations of an expression may make for several rows.
const MOST_BYTES: usize = 8 << 20;
/// The most steps of one operation, which nothing can interrupt. That is some seconds at worst.
const MOST_STEPS: usize = 1 << 30;

pub enum Halt {
    /// Fewer rows may do.
    TooMuch,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What one evaluation may still use.
pub struct Meter<'m> {
    control: &'m Control,
    started: Instant,
    bytes_left: usize,
    /// Whose fault a failure is.
    blame: ErrorKind,
}

impl<'m> Meter<'m> {
    pub fn for_constants(control: &'m Control) -> Self {
        Self {
            control,
            started: Instant::now(),
            bytes_left: Expression::MOST_CONSTANTS,
            blame: ErrorKind::Call,
        }
    }

    pub fn constants_kept(&self) -> usize {
        Expression::MOST_CONSTANTS - self.bytes_left
    }

    pub fn check_time(&self) -> Result<()> {
        self.control.stop.check()?;
        match self.control.limits.timeout {
            most if self.started.elapsed() > most => {
                Err(error!(Limit, "it took more than {most:?}; --timeout raises that"))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn allow(&self, bytes: usize) -> Result<(), Halt> {
        if bytes > self.bytes_left { Err(Halt::TooMuch) } else { Ok(()) }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Halt> {
        self.allow(bytes)?;
        self.bytes_left -= bytes;
        Ok(())
    }

    /// Counts what an expression holds for as long as it lives.
    pub fn keep(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes).map_err(too_many_constants)
    }

    /// Runs a node on one row.
    pub fn run_alone(&mut self, node: &Node, operands: Vec<ArrayRef>) -> Result<ArrayRef> {
        self.run(node, operands, 1).map_err(too_many_constants)
    }

    fn run(&mut self, node: &Node, operands: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef, Halt> {
        self.check_time()?;
        let cost = match &node.operation {
            Operation::Library(library) => library.cost,
            Operation::Own(own) => own.cost(),
            Operation::Input(_) | Operation::Constant(_) => return Ok(operands[0].clone()),
        };
        let can_grow = node.of.primitive_width().is_none() && node.of != DataType::Boolean;
        if can_grow || cost.steps > 1 || cost.constants > 256 {
            let bytes =
                operands.iter().map(|array| size(array)).sum::<usize>() + rows * (16 + cost.constants);
            if bytes.saturating_mul(cost.steps) > MOST_STEPS {
                return Err(Halt::TooMuch);
            }
            self.allow(if can_grow { bytes.saturating_mul(cost.growth) } else { rows * cost.constants })?;
        }
        let array = match &node.operation {
            Operation::Own(own) => {
                own.run(conform(&operands[0], &DataType::Utf8View).map_err(refused)?.as_string_view(), self)?
            }
            Operation::Library(library) => {
                compute(library, operands, rows, &node.of).map_err(|why| Error::new(self.blame, &why))?
            }
            Operation::Input(_) | Operation::Constant(_) => operands[0].clone(),
        };
        self.spend(size(&array))?;
        Ok(array)
    }
}

fn too_many_constants(halt: Halt) -> Error {
    match halt {
        Halt::TooMuch => error!(Limit, "its constants and patterns would take more than 32M"),
        Halt::Failed(error) => error,
    }
}

fn compute(
    library: &Library,
    operands: Vec<ArrayRef>,
    rows: usize,
    of: &DataType,
) -> Result<ArrayRef, String> {
    let computed = guarded(|| {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(library.schema.clone(), operands, &options)?;
        if let Some(array) = decimal::compute(&library.physical, &batch, of) {
            return Ok(array);
        }
        let array = conform(&library.physical.evaluate(&batch)?.into_array(rows)?, of)?;
        // Arrow checks only that a result fits 128 bits, which have room for a little more.
        if let DataType::Decimal128(38, _) = of {
            array.as_primitive::<Decimal128Type>().validate_decimal_precision(38)?;
        }
        Ok(with_one_nan(&array))
    });
    computed.ok_or("a value is out of its range")?.map_err(|cause| library::complaint(&cause))
}

/// One evaluation.
struct Run<'r> {
    nodes: &'r [Node],
    frame: &'r Frame,
    meter: Meter<'r>,
    values: Vec<Option<ArrayRef>>,
}

/// The rows for which a value is needed, unless that is all.
type Needed = Option<BooleanBuffer>;

fn both(needed: &Needed, also: BooleanBuffer) -> Needed {
    Some(needed.as_ref().map(|needed| needed & &also).unwrap_or(also))
}

/// The rows in which a condition has the value `wanted`.
fn has_value(condition: &ArrayRef, wanted: bool) -> BooleanBuffer {
    let Some(flags) = condition.as_boolean_opt() else { return BooleanBuffer::new_unset(condition.len()) };
    let rows = if wanted { flags.values().clone() } else { !flags.values() };
    flags.nulls().map(|nulls| nulls.inner() & &rows).unwrap_or(rows)
}

impl Run<'_> {
    fn value(&mut self, index: usize, needed: &Needed) -> Result<ArrayRef, Halt> {
        if let Some(known) = &self.values[index] {
            return Ok(known.clone());
        }
        let (node, rows) = (&self.nodes[index], self.frame.rows);
        let array = match &node.operation {
            Operation::Input(id) => with_one_nan(&self.frame.arrays[id]),
            Operation::Constant(value) => {
                self.meter.spend(rows.saturating_mul(value.size()))?;
                let array = value
                    .to_array_of_size(rows)
                    .map_err(|cause| error!(Input, "{}", library::complaint(&cause)))?;
                conform(&array, &node.of).map_err(refused)?
            }
            Operation::Library(_) | Operation::Own(_) => {
                self.prepare(&node.lazy, needed.clone())?;
                let mut operands = Vec::new();
                for &operand in &node.operands {
                    let array = self.value(operand, needed)?;
                    // No operation fails for null.
                    operands.push(match needed {
                        Some(needed) if !node.cannot_fail() => {
                            nullif(&array, &BooleanArray::new(!needed, None)).map_err(refused)?
                        }
                        _ => array,
                    });
                }
                self.meter.run(node, operands, rows)?
            }
        };
        Ok(self.values[index].insert(array).clone())
    }

    /// Computes the operands that are needed only for some rows.
    fn prepare(&mut self, lazy: &Lazy, mut needed: Needed) -> Result<(), Halt> {
        match lazy {
            Lazy::No => {}
            &Lazy::Unless(settling, [first, second]) => {
                let is_settled = has_value(&self.value(first, &needed)?, settling);
                self.value(second, &both(&needed, !&is_settled))?;
            }
            Lazy::Coalesce(operands) => {
                for &operand in operands {
                    let nulls = self.value(operand, &needed)?.logical_nulls();
                    needed = both(
                        &needed,
                        nulls.map_or(BooleanBuffer::new_unset(self.frame.rows), |nulls| !nulls.inner()),
                    );
                }
            }
            Lazy::Case(branches, otherwise) => {
                for &[condition, result] in branches {
                    let holds = has_value(&self.value(condition, &needed)?, true);
                    self.prepare_result(result, &both(&needed, holds.clone()))?;
                    needed = both(&needed, !&holds);
                }
                otherwise.iter().try_for_each(|&result| self.prepare_result(result, &needed))?;
            }
        }
        Ok(())
    }

    /// The library has a constant already.
    fn prepare_result(&mut self, index: usize, needed: &Needed) -> Result<(), Halt> {
        if matches!(self.nodes[index].operation, Operation::Constant(_)) {
            Ok(())
        } else {
            self.value(index, needed).map(drop)
        }
    }
}

impl Expression {
    /// Its value for each row, or none if those are too many at once.
    pub fn evaluate(&self, frame: &Frame, control: &Control) -> Result<Option<ArrayRef>> {
        let bytes_left = if frame.rows > 1 { MOST_BYTES } else { control.limits.expanded_size() };
        let meter = Meter { control, started: Instant::now(), bytes_left, blame: ErrorKind::Input };
        let mut run = Run { nodes: &self.nodes, frame, meter, values: vec![None; self.nodes.len()] };
        let error = match run.value(self.nodes.len() - 1, &None) {
            Ok(array) => return Ok(Some(array)),
            Err(Halt::TooMuch) if frame.rows > 1 => return Ok(None),
            Err(Halt::TooMuch) => error!(
                Limit,
                "one row may need too much memory, which --max-record-size raises, or has too long a text for its pattern"
            ),
            Err(Halt::Failed(error)) => error,
        };
        Err(within(error, &self.formula.text))
    }

    /// The rows for which a condition is true, or none as for [`Self::evaluate`].
    pub fn holds(&self, frame: &Frame, control: &Control) -> Result<Option<BooleanArray>> {
        Ok(self
            .evaluate(frame, control)?
            .map(|condition| BooleanArray::new(has_value(&condition, true), None)))
    }

    /// For a condition on one column: which of some stretches of rows it is false in, by their extremes.
    pub fn excludes(&self, [least, greatest]: &[ArrayRef; 2]) -> Option<BooleanBuffer> {
        let Node { operation: Operation::Library(library), operands, .. } = self.root() else { return None };
        let column = &self.nodes[*operands.first()?];
        // Extremes leave NaN out.
        if !matches!(column.operation, Operation::Input(_))
            || column.of.is_floating()
            || column.of.is_nested()
        {
            return None;
        }
        let mut excluded = BooleanBuffer::new_unset(least.len());
        for (op, value) in &library.bounds {
            let extreme = conform(
                if matches!(op, Operator::Gt | Operator::GtEq) { greatest } else { least },
                &column.of,
            )
            .ok()?;
            let compare = match op {
                Operator::Gt => cmp::gt,
                Operator::GtEq => cmp::gt_eq,
                Operator::Lt => cmp::lt,
                _ => cmp::lt_eq,
            };
            let may_hold: ArrayRef = std::sync::Arc::new(compare(&extreme, &value.to_scalar().ok()?).ok()?);
            excluded = &excluded | &has_value(&may_hold, false);
        }
        Some(excluded)
    }
}
