//! The aggregates whose values all travel through the shuffle: distinct counts, quantiles and lists.
//!
//! The key of an entry is its group, the number of its aggregate and, for a distinct count, the value.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_base::limits::oversized;

use super::ordered::{flip, from_ordered, to_ordered};
use super::quantile::Values;
use super::states::each_present;
use super::sums::floats;
use super::{Aggregate, Kind};
use crate::column::Column;
use crate::floats::comparable;
use crate::keys::{Keys, sort_by_key};
use crate::rows::RowCodec;

/// So many values of a quantile make one entry.
const VALUES_IN_ENTRY: usize = 4096;

/// Takes an entry: its group, what orders it among those of its aggregate, and its value.
pub type Entries<'e> = dyn FnMut(usize, &[u8], &[u8]) -> Result<()> + 'e;

/// What a task keeps for one such aggregate.
pub enum Sender {
    /// The pairs of group and value that it has sent.
    Distinct(Box<Keys>, RowCodec),
    Quantile {
        interpolates: bool,
        groups: Vec<u32>,
        values: Vec<i64>,
    },
    List(RowCodec),
}

impl Sender {
    pub fn new(aggregate: &Aggregate) -> Result<Self> {
        let codec = RowCodec::new(&aggregate.arguments)?;
        Ok(match aggregate.kind {
            Kind::Quantile { interpolates, .. } => {
                Self::Quantile { interpolates, groups: Vec::new(), values: Vec::new() }
            }
            Kind::List => Self::List(codec),
            _ => {
                let group = Column { id: 0, field: Field::new("", DataType::UInt32, false).into() };
                Self::Distinct(Keys::new(&[group, aggregate.arguments[0].clone()], 0)?.into(), codec)
            }
        })
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Distinct(sent, _) => sent.memory(),
            Self::Quantile { values, .. } => 16 * values.capacity(),
            Self::List(_) => 0,
        }
    }

    pub fn update(&mut self, numbers: &[u32], array: &ArrayRef, out: &mut Entries) -> Result<()> {
        match self {
            Self::Distinct(sent, codec) => {
                let mut next = sent.len() as u32;
                let pairs = sent
                    .insert(&[Arc::new(UInt32Array::from(numbers.to_vec())), array.clone()], numbers.len())?;
                if sent.len() as u32 == next {
                    return Ok(());
                }
                let rows = codec.encode_arrays(&[comparable(array)])?;
                let nulls = array.logical_nulls();
                for (row, pair) in pairs.into_iter().enumerate() {
                    if pair == next && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                        out(numbers[row] as usize, rows.row(row), &[])?;
                    }
                    next += u32::from(pair == next);
                }
            }
            Self::Quantile { interpolates, groups, values } => {
                let array =
                    to_ordered(&if *interpolates { Arc::new(floats(array)?) } else { array.clone() })?;
                each_present(&array, array.values(), numbers, |group, value| {
                    groups.push(group as u32);
                    values.push(value);
                });
            }
            Self::List(codec) => {
                let rows = codec.encode_arrays(std::slice::from_ref(array))?;
                numbers
                    .iter()
                    .enumerate()
                    .try_for_each(|(row, &group)| out(group as usize, &[], rows.row(row)))?;
            }
        }
        Ok(())
    }

    /// Sends what waits, of so many groups.
    pub fn finish(&self, count: usize, out: &mut Entries) -> Result<()> {
        let Self::Quantile { groups, values, .. } = self else { return Ok(()) };
        let (places, starts) = sort_by_key(groups, count);
        let mut entry = Vec::new();
        for group in 0..count {
            for places in places[starts[group] as usize..starts[group + 1] as usize].chunks(VALUES_IN_ENTRY) {
                entry.clear();
                entry.extend(places.iter().map(|&place| values[place as usize].to_le_bytes()));
                out(group, &[], entry.as_flattened())?;
            }
        }
        Ok(())
    }
}

/// Makes the results of one such aggregate, group after group.
pub struct Receiver<'a> {
    aggregate: &'a Aggregate,
    /// For each group that has ended: its count, or its quantile as [`to_ordered`] gives it.
    results: Vec<Option<i64>>,
    /// Of the open group: its entries and their bytes, the last distinct value, and the values of a quantile.
    count: i64,
    bytes: usize,
    last: Vec<u8>,
    values: Values,
    /// The items of all lists.
    items: RowCodec,
    most_bytes: usize,
}

fn cannot_spill() -> &'static str {
    "cannot keep the values of a quantile in a temporary file"
}

impl<'a> Receiver<'a> {
    /// A list may have `most_bytes`.
    pub fn new(aggregate: &'a Aggregate, temp_dir: &Path, most_bytes: usize) -> Result<Self> {
        Ok(Self {
            aggregate,
            results: Vec::new(),
            count: 0,
            bytes: 0,
            last: Vec::new(),
            values: Values::new(temp_dir.into()),
            items: RowCodec::new(&aggregate.arguments)?,
            most_bytes,
        })
    }

    pub fn add(&mut self, order: &[u8], value: &[u8]) -> Result<()> {
        match self.aggregate.kind {
            Kind::Quantile { .. } => self.values.add(value).or_error(ErrorKind::System, cannot_spill)?,
            Kind::List => {
                self.count += 1;
                self.bytes += value.len();
                if self.bytes > self.most_bytes {
                    return Err(oversized(self.most_bytes).within(self.aggregate.result.name()));
                }
                self.items.push(value);
            }
            _ if self.last != order => {
                self.count += 1;
                order.clone_into(&mut self.last);
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns about the bytes of its result.
    pub fn end_group(&mut self) -> Result<usize> {
        let result = match self.aggregate.kind {
            Kind::Quantile { .. } if self.values.len() == 0 => None,
            Kind::Quantile { fraction, interpolates } => {
                Some(self.quantile(fraction, interpolates).or_error(ErrorKind::System, cannot_spill)?)
            }
            Kind::List if self.count == 0 => None,
            _ => Some(self.count),
        };
        self.results.push(result);
        self.count = 0;
        self.last.clear();
        self.values.clear();
        Ok(16 + std::mem::take(&mut self.bytes))
    }

    /// As `percentile_cont` and `percentile_disc` of SQL.
    fn quantile(&mut self, fraction: f64, interpolates: bool) -> std::io::Result<i64> {
        let count = self.values.len();
        if !interpolates {
            // The fraction is a short decimal, which a float only comes close to.
            let rank = ((fraction * 1e15).round() as u128 * count as u128).div_ceil(10u128.pow(15));
            return self.values.at_rank(rank.max(1) as usize - 1);
        }
        let place = fraction * (count - 1) as f64;
        let mut at =
            |rank: f64| self.values.at_rank(rank as usize).map(|bits| f64::from_bits(flip(bits) as u64));
        let (below, above) = (at(place.floor())?, at(place.ceil())?);
        let between =
            if below == above { below } else { below * (1.0 - place.fract()) + above * place.fract() };
        Ok(flip(if between.is_nan() { f64::NAN } else { between }.to_bits() as i64))
    }

    pub fn finish(&mut self) -> Result<ArrayRef> {
        let results = Int64Array::from(std::mem::take(&mut self.results));
        let of = self.aggregate.result.held();
        let (Kind::List, DataType::List(item)) = (self.aggregate.kind, &of) else {
            return from_ordered(results, &of);
        };
        let offsets = OffsetBuffer::from_lengths(results.iter().map(|count| count.unwrap_or(0) as usize));
        let items = self.items.decode()?.select(&self.aggregate.arguments).remove(0);
        Ok(Arc::new(
            ListArray::try_new(item.clone(), offsets, items, results.nulls().cloned())
                .map_err(crate::refused)?,
        ))
    }
}
