//! The characters that give a CSV file its structure, and which parts of its text are inside quotes.
//!
//! A quote opens only at the start of a cell, after any padding. Inside, two quotes stand for one. The reader and the
//! search for splits both ask here, so that they agree on every quote.

use std::ops::Range;

use crate::input::InputOptions;
use crate::input::blocks::BOM;
use crate::input::marks::Marks;
use mrhost_base::error::{Result, fail};

#[derive(Clone, Debug)]
pub struct CsvDialect {
    /// One byte or more.
    pub delimiter: Vec<u8>,
    pub quote: Option<u8>,
    /// Protects a quote inside quotes or, where there are no quotes, a delimiter.
    pub escape: Option<u8>,
    /// What starts a line that is no row.
    pub comment: Option<Vec<u8>>,
}

/// The end of a stretch in quotes.
pub struct Closing {
    pub at: usize,
    /// Whether the stretch holds no escape and no doubled quote.
    pub is_verbatim: bool,
    /// Whether a line break was among the marks that were passed.
    pub spans_lines: bool,
}

impl CsvDialect {
    pub fn new(delimiter: &[u8], options: &InputOptions) -> Self {
        let quote = options.quote.map_or(Some(b'"'), |quote| quote.0);
        Self {
            delimiter: delimiter.into(),
            quote,
            escape: options.escape.filter(|&escape| Some(escape) != quote),
            comment: options.comment.clone().map(String::into_bytes),
        }
    }

    pub fn check(&self) -> Result<()> {
        if [self.quote, self.escape].iter().flatten().any(|byte| self.delimiter.contains(byte)) {
            fail!(
                Call,
                "the delimiter holds the character of --quote or --escape; choose another, or --quote none"
            );
        }
        Ok(())
    }

    #[inline(always)]
    pub fn is_padding(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && self.delimiter.last() != Some(&byte)
    }

    #[inline(always)]
    pub fn is_comment(&self, line: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|prefix| without_bom(line).starts_with(prefix))
    }

    /// Whether a quote that follows `before`, and is outside quotes, opens a cell.
    #[inline(always)]
    pub fn opens(&self, before: &[u8]) -> bool {
        let Some(last) = before.iter().rposition(|&byte| !self.is_padding(byte)) else { return true };
        match (before[last], &self.delimiter[..]) {
            (b'\n' | b'\r', _) => true,
            (byte, [delimiter]) if byte == *delimiter => true,
            (_, delimiter) => before[..=last].ends_with(delimiter) || ends_with_bom(&before[..=last]),
        }
    }

    /// Takes `marks`, which include quotes and escapes, up to the quote that closes the open one.
    #[inline(always)]
    pub fn closing<const N: usize>(&self, text: &[u8], marks: &mut Marks<N>) -> Option<Closing> {
        let mut is_verbatim = true;
        let mut spans_lines = false;
        loop {
            let at = marks.next()?;
            let byte = Some(text[at]);
            let next = text.get(at + 1).copied();
            if byte == self.quote && next != self.quote {
                return Some(Closing { at, is_verbatim, spans_lines });
            } else if byte == self.quote
                || (byte == self.escape && (next == self.quote || next == self.escape))
            {
                is_verbatim = false;
                marks.skip_to(at + 2);
            } else {
                spans_lines |= matches!(byte, Some(b'\n' | b'\r'));
            }
        }
    }

    /// The quotes and escapes of `text` from `start` on.
    pub fn quote_marks<'t>(&self, quote: u8, text: &'t [u8], start: usize) -> Marks<'t, 2> {
        Marks::new(text, start, [quote, self.escape.unwrap_or(quote)])
    }

    /// Calls `each` with every stretch of `text` outside quotes, and returns whether it ends inside them. It starts a
    /// line, `inside` quotes or not.
    #[inline(always)]
    pub fn each_outside(&self, text: &[u8], mut inside: bool, mut each: impl FnMut(Range<usize>)) -> bool {
        let Some(quote) = self.quote.filter(|&quote| memchr::memchr(quote, text).is_some()) else {
            if !inside {
                each(0..text.len());
            }
            return inside;
        };
        let mut marks = self.quote_marks(quote, text, 0);
        let mut start = 0;
        loop {
            if inside {
                let Some(closing) = self.closing(text, &mut marks) else { return true };
                start = closing.at + 1;
            }
            let opening = self.opening(text, start, &mut marks);
            each(start..opening.unwrap_or(text.len()));
            if opening.is_none() {
                return false;
            }
            inside = true;
        }
    }

    pub fn ends_inside(&self, text: &[u8], inside: bool) -> bool {
        self.ends_inside_by_count(text, inside).unwrap_or_else(|| self.each_outside(text, inside, |_| {}))
    }

    /// Counts quotes, 64 bytes at a time. That is right if every other one starts a cell or doubles the one before.
    fn ends_inside_by_count(&self, text: &[u8], inside: bool) -> Option<bool> {
        let (&[delimiter], Some(quote), None, None) =
            (&self.delimiter[..], self.quote, self.escape, &self.comment)
        else {
            return None;
        };
        let first_quote = memchr::memchr(quote, text)?;
        let quotes = Marks::new(text, 0, [quote]);
        let bounds = Marks::new(text, 0, [delimiter, b'\n', b'\r', quote]);
        let first = first_quote.saturating_sub(1);
        // All ones while inside.
        let mut state = u64::from(inside).wrapping_neg();
        let mut follows_bound = u64::from(first_quote == 0);
        for start in (first..text.len()).step_by(64) {
            let quotes = quotes.mask_at(start);
            let bounds = bounds.mask_at(start);
            let insides = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ (odd << shift)) ^ state;
            if quotes & insides & !(bounds << 1 | follows_bound) != 0 {
                return None;
            }
            state = (insides >> 63).wrapping_neg();
            follows_bound = bounds >> 63;
        }
        Some(state != 0)
    }

    /// Takes `marks` up to the next quote that opens a cell. The text from `start` on is outside quotes.
    #[inline(always)]
    fn opening(&self, text: &[u8], start: usize, marks: &mut Marks<2>) -> Option<usize> {
        loop {
            let at = marks.next()?;
            if Some(text[at]) != self.quote || !self.opens(&text[..at]) {
                continue;
            }
            if self.comment.is_none() || !self.is_in_comment(text, start..at) {
                return Some(at);
            }
            marks.skip_to(line_end(text, at));
        }
    }

    /// Whether a stretch outside quotes ends in a comment.
    fn is_in_comment(&self, text: &[u8], outside: Range<usize>) -> bool {
        match memchr::memrchr2(b'\n', b'\r', &text[outside.clone()]) {
            Some(line_break) => self.is_comment(&text[outside.start + line_break + 1..]),
            None => outside.start == 0 && self.is_comment(text),
        }
    }
}

/// Files that were joined keep their byte order marks, so any line may start with one.
#[inline(always)]
fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix(BOM).unwrap_or(line)
}

/// Whether the last line of `text` is just a byte order mark.
fn ends_with_bom(text: &[u8]) -> bool {
    matches!(text.strip_suffix(BOM), Some([] | [.., b'\n' | b'\r']))
}

/// Where the line that holds `at` ends, before its line break.
pub fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}
