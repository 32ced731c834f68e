//! Turns Arrow's arrays into records, a column at a time.
//!
//! Each column is encoded by a loop for its own type. Lists, maps and rows are then put together from those bytes.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use mrhost_wire::batch::{Entry, write_sized};
use mrhost_wire::{Buffer, KeyEncoder, ValueDecoder};

use super::cells::{Cells, Fault};
use super::plan::{Conversion, Form, Member, Part, missing_or_null};
use super::scalars::Scalars;
use super::slot::{Slot, WIDTH};
use crate::input::InputFile;
use mrhost_base::types::transcode;

pub struct Encoder<'f> {
    file: &'f InputFile,
    /// In how many values invalid text was replaced.
    pub replaced: u64,
    /// Memory to use again.
    spare: Vec<Cells>,
}

/// The fields of some rows.
pub struct Fields {
    columns: Vec<Cells>,
    pub faultless: bool,
}

impl Fields {
    #[inline(always)]
    pub fn copy(&self, index: usize, out: &mut Buffer) {
        for column in &self.columns {
            column.copy(index..index + 1, out);
        }
    }

    /// Appends `count` rows, none of which has a fault, and an entry for each.
    #[inline(never)]
    pub fn copy_all(&self, count: usize, data: &mut Buffer, entries: &mut Vec<Entry>) {
        let columns: Vec<_> =
            self.columns.iter().map(|column| (&column.slots[..count], &column.long[..])).collect();
        let base = data.len();
        let most: usize = columns.iter().map(|(_, long)| count * WIDTH + long.len()).sum();
        let room = data.room(most + WIDTH);
        let first = entries.len();
        entries.resize(first + count, Entry { start: 0, end: 0, offset: 0 });
        let mut end = 0;
        for (index, entry) in entries[first..].iter_mut().enumerate() {
            let start = end;
            for (slots, long) in &columns {
                let slot = &slots[index];
                if let Some(length) = slot.short_length() {
                    room[end..end + WIDTH].copy_from_slice(&slot.0);
                    end += length;
                } else {
                    let cell = slot.bytes(long);
                    room[end..end + cell.len()].copy_from_slice(cell);
                    end += cell.len();
                }
            }
            *entry = Entry { start: (base + start) as u32, end: (base + end) as u32, offset: index as u32 };
        }
        data.advance(end);
    }

    /// Appends a row, or says what is wrong with the first of its fields that has a fault.
    #[inline(always)]
    pub fn write(&self, parts: &[Part], index: usize, out: &mut Buffer) -> Result<(), String> {
        if !self.faultless {
            self.check(parts, index)?;
        }
        self.copy(index, out);
        Ok(())
    }

    #[cold]
    fn check(&self, parts: &[Part], index: usize) -> Result<(), String> {
        for (part, column) in parts.iter().zip(&self.columns) {
            match (part, column.fault(index..index + 1)) {
                (Part::Member(member), Some(fault)) => return Err(member.explain(fault)),
                (Part::Absent(why), _) | (_, Some(Fault::Other(why))) => return Err(why.clone()),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Member {
    fn explain(&self, fault: &Fault) -> String {
        match fault {
            Fault::Null => missing_or_null(&self.name, &self.conversion.of),
            Fault::Other(why) => format!("column `{}`: {why}", self.name),
        }
    }
}

/// Fails if one of some items of a list or map has a fault.
#[inline]
fn check_items(cells: &Cells, items: Range<usize>, conversion: &Conversion) -> Result<(), String> {
    match cells.fault(items) {
        None => Ok(()),
        Some(Fault::Null) => Err(format!("null is no {}", conversion.of)),
        Some(Fault::Other(why)) => Err(why.clone()),
    }
}

/// The items of some rows of a list or map.
pub fn items(offsets: &[i32], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start] as usize..offsets[rows.end] as usize
}

/// The items of one row, counted from the first of `all`.
fn items_within(offsets: &[i32], row: usize, all: &Range<usize>) -> Range<usize> {
    offsets[row] as usize - all.start..offsets[row + 1] as usize - all.start
}

impl<'f> Encoder<'f> {
    pub fn new(file: &'f InputFile) -> Self {
        Self { file, replaced: 0, spare: Vec::new() }
    }

    pub fn fields(&mut self, parts: &[Part], arrays: &[ArrayRef], rows: Range<usize>) -> Fields {
        let columns: Vec<Cells> = parts.iter().map(|part| self.part(part, arrays, rows.clone())).collect();
        let faultless = columns.iter().all(|column| column.faults.is_empty());
        Fields { columns, faultless }
    }

    pub fn recycle(&mut self, fields: Fields) {
        self.spare.extend(fields.columns);
    }

    /// Frees the memory that a huge row took.
    pub fn shrink(&mut self) {
        self.spare.clear();
    }

    fn part(&mut self, part: &Part, arrays: &[ArrayRef], rows: Range<usize>) -> Cells {
        if let Part::Member(member) = part {
            return self.column(&member.conversion, &arrays[member.array], rows);
        }
        let mut cells = self.spare.pop().unwrap_or_default();
        match part {
            Part::Constant(value) if value.len() < WIDTH => {
                cells.start(std::iter::repeat_n(Slot::of(value), rows.len()))
            }
            Part::Constant(value) => cells.fill_with(rows.len(), |_, out| {
                out.put(value);
                Ok(())
            }),
            Part::Rest { head, members } => {
                let column =
                    |member: &Member| self.column(&member.conversion, &arrays[member.array], rows.clone());
                let columns: Vec<Cells> = members.iter().map(column).collect();
                cells.fill_with(rows.len(), |index, out| write_rest(head, members, &columns, index, out));
                self.spare.extend(columns);
            }
            _ => cells.fill_with(rows.len(), |_, _| Err(Fault::Null)),
        }
        cells
    }

    fn column(&mut self, conversion: &Conversion, array: &dyn Array, rows: Range<usize>) -> Cells {
        let mut cells = self.spare.pop().unwrap_or_default();
        let open = std::iter::repeat_n(Slot::OPEN, rows.len());
        match &conversion.form {
            Form::Scalar(stored) => {
                let (file, replaced) = (self.file, &mut self.replaced);
                Scalars { conversion, stored: *stored, array, rows, file, replaced }.encode(&mut cells);
            }
            Form::Unfit(why) => cells.fill(conversion, array, rows, open, |_, _| Err(why.clone())),
            Form::Row(parts) => {
                let fields = self.fields(parts, array.as_struct().columns(), rows.clone());
                cells.fill(conversion, array, rows.clone(), open, |row, out| {
                    fields.write(parts, row - rows.start, out)
                });
                self.recycle(fields);
            }
            Form::List(item) => {
                let list = array.as_list::<i32>();
                let all = items(list.offsets(), rows.clone());
                let values = self.column(item, list.values(), all.clone());
                cells.fill(conversion, array, rows, open, |row, out| {
                    let own = items_within(list.offsets(), row, &all);
                    check_items(&values, own.clone(), item)?;
                    out.put_varint(own.len() as u64);
                    values.copy(own, out);
                    Ok(())
                });
                self.spare.push(values);
            }
            Form::Map { sides, sorted } => {
                let map = array.as_map();
                let all = items(map.offsets(), rows.clone());
                let keys = self.column(&sides[0], map.keys(), all.clone());
                let values = self.column(&sides[1], map.values(), all.clone());
                let order = sorted.then(|| self.key_order(&sides[0], &keys, all.len()));
                let mut entries = Vec::new();
                cells.fill(conversion, array, rows, open, |row, out| {
                    let own = items_within(map.offsets(), row, &all);
                    check_items(&keys, own.clone(), &sides[0])?;
                    check_items(&values, own.clone(), &sides[1])?;
                    entries.clear();
                    entries.extend(own);
                    if let Some(order) = &order {
                        // Of equal keys the last counts.
                        entries.sort_unstable_by_key(|&entry| (order.get(entry), std::cmp::Reverse(entry)));
                        entries.dedup_by_key(|entry| order.get(*entry));
                    }
                    out.put_varint(entries.len() as u64);
                    for &entry in &entries {
                        keys.copy(entry..entry + 1, out);
                        values.copy(entry..entry + 1, out);
                    }
                    Ok(())
                });
                self.spare.extend([keys, values].into_iter().chain(order));
            }
        }
        cells
    }

    /// The keys of a map in the key encoding, whose bytes sort as they do.
    fn key_order(&mut self, key: &Conversion, keys: &Cells, count: usize) -> Cells {
        let mut order = self.spare.pop().unwrap_or_default();
        order.fill_with(count, |index, out| {
            let value = keys.get(index).get(key.options..).unwrap_or_default();
            transcode(&key.of, &mut ValueDecoder(value), &mut KeyEncoder(out)).map_err(|_| Fault::Null)
        });
        order
    }
}

fn write_rest(
    head: &[u8],
    members: &[Member],
    columns: &[Cells],
    index: usize,
    out: &mut Buffer,
) -> Result<(), Fault> {
    for (member, column) in members.iter().zip(columns) {
        if let Some(fault) = column.fault(index..index + 1) {
            return Err(Fault::Other(member.explain(fault)));
        }
    }
    write_sized(out, |out| {
        out.put(head);
        for column in columns {
            out.put_varint(column.get(index).len() as u64);
            column.copy(index..index + 1, out);
        }
    });
    Ok(())
}
