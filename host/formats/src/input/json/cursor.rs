//! Steps through JSON text, and words its faults.

use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};
use serde::de::IgnoredAny;

use mrhost_base::error::excerpt;

pub struct Cursor<'j> {
    /// All of a record. Places count from its start.
    pub text: &'j [u8],
    /// Where the text of `parser` starts.
    base: usize,
    parser: Jiter<'j>,
}

impl<'j> Cursor<'j> {
    #[inline]
    pub fn new(text: &'j [u8], start: usize) -> Self {
        Self { text, base: start, parser: Jiter::new(&text[start..]).with_allow_inf_nan() }
    }

    #[inline(always)]
    pub fn place(&self) -> usize {
        self.base + self.parser.current_index()
    }

    /// Moves to the next value, and tells its kind.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<Peek, String> {
        self.parser.peek().map_err(complaint(self.base))
    }

    /// Checks a value, and returns where it lies.
    #[inline(always)]
    pub fn skip(&mut self, kind: Peek) -> Result<Range<usize>, String> {
        let start = self.place();
        if let Err(fault) = self.parser.known_skip(kind) {
            self.skip_unusual(start).ok_or_else(|| complaint(self.base)(fault))?;
        }
        Ok(start..self.place())
    }

    /// A value that is not decoded may hold lone surrogates, and nest to any depth.
    #[cold]
    fn skip_unusual(&mut self, start: usize) -> Option<()> {
        let mut values = serde_json::Deserializer::from_slice(&self.text[start..]).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        *self = Self::new(self.text, start + values.byte_offset());
        Some(())
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<&str, String> {
        self.parser.known_str().map_err(complaint(self.base))
    }

    /// Enters an object.
    #[inline(always)]
    pub fn first_key(&mut self) -> Result<Option<&str>, String> {
        self.parser.known_object().map_err(complaint(self.base))
    }

    #[inline(always)]
    pub fn next_key(&mut self) -> Result<Option<&str>, String> {
        self.parser.next_key().map_err(complaint(self.base))
    }

    /// Enters an array.
    #[inline(always)]
    pub fn first_item(&mut self) -> Result<Option<Peek>, String> {
        self.parser.known_array().map_err(complaint(self.base))
    }

    #[inline(always)]
    pub fn next_item(&mut self) -> Result<Option<Peek>, String> {
        self.parser.array_step().map_err(complaint(self.base))
    }

    /// Checks that nothing follows.
    #[inline(always)]
    pub fn finish(&mut self) -> Result<(), String> {
        self.parser.finish().map_err(complaint(self.base))
    }

    /// Calls `each` with the name of every member of an object, and the place of its value.
    pub fn each_member(&mut self, mut each: impl FnMut(String, usize)) -> Result<(), String> {
        let mut key = self.first_key()?.map(String::from);
        while let Some(name) = key {
            let kind = self.peek()?;
            each(name, self.place());
            self.skip(kind)?;
            key = self.next_key()?.map(String::from);
        }
        Ok(())
    }
}

/// The names in the object at `start`, as far as it can be read. Any other value has none.
pub fn member_names(text: &[u8], start: usize) -> Vec<String> {
    let mut names = Vec::new();
    if text.get(start) == Some(&b'{') {
        _ = Cursor::new(text, start).each_member(|name, _| names.push(name));
    }
    names
}

/// The value at `start`, for a message.
pub fn shown(text: &[u8], start: usize) -> String {
    excerpt(&text[start..super::values::value_end(text, start).unwrap_or(text.len())])
}

/// How every complaint about syntax starts.
pub const NOT_VALID: &str = "the JSON is not valid";

#[inline(always)]
fn complaint(base: usize) -> impl Fn(JiterError) -> String {
    move |fault| worded(&fault, base)
}

#[cold]
fn worded(fault: &JiterError, base: usize) -> String {
    format!("{NOT_VALID}: {} at byte {} of the value", fault.error_type, base + fault.index + 1)
}

/// `text` with U+FFFD for each escape of a lone surrogate, if it has any.
pub fn without_lone_surrogates(text: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut repaired = None;
    let mut at = 0;
    while let Some(distance) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                repaired.get_or_insert_with(|| text.to_vec())[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    repaired
}
