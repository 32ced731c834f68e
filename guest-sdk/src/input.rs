//! A mapper's batch, whether the host gave it as records or as columns.
#![allow(unsafe_code)]

use mrhost_wire::batch::{Entry, take_records};
use mrhost_wire::columns::take_columns;
use mrhost_wire::{Decoded, Decoder, Malformed};

use crate::Record;
use crate::record::read_input;

pub(crate) struct Input<'b, E> {
    pub rows: usize,
    /// Text that starts before this place of the batch is a dictionary's.
    pub dictionaries_end: usize,
    base: u64,
    data: &'b [u8],
    /// None for columns.
    entries: Option<E>,
    columns: Vec<*const u8>,
}

pub(crate) fn open(batch: &[u8]) -> Decoded<Input<'_, impl Iterator<Item = Entry>>> {
    if let Some(header) = take_columns(batch)? {
        return Ok(Input {
            rows: header.rows,
            dictionaries_end: header.dictionaries_end,
            base: header.base,
            data: batch,
            entries: None,
            columns: header.starts.iter().map(|&start| batch[start..].as_ptr()).collect(),
        });
    }
    let (base, data, entries) = take_records(batch)?;
    Ok(Input {
        rows: entries.len(),
        dictionaries_end: 0,
        base,
        data,
        entries: Some(entries),
        columns: Vec::new(),
    })
}

impl<'b, E: Iterator<Item = Entry>> Input<'b, E> {
    /// The offset and the record of `row`, which is the one after the last.
    #[inline(always)]
    pub fn next<T: Record<'b>>(&mut self, row: usize) -> Option<(u64, T)> {
        if let Some(entries) = &mut self.entries {
            let entry = entries.next()?;
            let record = read_input(&self.data[entry.start as usize..], entry.range().len())?;
            return Some((self.base.wrapping_add(entry.offset.into()), record));
        }
        if T::BARE {
            return None;
        }
        let record = T::decode(&mut Cells { batch: self.data, columns: &self.columns, row, next: 0 }).ok()?;
        Some((self.base.wrapping_add(row as u64), record))
    }
}

/// The cells of one row, from column to column.
struct Cells<'b, 'c> {
    batch: &'b [u8],
    columns: &'c [*const u8],
    row: usize,
    next: usize,
}

impl Cells<'_, '_> {
    #[inline(always)]
    fn cell<T: Copy>(&mut self) -> T {
        // SAFETY: the contract has the host give a column of this width, and with all rows, for each field of the type
        // that the mapper described.
        let cell =
            unsafe { self.columns.get_unchecked(self.next).cast::<T>().add(self.row).read_unaligned() };
        self.next += 1;
        cell
    }
}

const NO_LISTS: Malformed = Malformed("a column holds no lists");

impl<'b> Decoder<'b> for Cells<'b, '_> {
    #[inline(always)]
    fn unsigned(&mut self, width: usize) -> Decoded<u64> {
        Ok(match width {
            1 => self.cell::<u8>().into(),
            2 => self.cell::<u16>().into(),
            4 => self.cell::<u32>().into(),
            _ => self.cell(),
        })
    }

    #[inline(always)]
    fn signed(&mut self, width: usize) -> Decoded<i64> {
        Ok(match width {
            1 => self.cell::<i8>().into(),
            2 => self.cell::<i16>().into(),
            4 => self.cell::<i32>().into(),
            _ => self.cell(),
        })
    }

    #[inline(always)]
    fn decimal(&mut self) -> Decoded<i128> {
        Ok(self.cell::<i64>().into())
    }

    #[inline(always)]
    fn f32(&mut self) -> Decoded<f32> {
        Ok(self.cell())
    }

    #[inline(always)]
    fn f64(&mut self) -> Decoded<f64> {
        Ok(self.cell())
    }

    #[inline(always)]
    fn bytes(&mut self) -> Decoded<&'b [u8]> {
        let [start, length] = self.cell::<[u32; 2]>();
        // SAFETY: the contract has each span lie in its batch.
        Ok(unsafe { std::slice::from_raw_parts(self.batch.as_ptr().add(start as usize), length as usize) })
    }

    #[inline(always)]
    fn text(&mut self) -> Decoded<&'b str> {
        // SAFETY: the contract has the host check all text that it gives a mapper.
        Ok(unsafe { std::str::from_utf8_unchecked(self.bytes()?) })
    }

    #[inline(always)]
    fn absent(&mut self) {
        self.next += 1;
    }

    fn list(&mut self) -> Decoded<u64> {
        Err(NO_LISTS)
    }

    fn item(&mut self, _: &mut u64) -> Decoded<bool> {
        Err(NO_LISTS)
    }

    #[inline(always)]
    fn descending<T>(&mut self, field: impl FnOnce(&mut Self) -> T) -> T {
        field(self)
    }

    fn remaining(&self) -> usize {
        0
    }
}
