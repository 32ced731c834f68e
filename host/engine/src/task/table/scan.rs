//! Makes frames of the records of a split.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, StringViewArray, make_view};
use arrow::buffer::{BooleanBuffer, Buffer, ScalarBuffer};
use arrow::datatypes::DataType;
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_base::types::rest::{Kind, Spread};
use mrhost_base::types::{Field, Type};
use mrhost_formats::columns::{Builder, conform};
use mrhost_formats::input::{Batch, Split};
use mrhost_tables::{Column, Frame, RowCodec, unpack};
use mrhost_wire::batch::Entry;
use mrhost_wire::{Decoder, ValueDecoder};

use super::prepared::Ready;
use crate::plan::table::{Action, Branch, Scan};
use crate::task::MapSplit;

/// The row groups of a split that the filters right after its scan do not rule out. Any other split is one stretch.
pub fn stretches(piece: &MapSplit, branch: &Branch, ready: &[Ready]) -> Vec<MapSplit> {
    let Scan::Fields(fields) = &branch.scan else { return vec![piece.clone()] };
    let filters = branch
        .steps
        .iter()
        .zip(ready)
        .take_while(|(step, _)| matches!(step.action, Action::Pass | Action::Filter(_)));
    let excluded = filters.filter_map(|(_, condition)| {
        let condition = condition.as_ref().filter(|_| piece.parsed.is_none())?;
        let [input] = &condition.formula.inputs[..] else { return None };
        condition
            .excludes(&piece.split.extremes(fields.iter().position(|(column, _)| column.id == input.id)?)?)
    });
    let Some(excluded): Option<BooleanBuffer> = excluded.reduce(|one, other| &one | &other) else {
        return vec![piece.clone()];
    };
    let Split { file, range } = &piece.split;
    let stretch = |(start, end): (usize, usize)| {
        let split = Split { file: file.clone(), range: range.start + start as u64..range.start + end as u64 };
        MapSplit { split, ..piece.clone() }
    };
    (!&excluded).set_slices().map(stretch).collect()
}

/// What a record must have to pass the filter right after its scan, if it is just text.
pub fn sought<'r>(branch: &Branch, ready: &'r [Ready]) -> Option<&'r str> {
    let (step, condition) =
        branch.steps.iter().zip(ready).find(|(step, _)| !matches!(step.action, Action::Pass))?;
    let is_search = matches!((&branch.scan, &step.action), (Scan::Bare(_), Action::Filter(_)));
    condition.as_ref().filter(|_| is_search)?.sought()
}

pub struct Scanner<'s> {
    scan: &'s Scan,
    builders: Vec<Builder>,
    joined: Option<RowCodec>,
    spread: Spread,
    /// For each column, which member of the last row it is.
    members: Vec<Option<usize>>,
}

impl<'s> Scanner<'s> {
    pub fn new(scan: &'s Scan) -> Result<Self> {
        let builders = match scan {
            Scan::Fields(fields) | Scan::Spread(_, fields) => {
                fields.iter().map(|(_, of)| Builder::new(of)).collect()
            }
            _ => Vec::new(),
        };
        let joined = if let Scan::Joined(columns) = scan { Some(RowCodec::new(columns)?) } else { None };
        Ok(Self { scan, builders, joined, spread: Spread::default(), members: Vec::new() })
    }

    pub fn frames(&mut self, batch: &Batch) -> Result<Vec<Frame>> {
        let records = || batch.entries.iter().map(|entry| &batch.data[entry.range()]);
        let (fields, arrays) = match (self.scan, &batch.columns) {
            (Scan::Frames(columns), _) => {
                return Ok(records()
                    .map(|stream| unpack(stream, columns))
                    .collect::<Result<Vec<_>>>()?
                    .concat());
            }
            (Scan::Bare(_), _) if batch.entries.is_empty() => return Ok(Vec::new()),
            (Scan::Bare(column), _) => {
                return Ok(vec![Frame::new(
                    std::slice::from_ref(column),
                    vec![bare(batch, column)?],
                    batch.len(),
                )]);
            }
            (Scan::Joined(_), _) => {
                let Some(codec) = &mut self.joined else { return Ok(Vec::new()) };
                for mut record in records().map(ValueDecoder) {
                    _ = (record.unsigned(4)?, record.unsigned(8)?);
                    codec.push(record.bytes()?);
                }
                return Ok(vec![codec.decode()?]);
            }
            (Scan::Fields(fields), Some(columns)) => (fields, columns.columns().to_vec()),
            (Scan::Fields(fields), None) => {
                for mut record in records().map(ValueDecoder) {
                    self.builders.iter_mut().try_for_each(|builder| builder.push(&mut record))?;
                }
                (fields, self.take_built()?)
            }
            (Scan::Spread(row, fields), _) => {
                records().try_for_each(|record| self.spread_out(record, row, fields))?;
                (fields, self.take_built()?)
            }
        };
        let held =
            |((column, _), array): (&(Column, Type), ArrayRef)| Ok((column.id, to_held(&array, column)?));
        Ok(vec![Frame {
            rows: batch.len(),
            arrays: fields.iter().zip(arrays).map(held).collect::<Result<_>>()?,
        }])
    }

    fn take_built(&mut self) -> Result<Vec<ArrayRef>> {
        self.builders
            .iter_mut()
            .map(|builder| builder.take().map_err(|cause| error!(Input, "{cause}")))
            .collect()
    }

    fn spread_out(&mut self, record: &[u8], row: &[Field], fields: &[(Column, Type)]) -> Result<()> {
        if self.spread.open(row, record)? {
            let places: HashMap<&str, usize> =
                self.spread.members().iter().map(|member| member.name.as_str()).zip(0..).collect();
            self.members = fields.iter().map(|(column, _)| places.get(column.name()).copied()).collect();
            for ((column, of), member) in fields.iter().zip(&self.members) {
                match member.map(|member| &self.spread.members()[member].kind) {
                    Some(Kind::Column(_, own) | Kind::Declared(own)) if own.fits(of) => {}
                    None if column.field.is_nullable() => {}
                    _ => fail!(
                        Plugin,
                        "the column `{}` did not come through in the rest of its row",
                        excerpt(column.name())
                    ),
                }
            }
        }
        for (builder, member) in self.builders.iter_mut().zip(&self.members) {
            match member {
                Some(member) => builder.push(&mut ValueDecoder(self.spread.get(*member, record).1))?,
                None => builder.push_null(),
            }
        }
        Ok(())
    }
}

pub fn to_held(array: &ArrayRef, column: &Column) -> Result<ArrayRef> {
    let held = conform(array, &column.held());
    held.map_err(|cause| {
        error!(Input, "a value does not fit the column `{}`: {cause}", excerpt(column.name()))
    })
}

/// Views of one copy of the batch's bytes.
#[allow(unsafe_code)]
fn bare(batch: &Batch, column: &Column) -> Result<ArrayRef> {
    let view = |entry: &Entry| make_view(&batch.data[entry.range()], 0, entry.start);
    let views: ScalarBuffer<u128> = batch.entries.iter().map(view).collect();
    let buffers = vec![Buffer::from(&batch.data[..])];
    let is_whole = |text: &str| batch.entries.iter().all(|entry| text.get(entry.range()).is_some());
    let array: Result<ArrayRef, _> = match column.held() {
        DataType::Utf8View if simdutf8::basic::from_utf8(&batch.data).is_ok_and(is_whole) => {
            // SAFETY: each view is of a part of the one buffer, and that part has just been found to be UTF-8.
            Ok(Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers.into(), None) }))
        }
        DataType::Utf8View => {
            StringViewArray::try_new(views, buffers, None).map(|array| Arc::new(array) as _)
        }
        _ => BinaryViewArray::try_new(views, buffers, None).map(|array| Arc::new(array) as _),
    };
    array.map_err(|cause| error!(Input, "{cause}"))
}
