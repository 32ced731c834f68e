//! Makes frames of the values that a function emits.

use arrow::array::Array;
use arrow::ipc::reader::StreamReader;
use mrhost_base::control::Control;
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_base::limits::oversized;
use mrhost_base::types::Type;
use mrhost_formats::columns::{Builder, guarded};
use mrhost_tables::Frame;
use mrhost_wire::{Decoder, ValueDecoder};

use super::scan::to_held;
use crate::plan::table::{Call, CallKind, stored_type};

pub struct Results<'r> {
    call: &'r Call,
    of: Type,
    /// One for each column.
    builders: Vec<Builder>,
    pub rows: usize,
    /// What they may take, going by their bytes.
    weight: usize,
    /// The most weight for one byte, and for one value.
    weight_of_byte: usize,
    most: usize,
}

impl<'r> Results<'r> {
    pub fn new(call: &'r Call, control: &Control) -> Self {
        let of = call.gives.as_ref().map_or(Type::Text, stored_type);
        let builders = match call.kind {
            CallKind::Column | CallKind::Groups { folds: true, .. } => vec![Builder::new(&of)],
            _ => of.columns("value").iter().map(|field| Builder::new(&field.of)).collect(),
        };
        Self {
            call,
            builders,
            rows: 0,
            weight: 0,
            weight_of_byte: of.weight().max(1),
            of,
            most: control.limits.expanded_size(),
        }
    }

    pub fn push(&mut self, value: &[u8]) -> Result<()> {
        let weight = value.len().saturating_mul(self.weight_of_byte);
        if weight > self.most && self.of.outweighs(value, false, self.most) {
            return Err(oversized(self.most));
        }
        let mut input = ValueDecoder(value);
        self.builders.iter_mut().try_for_each(|builder| builder.push(&mut input))?;
        self.rows += 1;
        self.weight += weight;
        Ok(input.finish()?)
    }

    pub fn is_full(&mut self) -> bool {
        // Weights are far too high as a rule, so they only say when to look.
        if self.weight > 4 * Frame::BYTES {
            self.weight = self.builders.iter().map(Builder::memory).sum();
            return self.weight >= Frame::BYTES || self.rows >= Frame::ROWS;
        }
        self.rows >= Frame::ROWS
    }

    pub fn take(&mut self) -> Result<Frame> {
        let mut frame = Frame { rows: std::mem::take(&mut self.rows), ..Frame::default() };
        self.weight = 0;
        for (builder, column) in self.builders.iter_mut().zip(&self.call.results) {
            let array = builder.take().map_err(|cause| {
                error!(Plugin, "`{}` gave values that are not valid: {cause}", self.call.name)
            })?;
            frame.arrays.insert(column.id, to_held(&array, column)?);
        }
        Ok(frame)
    }

    /// The rows of an Arrow stream, which only code outside the sandbox can give.
    pub fn of_stream(&self, stream: &[u8]) -> Result<Frame> {
        let name = &self.call.name;
        let batch = guarded(|| StreamReader::try_new(stream, None).ok()?.next()?.ok()).flatten();
        let Some(batch) = batch else { fail!(Plugin, "`{name}` gave a batch that is not valid") };
        let advice = if self.call.is_guessed {
            "; its type was guessed from the first rows, so declare it with `returns`"
        } else {
            ""
        };
        let columns = &self.call.results;
        if let Some(other) = batch
            .schema_ref()
            .fields()
            .iter()
            .find(|field| columns.iter().all(|column| column.name() != field.name()))
        {
            fail!(
                Plugin,
                "`{name}` gave the column `{}`, which it does not have{advice}",
                excerpt(other.name())
            );
        }
        let mut frame = Frame { rows: batch.num_rows(), ..Frame::default() };
        for column in columns {
            let array = batch.column_by_name(column.name());
            let array = array.ok_or_else(|| {
                error!(Plugin, "`{name}` gave no column `{}`{advice}", excerpt(column.name()))
            })?;
            let held = mrhost_tables::held_type(array.data_type());
            if held.is_string() != column.held().is_string() && !held.is_null() {
                fail!(
                    Plugin,
                    "`{name}` gave {} for the column `{}`{advice}",
                    mrhost_tables::show_type(&held),
                    excerpt(column.name())
                );
            }
            frame.arrays.insert(
                column.id,
                to_held(array, column).map_err(|why| error!(Plugin, "`{name}`: {why}{advice}"))?,
            );
        }
        Ok(frame)
    }
}
