//! Tells from the start of a JSON file how its records lie in it.

use jiter::{Jiter, JiterErrorType, JsonErrorType};

use super::cursor::{Cursor, member_names};
use super::values::{after_space, value_end};
use crate::input::blocks::first_byte;
use crate::input::names::by_name;
use crate::input::spec::Input;
use mrhost_base::types::Type;

/// How much of a file is looked at.
pub const HEAD: usize = 256 << 10;
const HEAD_VALUES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// No value spans lines, so the file can be cut at any line, and a bad line harms no other.
    Lines,
    /// Values follow each other, with any white space or none.
    Values,
    /// The records are the items of an array.
    Array,
}

pub struct Head<'h> {
    text: &'h [u8],
    /// Where the first value starts.
    start: usize,
    input: &'h Input,
}

impl<'h> Head<'h> {
    pub fn new(text: &'h [u8], input: &'h Input) -> Self {
        Self { text, start: after_space(text, first_byte(text, 0)), input }
    }

    pub fn shape(&self) -> Shape {
        if self.is_array_of_records() {
            Shape::Array
        } else if self.has_value_on_several_lines() || self.is_one_endless_line() {
            Shape::Values
        } else {
            Shape::Lines
        }
    }

    /// The names in the first record.
    pub fn first_names(&self, shape: Shape) -> Vec<String> {
        let start = if shape == Shape::Array { after_space(self.text, self.start + 1) } else { self.start };
        member_names(self.text, start)
    }

    /// Whether the file is one object with a member for each column, as pandas writes by default.
    pub fn holds_columns(&self) -> bool {
        if self.text.get(self.start) != Some(&b'{') || self.has_second_value() || !self.input.of.is_row() {
            return false;
        }
        let mut names = Vec::new();
        // For each member that is an object, the name of its first row; for an array, an empty one.
        let mut first_rows = Vec::new();
        _ = Cursor::new(self.text, self.start).each_member(|name, value| {
            names.push(name);
            first_rows.push(match self.text[value] {
                b'[' => Some(String::new()),
                _ => member_names(self.text, value).into_iter().next(),
            });
        });
        let Some(Some(first_row)) = first_rows.first() else { return false };
        let is_table = first_rows.iter().all(|row| row.as_ref() == Some(first_row))
            && (names.len() > 1 || first_row == "0");
        let fields = self.input.fields();
        let columns = by_name(&fields, &names, &self.input.options);
        let mut named = fields.iter().zip(columns).filter(|(_, column)| column.is_some()).peekable();
        is_table
            && named.peek().is_some()
            && named.all(|(field, _)| field.of.without_options().parts().next().is_none())
    }

    /// An array may also be one record: a list, or a row by position.
    fn is_array_of_records(&self) -> bool {
        let [b'[', items @ ..] = &self.text[self.start..] else { return false };
        let of = self.input.of.without_options();
        let is_record = could_start(of, &self.text[self.start..]);
        match (of, items.trim_ascii_start().first()) {
            (Type::Struct { fields, .. }, Some(b'{')) => {
                !is_record
                    || by_name(fields, &self.first_names(Shape::Array), &self.input.options)
                        .iter()
                        .any(Option::is_some)
            }
            (Type::Struct { .. } | Type::Tuple(_), Some(b']')) => true,
            _ => !is_record && !self.has_second_value(),
        }
    }

    fn has_second_value(&self) -> bool {
        value_end(self.text, self.start).is_some_and(|end| after_space(self.text, end) < self.text.len())
    }

    /// A line that is cut short does not count: what follows it is not valid as its continuation.
    fn has_value_on_several_lines(&self) -> bool {
        let mut start = self.start;
        for _ in 0..HEAD_VALUES {
            let rest = &self.text[start..];
            let Some(line_end) = memchr::memchr2(b'\n', b'\r', rest) else { return false };
            if start == self.start && rest[..line_end].trim_ascii_end() == b"{" {
                return true;
            }
            let mut parser = Jiter::new(rest).with_allow_inf_nan();
            let length = match parser.next_skip() {
                Ok(()) => parser.current_index(),
                Err(fault) if self.text.len() == HEAD && is_end_of_text(&fault.error_type) => return true,
                Err(_) => line_end,
            };
            if length > line_end {
                return true;
            }
            start = after_space(self.text, start + length);
        }
        false
    }

    fn is_one_endless_line(&self) -> bool {
        self.text.len() == HEAD
            && self.has_second_value()
            && memchr::memchr2(b'\n', b'\r', self.text).is_none()
    }
}

fn is_end_of_text(fault: &JiterErrorType) -> bool {
    use JsonErrorType::{
        EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue,
    };
    matches!(
        fault,
        JiterErrorType::JsonError(
            EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue
        )
    )
}

/// Whether the brackets with which `text` opens are those of a value of this type.
fn could_start(of: &Type, text: &[u8]) -> bool {
    let of = of.without_options();
    let takes_array = of.is_row() || matches!(of, Type::List(_));
    let takes_object = of.is_row() || matches!(of, Type::Map(_) | Type::Enum { .. });
    match text.trim_ascii_start() {
        [b'[', items @ ..] => {
            takes_array && of.parts().next().is_none_or(|(first, _)| could_start(first, items))
        }
        [b'{', ..] => takes_object,
        _ => true,
    }
}

/// Whether `text` starts as an object with members does, or an array of them.
pub fn starts_with_object(text: &[u8]) -> bool {
    let text = text[first_byte(text, 0)..].trim_ascii_start();
    let value = text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start();
    value.starts_with(b"{") && !member_names(value, 0).is_empty()
}
