//! Reads the text of one cell as a value of a declared type, in the spellings that people use.

mod digits;
mod iso;
mod number;
mod plain;
mod time;
mod time_format;

use base64::Engine;
use mrhost_wire::{Buffer, Encoder, ValueEncoder};

pub use plain::PlainReader;
pub use time::{has_zone, note_zones};

use super::json::{Names, Node};
use super::names::same_name;
use super::{DateOrder, DecimalMark, Input, InputOptions, TimeFormat, guess, scan};
use mrhost_base::error::excerpt;
use mrhost_base::types::{Scalar, Type};

/// What is known of how a file spells things.
#[derive(Clone, Copy, Debug)]
pub struct Spelling<'o> {
    pub date_order: Option<DateOrder>,
    pub time_format: Option<&'o TimeFormat>,
    pub decimal_mark: Option<DecimalMark>,
    /// Semicolons part the cells, as where the comma is the decimal mark. So `1.234` may be a thousand and more.
    pub continental: bool,
    pub allows_rounding: bool,
    /// Whether the type was guessed from other rows, so that only what it keeps unchanged will do.
    pub is_guessed: bool,
    /// The most that a batch may grow to. Defaults and dictionaries can make a list far larger than its text.
    pub most: usize,
}

impl<'o> Spelling<'o> {
    /// For numbers that a program wrote.
    pub const MACHINE: Self = Self {
        date_order: None,
        time_format: None,
        decimal_mark: Some(DecimalMark::Point),
        continental: false,
        allows_rounding: false,
        is_guessed: false,
        most: usize::MAX,
    };

    pub fn new(input: &'o Input, continental: bool) -> Self {
        Self {
            date_order: input.options.date_order,
            time_format: input.options.time_format.as_ref(),
            decimal_mark: input.options.decimal_mark,
            continental,
            allows_rounding: input.options.allow_rounding,
            is_guessed: false,
            most: input.limits.expanded_size(),
        }
    }

    /// For the field `name` of the records that are read with `options`.
    pub fn of_field(self, name: &str, options: &InputOptions) -> Self {
        Self { is_guessed: options.table.as_ref().is_some_and(|scan| !scan.stated.contains(name)), ..self }
    }

    /// Adds what to do about a value that does not fit, if its type was guessed.
    pub fn advise(self, why: String) -> String {
        if self.is_guessed { scan::misguessed(why) } else { why }
    }

    /// For what the file holds as a number, and not as text.
    pub fn for_numbers(self) -> Self {
        let Self { time_format, allows_rounding, is_guessed, .. } = self;
        Self { time_format, allows_rounding, is_guessed, ..Self::MACHINE }
    }

    #[inline]
    pub fn check_size(self, size: usize) -> Result<(), String> {
        if size > self.most {
            Err("it is too large; --max-record-size raises the limit".into())
        } else {
            Ok(())
        }
    }
}

/// Appends the value encoding of `text`, or says what is wrong with it.
pub fn parse(text: &str, of: &Type, spelling: Spelling, out: &mut Buffer) -> Result<(), String> {
    let trimmed = text.trim();
    let scalar = match of {
        Type::Text => Ok(Scalar::Text(text)),
        Type::Bytes => Ok(Scalar::Bytes(text.as_bytes())),
        _ if spelling.is_guessed && is_changed(trimmed, of, spelling) => Err(format!("is no {of}")),
        Type::Unit => Ok(Scalar::Unit),
        _ if of.is_json() => match serde_json::from_str::<serde::de::IgnoredAny>(text) {
            Ok(_) => Ok(Scalar::Text(text)),
            Err(_) => Err("is not JSON".into()),
        },
        Type::Bool => match &*trimmed.to_lowercase() {
            "true" | "t" | "yes" | "y" | "1" => Ok(Scalar::Bool(true)),
            "false" | "f" | "no" | "n" | "0" => Ok(Scalar::Bool(false)),
            _ => Err("is neither true nor false".into()),
        },
        Type::Date => time::date(trimmed, spelling).map(Scalar::Date),
        Type::Timestamp => time::timestamp(trimmed, spelling).map(Scalar::Timestamp),
        Type::Option(inside) => {
            out.push(1);
            return parse(text, inside, spelling, out);
        }
        Type::Enum { variants, .. } if !trimmed.starts_with('{') => {
            let plain = || variants.iter().enumerate().filter(|(_, variant)| variant.of == Type::Unit);
            let found = plain()
                .find(|(_, variant)| variant.name == trimmed)
                .or_else(|| plain().find(|(_, variant)| same_name(&variant.name, trimmed)));
            found
                .map(|(index, _)| Scalar::Unsigned(index as u64, 4))
                .ok_or_else(|| format!("is no variant of {of}"))
        }
        Type::List(_) | Type::Map(_) | Type::Tuple(_) | Type::Struct { .. } | Type::Enum { .. } => {
            let names = Names::within(trimmed.as_bytes());
            return Node::new(of, spelling, &names, None).read_all(trimmed.as_bytes(), out);
        }
        _ => number::parse(trimmed, of, spelling),
    };
    scalar
        .map(|scalar| scalar.write(&mut ValueEncoder(out)))
        .map_err(|why| format!("`{}` {why}", excerpt(text)))
}

/// Whether a type would take `text` only by changing it, as an integer would take `007`.
fn is_changed(text: &str, of: &Type, spelling: Spelling) -> bool {
    match of {
        Type::Unit => true,
        Type::Bool => !["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        _ => of.is_number() && !guess::keeps_number(text, of, spelling.decimal_mark),
    }
}

/// Appends the value encoding of a JSON string, in which bytes are Base64.
pub fn parse_string(text: &str, of: &Type, spelling: Spelling, out: &mut Buffer) -> Result<(), String> {
    if *of != Type::Bytes {
        return parse(text, of, spelling, out);
    }
    let bytes = base64::prelude::BASE64_STANDARD
        .decode(text)
        .map_err(|_| format!("`{}` is not Base64", excerpt(text)))?;
    ValueEncoder(out).bytes(&bytes);
    Ok(())
}

/// Appends the value encoding of a value from a typed file, converted to `of` if nothing is lost.
pub fn convert(
    scalar: Scalar,
    of: &Type,
    file: &super::InputFile,
    replaced: &mut u64,
    out: &mut Buffer,
) -> Result<(), String> {
    let same = match (scalar, of) {
        (_, Type::Option(inside)) => {
            out.push(1);
            return convert(scalar, inside, file, replaced, out);
        }
        (Scalar::Signed(number, _), _) => Scalar::integer(of, number.into()),
        (Scalar::Unsigned(number, _), _) => Scalar::integer(of, number.into()),
        (Scalar::F32(number), Type::F64) => Some(Scalar::F64(number.into())),
        (Scalar::Decimal(_, scale), Type::Decimal(wanted)) if scale == *wanted => Some(scalar),
        (Scalar::Text(_) | Scalar::Bytes(_), Type::Bytes) | (Scalar::Text(_), Type::Text) => Some(scalar),
        (Scalar::F64(_), Type::F64)
        | (Scalar::Date(_), Type::Date)
        | (Scalar::Timestamp(_), Type::Timestamp) => Some(scalar),
        _ => None,
    };
    if let Some(scalar) = same {
        scalar.write(&mut ValueEncoder(out));
        return Ok(());
    }
    let written = Spelling::new(&file.input, false);
    match scalar {
        Scalar::Text(text) => parse(text, of, written, out),
        Scalar::Bytes(bytes) => match std::str::from_utf8(bytes) {
            Ok(text) => parse(text, of, written, out),
            Err(_) => parse(&file.repair(bytes).inspect(|_| *replaced += 1)?, of, written, out),
        },
        _ => {
            let mut text = Buffer::new();
            scalar.print(&mut text).map_err(|malformed| malformed.to_string())?;
            parse(&String::from_utf8_lossy(&text), of, written.for_numbers(), out)
        }
    }
}

#[cfg(test)]
mod tests;
