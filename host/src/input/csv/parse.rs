//! Turns the cells of a row into a record.

use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::{Cell, Layout};
use crate::input::cell;
use crate::types::{Field, Type};

/// Nothing for valid text, else the text repaired, or why it is refused.
type Checked = Result<Option<String>, String>;

impl Layout {
    /// Appends the value encoding of a row.
    #[inline(always)]
    pub(super) fn parse(
        &self,
        text: &[u8],
        cells: &[Cell],
        mut check: impl FnMut(&[u8]) -> Checked,
        out: &mut Buffer,
    ) -> Result<(), String> {
        if cells.len() != self.width
            && !cells.get(self.width..).is_some_and(|extra| extra.iter().all(|cell| cell.is_blank(text)))
        {
            return Err(self.wrong_width(text, cells));
        }
        for (field, column) in &self.fields {
            let Some(column) = *column else {
                out.put(field.when_missing().unwrap_or_default());
                continue;
            };
            let cell = cells[column];
            let (raw, onward) = (cell.raw(text), &text[cell.start as usize..]);
            // Nearly every cell is a short whole number or plain text.
            match (&field.of, raw) {
                _ if !self.nulls.is_empty() => {}
                (Type::I64, _) if let Some(number) = digits(onward, raw.len()) => {
                    put_short_varint(2 * number, out);
                    continue;
                }
                (Type::Text, [b'#'..=255, .., b'!'..=255]) if check(raw) == Ok(None) => {
                    out.put_varint(raw.len() as u64);
                    out.put_prefix(onward, raw.len());
                    continue;
                }
                (_, []) if let Some(missing) = field.when_missing() => {
                    out.put(missing);
                    continue;
                }
                _ => {}
            }
            self.parse_cell(text, cell, field, &mut check, out)
                .map_err(|why| format!("column {} ({}): {why}", column + 1, field.name))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn parse_cell(
        &self,
        text: &[u8],
        cell: Cell,
        field: &Field,
        check: &mut dyn FnMut(&[u8]) -> Checked,
        out: &mut Buffer,
    ) -> Result<(), String> {
        let content = cell.content(text)?;
        let is_null = content.is_empty() || self.nulls.iter().any(|null| null.as_bytes() == &*content);
        match (field.when_missing(), &field.of) {
            (Some(missing), _) if is_null => out.put(missing),
            (_, Type::Text | Type::Bytes) if is_null => out.push(0),
            _ if is_null => {
                return Err(format!("it is empty, but the field is {} and has no default", field.of));
            }
            (_, Type::Bytes) => ValueEncoder(out).bytes(&content),
            (_, of) if let Some(number) = plain_number(&content, of, self.spelling) => {
                number.write(&mut ValueEncoder(out))
            }
            (_, of) => match check(&content)? {
                Some(repaired) => cell::parse(&repaired, of, self.spelling, out)?,
                None => cell::parse(&String::from_utf8_lossy(&content), of, self.spelling, out)?,
            },
        }
        Ok(())
    }

    #[cold]
    fn wrong_width(&self, text: &[u8], cells: &[Cell]) -> String {
        let quoting = cells
            .iter()
            .find_map(|cell| cell.content(text).err())
            .map(|why| format!("; {why}"))
            .unwrap_or_default();
        let delimiter = char::from(self.delimiter);
        format!(
            "the row has {} cells parted by {delimiter:?} (see --delimiter), not {}{quoting}",
            cells.len(),
            self.width
        )
    }
}

/// An integer or float as a program writes it, which needs none of the care for other spellings.
fn plain_number(
    content: &[u8],
    of: &Type,
    spelling: cell::Spelling,
) -> Option<crate::types::Scalar<'static>> {
    let text = std::str::from_utf8(content).ok()?;
    match of {
        Type::F64
            if !spelling.continental && spelling.decimal_mark != Some(crate::input::DecimalMark::Comma) =>
        {
            text.parse().ok().filter(|number: &f64| number.is_finite()).map(crate::types::Scalar::F64)
        }
        _ => of.integer().and_then(|_| crate::types::Scalar::integer(of, text.parse::<i64>().ok()?.into())),
    }
}

/// The number that the first `length` bytes of `onward` spell, if they are one to eight digits. It has no loop,
/// whose end the processor could not foresee.
#[inline(always)]
fn digits(onward: &[u8], length: usize) -> Option<u64> {
    let bytes = u64::from_le_bytes(*onward.first_chunk().filter(|_| (1..=8).contains(&length))?);
    // With the digits at the top, the bytes below them count as leading zeros.
    let values = (bytes ^ 0x3030_3030_3030_3030) << (64 - 8 * length);
    if (values | values.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (values.wrapping_mul(10) + (values >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

/// Appends a varint below 2²⁸, with no loop.
#[inline(always)]
fn put_short_varint(number: u64, out: &mut Buffer) {
    let spread =
        number & 0x7f | (number << 1) & 0x7f00 | (number << 2) & 0x7f_0000 | (number << 3) & 0x7f00_0000;
    let last = (spread | 1).ilog2() / 8;
    out.put_first(((spread | 0x80_8080 & ((1 << (8 * last)) - 1)) as u32).to_le_bytes(), last as usize + 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_equal_the_general_path() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let text: Vec<u8> = (0..9)
                .map(|_| if random.u8(..20) == 0 { random.u8(..) } else { random.u8(b'0'..=b'9') })
                .collect();
            let cell = &text[..random.usize(..=8)];
            let expected = std::str::from_utf8(cell)
                .ok()
                .filter(|text| !text.starts_with('+'))
                .and_then(|text| text.parse().ok());
            assert_eq!(digits(&text, cell.len()), expected, "{cell:?}");
            let (mut short, mut general) = (Buffer::new(), Buffer::new());
            put_short_varint(2 * expected.unwrap_or(0), &mut short);
            ValueEncoder(&mut general).signed(expected.unwrap_or(0) as i64, 8);
            assert_eq!(short[..], general[..]);
        }
    }
}
