//! Decodes the columns of a rest only for the rows that a mapper has kept.

use std::collections::VecDeque;
use std::ops::Range;

use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_base::types::Type;
use mrhost_wire::Buffer;
use parquet::arrow::arrow_reader::RowSelection;

use super::Parquet;
use super::decode::{Group, Projection};
use crate::columns::Encode;
use crate::input::table::Rest;
use crate::input::{InputFile, Rests};

pub struct LateRests<'f> {
    parquet: &'f Parquet,
    file: &'f InputFile,
    rest: &'f Rest,
    projection: Projection,
    /// The latest selection. A row group keeps the one that it was opened with, which holds all later ones.
    selection: Selection,
    open: Option<Open<'f>>,
}

/// The rising `rows`, and all from `onward` on.
#[derive(Default)]
struct Selection {
    rows: Vec<u64>,
    onward: u64,
}

struct Open<'f> {
    group: Group<'f>,
    rows: Range<u64>,
    selection: Selection,
    /// What writes the rests of some selected rows, by their places in the selection.
    decoded: VecDeque<(Range<usize>, Encode<'static>)>,
    next_place: usize,
}

impl Selection {
    fn within(&self, group: Range<u64>) -> Self {
        let [start, end] =
            [group.start, group.end].map(|bound| self.rows.partition_point(|&row| row < bound));
        Self { rows: self.rows[start..end].into(), onward: self.onward.clamp(group.start, group.end) }
    }

    /// How many selected rows precede `row`.
    fn place(&self, row: u64) -> usize {
        self.rows.partition_point(|&other| other < row) + row.saturating_sub(self.onward) as usize
    }
}

impl<'f> LateRests<'f> {
    pub fn new(parquet: &'f Parquet, file: &'f InputFile, rest: &'f Rest) -> Result<Self> {
        let projection =
            Projection::new(parquet, file, rest.columns().map(|column| (column, &Type::Rest)), false)?;
        Ok(Self { parquet, file, rest, projection, selection: Selection::default(), open: None })
    }

    fn open_group_of(&self, row: u64) -> Result<Open<'f>> {
        let starts = &self.parquet.starts;
        let index = starts.partition_point(|&start| start <= row) - 1;
        let rows = starts[index]..starts[index + 1];
        let selection = self.selection.within(rows.clone());
        let stretches =
            selection.rows.iter().map(|&row| row..row + 1).chain(std::iter::once(selection.onward..rows.end));
        let in_group = |row: u64| (row - rows.start) as usize;
        let stretches = stretches.map(|stretch| in_group(stretch.start)..in_group(stretch.end));
        let selected = RowSelection::from_consecutive_ranges(stretches, in_group(rows.end));
        let group = Group::open(self.parquet, self.file, &self.projection, index, Some(selected))?;
        Ok(Open { group, rows, selection, decoded: VecDeque::new(), next_place: 0 })
    }
}

impl Rests for LateRests<'_> {
    fn select(&mut self, rows: Vec<u64>, onward: u64) {
        self.selection = Selection { rows, onward };
    }

    fn write(&mut self, row: u64, floor: u64, out: &mut Buffer) -> Result<()> {
        self.open.take_if(|open| !open.rows.contains(&row));
        let open = match &mut self.open {
            Some(open) => open,
            None => self.open.insert(self.open_group_of(row)?),
        };
        let (place, floor) = (open.selection.place(row), open.selection.place(floor));
        let most = self.file.input.limits.expanded_size();
        while open.next_place <= place {
            open.decoded.retain(|(places, _)| places.end > floor);
            let decoded = open.group.next()?.ok_or_else(|| super::damaged(&self.file.source))?;
            let encode = self.rest.encoder(&decoded.arrays, decoded.rows, most);
            let places = open.next_place..open.next_place + decoded.rows;
            open.next_place = places.end;
            open.decoded.push_back((places, encode.or_error(ErrorKind::Input, || &self.file.source.name)?));
        }
        let (places, encode) = &open.decoded[open.decoded.partition_point(|(places, _)| places.end <= place)];
        encode(place - places.start, out).map_err(|why| error!(Limit, "{}: {why}", self.file.place(row)))
    }
}
