//! Splits CSV into rows and cells.

use std::borrow::Cow;

use super::quotes;
use crate::input::blocks::each_of;

/// Where a cell lies in its block, with its padding and quotes.
#[derive(Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub end: u32,
}

impl Cell {
    #[inline(always)]
    pub fn raw(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    /// What the cell holds, less padding and quotes.
    pub fn content(self, text: &[u8]) -> Result<Cow<'_, [u8]>, &'static str> {
        let raw = self.raw(text);
        let padded = raw.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let Some(rest) = raw[padded..].strip_prefix(b"\"") else { return Ok(raw.trim_ascii().into()) };
        let (inside, after) = rest.split_at(quotes::closing(rest, 0).ok_or("a quote is never closed")?);
        if !after[1..].trim_ascii().is_empty() {
            return Err("text follows a closing quote; a quote inside quotes is written twice");
        } else if !inside.contains(&b'"') {
            return Ok(inside.into());
        }
        let mut second = false;
        let undoubled = inside.iter().filter(|&&byte| {
            second ^= byte == b'"';
            byte != b'"' || second
        });
        Ok(undoubled.copied().collect())
    }

    #[inline(always)]
    pub fn is_blank(self, text: &[u8]) -> bool {
        self.raw(text)
            .first()
            .is_none_or(|&first| first <= b'"' && self.content(text).is_ok_and(|content| content.is_empty()))
    }
}

/// Calls `each` with the start and the cells of every row of `text` from `start` on.
#[inline(always)]
pub fn each_row(
    text: &[u8],
    start: usize,
    delimiter: u8,
    cells: &mut Vec<Cell>,
    mut each: impl FnMut(usize, &[Cell]),
) {
    let (text_from, mut row, mut cell, mut quoted_until) = (&text[start..], start, start, 0);
    cells.clear();
    each_of(
        [delimiter, b'\n', b'\r', b'"'],
        text_from,
        #[inline(always)]
        |at| {
            let (byte, end) = (text_from[at], start + at);
            if at < quoted_until {
                return;
            } else if byte == b'"' {
                if quotes::opens(text_from, at, delimiter) {
                    quoted_until =
                        quotes::closing(text_from, at + 1).map_or(usize::MAX, |closing| closing + 1);
                }
                return;
            }
            cells.push(Cell { start: cell as u32, end: end as u32 });
            cell = end + 1;
            if byte != delimiter {
                // The two halves of a CRLF have an empty row between them.
                if end > row {
                    each(row, cells);
                }
                cells.clear();
                row = cell;
            }
        },
    );
    if row < text.len() {
        cells.push(Cell { start: cell as u32, end: text.len() as u32 });
        each(row, cells);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_written_by_rfc_4180_read_back() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let mut cell = || {
                (0..random.usize(..5))
                    .map(|_| random.choice(["a", ",", ";", "\"", "\n", "\r\n", "é"]).unwrap())
                    .collect::<String>()
            };
            let rows: Vec<[String; 3]> = (0..4).map(|_| [cell(), cell(), cell()]).collect();
            let quoted = |cell: &String| match cell.contains([',', '"', '\n']) {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.clone(),
            };
            let text: String = rows.iter().map(|row| row.each_ref().map(quoted).join(",") + "\r\n").collect();
            let (text, mut read) = (text.into_bytes(), Vec::new());
            each_row(&text, 0, b',', &mut Vec::new(), |start, cells| {
                assert!(!quotes::ends_inside(&text[..start], b',', false));
                read.push(
                    cells
                        .iter()
                        .map(|cell| String::from_utf8(cell.content(&text).unwrap().into()).unwrap())
                        .collect::<Vec<_>>(),
                );
            });
            assert_eq!(read, rows);
        }
    }
}
