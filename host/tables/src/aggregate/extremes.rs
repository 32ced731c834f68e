//! The aggregates that pick one of the values: the least, the greatest, the first and the last.

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::DataType;
use mrhost_base::error::Result;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::Kind;
use super::ordered::{can_order, from_ordered, to_ordered};
use super::states::{Fold, each_state};
use crate::column::Column;
use crate::floats::comparable;
use crate::rows::RowCodec;

/// The least or greatest of values that fit 64 bits.
pub struct Numbers {
    /// All ones for the greatest, which is then the least of the inverted values.
    inversion: i64,
    of: DataType,
}

impl Numbers {
    pub fn new(kind: Kind, column: &Column) -> Option<Self> {
        let of = column.held();
        let always_fits = can_order(&of) && !matches!(of, DataType::UInt64 | DataType::Decimal128(19.., _));
        always_fits.then_some(Self { inversion: -i64::from(kind == Kind::Max), of })
    }
}

#[inline(always)]
fn keep_least(least: &mut Option<i64>, number: i64) {
    *least = Some(least.unwrap_or(i64::MAX).min(number));
}

impl Fold for Numbers {
    type State = Option<i64>;

    fn update(&mut self, states: &mut [Option<i64>], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let array = to_ordered(&arguments[0])?;
        let numbers = &array.values()[..];
        each_state(array.nulls(), states, groups, |least, row| {
            keep_least(least, numbers[row] ^ self.inversion)
        });
        Ok(())
    }

    fn write(least: &Option<i64>, out: &mut Buffer) {
        out.push(least.is_some().into());
        least.iter().for_each(|&number| ValueEncoder(out).signed(number, 8));
    }

    fn merge(&mut self, least: &mut Option<i64>, later: &mut ValueDecoder) -> Decoded<()> {
        if later.flag()? {
            keep_least(least, later.signed(8)?);
        }
        Ok(())
    }

    fn finish(&mut self, states: &[Option<i64>]) -> Result<ArrayRef> {
        from_ordered(
            states.iter().map(|least| least.map(|number| number ^ self.inversion)).collect(),
            &self.of,
        )
    }
}

/// A value of any type, as the bytes of its row. Those are never empty.
pub struct Picked {
    kind: Kind,
    column: Column,
    codec: RowCodec,
    heap: usize,
}

impl Picked {
    pub fn new(kind: Kind, column: &Column) -> Result<Self> {
        Ok(Self {
            kind,
            column: column.clone(),
            codec: RowCodec::new(std::slice::from_ref(column))?,
            heap: 0,
        })
    }

    #[inline]
    fn offer(&mut self, picked: &mut Vec<u8>, later: &[u8]) {
        let is_better = match self.kind {
            Kind::Min => *later < **picked,
            Kind::Max => *later > **picked,
            kind => kind == Kind::Last,
        };
        if !later.is_empty() && (picked.is_empty() || is_better) {
            let before = picked.capacity();
            later.clone_into(picked);
            self.heap += picked.capacity() - before + if before == 0 { 16 } else { 0 };
        }
    }
}

impl Fold for Picked {
    type State = Vec<u8>;

    fn update(&mut self, states: &mut [Vec<u8>], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let compares = !self.kind.depends_on_order();
        let array = if compares { comparable(&arguments[0]) } else { arguments[0].clone() };
        let nulls = array.logical_nulls().filter(|_| compares);
        let rows = self.codec.encode_arrays(&[array])?;
        for row in (0..groups.len()).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
            self.offer(&mut states[groups[row] as usize], rows.row(row));
        }
        Ok(())
    }

    fn write(picked: &Vec<u8>, out: &mut Buffer) {
        ValueEncoder(out).bytes(picked);
    }

    fn merge(&mut self, picked: &mut Vec<u8>, later: &mut ValueDecoder) -> Decoded<()> {
        self.offer(picked, later.bytes()?);
        Ok(())
    }

    fn finish(&mut self, states: &[Vec<u8>]) -> Result<ArrayRef> {
        let null = self.codec.encode_arrays(&[new_null_array(&self.column.held(), 1)])?;
        states
            .iter()
            .for_each(|picked| self.codec.push(if picked.is_empty() { null.row(0) } else { picked }));
        self.heap = 0;
        Ok(self.codec.decode()?.arrays[&self.column.id].clone())
    }

    fn size_of(picked: &Vec<u8>) -> usize {
        picked.len() + size_of::<Vec<u8>>()
    }

    fn heap(&self) -> usize {
        self.heap
    }
}
