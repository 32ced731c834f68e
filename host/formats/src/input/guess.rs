//! Guesses the types of the columns of CSV and JSON from their values. No guessed type changes a value.

use std::sync::LazyLock;

use arrow_schema::{DataType, Field as Column, TimeUnit};
use jiter::{Jiter, JiterResult, Peek};
use mrhost_base::types::arrow::{children, json_column, with_children};
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Field, Type};
use mrhost_wire::Buffer;
use regex::Regex;

use super::cell::{self, PlainReader, Spelling};
use super::json::{Names, Node};
use super::options::DecimalMark;
use super::spec::Input;

/// Each level can take an option too, and this keeps a type within the default `--max-type-depth`.
const MOST_DEPTH: usize = 6;
/// An object with more names than this is taken to be keyed by data.
const MOST_MEMBERS: usize = 200;
/// A float holds any number of so many digits.
const FLOAT_DIGITS: usize = 15;

/// Marks a column of text whose cells all look like `01/02/2024`, `$5` or `1,200.50`.
pub const SPELLED: &str = "mrhost:spelled";
static SPELLINGS: LazyLock<Regex> = LazyLock::new(|| {
    let dates = r"\d\d?[/-]\d\d?[/-]\d\d(\d\d)?( [\d: APM]+)?|\d\d?\.\d\d?\.\d{4}";
    let amounts = r"[-(]?(\$|€|£) ?-?[\d.,]+\)?|-?[\d.]+,[\d.,]+";
    Regex::new(&format!("^({dates}|{amounts})$")).expect("the pattern is valid")
});

/// What the values of a column, or of a part of one, have been.
#[derive(Default)]
pub struct Guess {
    /// How many were there and not null.
    present: u64,
    class: Class,
    pub is_of_json: bool,
    /// How many cells were numbers, and how many dates or amounts that only a stated type reads.
    numbers: u64,
    spelled: u64,
}

#[derive(Default)]
enum Class {
    #[default]
    Unknown,
    Number(Digits),
    Bool,
    Time(Time),
    Text,
    /// The items, and how many there were.
    List(Box<Guess>, u64),
    Object(Vec<(String, Guess)>),
    /// No one type holds them.
    Mixed,
}

#[derive(Clone, Copy)]
struct Time {
    has_clock: bool,
    has_zone: bool,
    has_nanoseconds: bool,
    /// Whether Arrow reads them all as nanoseconds.
    fits_nanoseconds: bool,
}

#[derive(Clone, Copy, Default)]
struct Digits {
    whole: usize,
    least_scale: usize,
    scale: usize,
    past_i64: bool,
    past_float: bool,
    /// With an exponent, not finite, or minus zero.
    is_float: bool,
    /// With a zero at the end of its fraction, as only a fixed format writes.
    is_padded: bool,
    /// In CSV, where `1.10` may be a version.
    is_cell: bool,
}

impl Digits {
    /// None unless it is spelled as JSON would. So `007` and `+47` stay text.
    fn of(text: &str, is_cell: bool) -> Option<Self> {
        let mut parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        (parser.next_number_bytes().ok()?.len() == text.len()).then_some(())?;
        let mantissa = text.trim_start_matches('-').split(['e', 'E']).next()?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let significant = |number: &str| {
            number.split('e').next().unwrap_or_default().replace(['.', '-'], "").trim_matches('0').to_owned()
        };
        let has_letters = text.bytes().any(|byte| byte.is_ascii_alphabetic());
        let is_short = mantissa.len() <= FLOAT_DIGITS && !has_letters;
        let prints_again = |float: f64| {
            let has_digits = mantissa.starts_with(|first: char| first.is_ascii_digit());
            !has_digits || significant(&format!("{float:e}")) == significant(mantissa)
        };
        let is_integer = fraction.is_empty() && !has_letters;
        Some(Self {
            whole: whole.len(),
            least_scale: fraction.len(),
            scale: fraction.len(),
            past_i64: text.parse::<i64>().is_err() || text == "-0",
            past_float: !is_short && (is_integer || !text.parse().is_ok_and(prints_again)),
            is_float: has_letters || (text.starts_with('-') && mantissa.trim_matches(['0', '.']).is_empty()),
            is_padded: fraction.len() > 1 && fraction.ends_with('0'),
            is_cell,
        })
    }

    fn join(self, other: Self) -> Self {
        Self {
            whole: self.whole.max(other.whole),
            least_scale: self.least_scale.min(other.least_scale),
            scale: self.scale.max(other.scale),
            past_i64: self.past_i64 || other.past_i64,
            past_float: self.past_float || other.past_float,
            is_float: self.is_float || other.is_float,
            is_padded: self.is_padded || other.is_padded,
            is_cell: self.is_cell || other.is_cell,
        }
    }

    fn fitting_type(self) -> Option<Type> {
        let fits_decimal = !self.is_float && self.whole + self.scale <= 38;
        let is_fixed = self.is_padded && self.least_scale == self.scale;
        if !self.past_i64 {
            Some(Type::I64)
        } else if self.is_padded && !is_fixed && self.is_cell {
            None
        } else if fits_decimal && (is_fixed || self.past_float) {
            Some(Type::Decimal(self.scale as u8))
        } else {
            (!self.past_float).then_some(Type::F64)
        }
    }
}

/// A guessed type, as a job declares it and as a column states it.
pub struct Guessed {
    pub of: Type,
    pub column: Column,
}

impl Guessed {
    pub fn json(name: &str) -> Self {
        Self { of: Type::Option(Type::json().into()), column: json_column(name) }
    }
}

/// Whether a number is spelled so that a guessed type of its kind keeps it as it is.
pub fn keeps_number(text: &str, of: &Type, mark: Option<DecimalMark>) -> bool {
    let text = if mark == Some(DecimalMark::Comma) { &text.replace(',', ".") } else { text };
    Digits::of(text, false).is_some_and(|digits| *of != Type::F64 || !digits.past_float)
}

impl Guess {
    /// Takes in one field of a rest.
    pub fn observe(&mut self, kind: &Kind, value: &[u8], input: &Input) {
        self.is_of_json |= *kind == Kind::Json;
        match kind {
            _ if kind.is_null(value) => {}
            Kind::Cell => {
                self.cell(String::from_utf8_lossy(value.get(1..).unwrap_or_default()).trim_ascii(), input)
            }
            Kind::Json if self.json(&mut Jiter::new(value).with_allow_inf_nan(), 0, input).is_ok() => {}
            _ => self.admit(Class::Mixed),
        }
    }

    fn cell(&mut self, text: &str, input: &Input) {
        let digits = match input.options.decimal_mark {
            Some(DecimalMark::Comma) => {
                Digits::of(&text.replace(',', "."), true).filter(|_| !text.contains('.'))
            }
            _ => Digits::of(text, true),
        };
        let is_bool = ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
        self.numbers += u64::from(digits.is_some());
        self.spelled += u64::from(digits.is_none() && SPELLINGS.is_match(text));
        match digits {
            // Some writers put quotes around every cell, so an empty one says nothing of the type.
            _ if text.is_empty() => {}
            Some(digits) => self.admit(Class::Number(digits)),
            None if is_bool => self.admit(Class::Bool),
            None => self.admit(self.class_of_text(text, input)),
        }
    }

    fn class_of_text(&self, text: &str, input: &Input) -> Class {
        let has_clock = text.contains(':');
        // `2024.1.5` and `1.10.2024` may well be versions.
        let is_dotted = !has_clock && text.contains('.') && text.as_bytes().get(5) != Some(&b'.');
        let could_be_time = matches!(self.class, Class::Unknown | Class::Time(_))
            && text.len() >= 8
            && !text.bytes().all(|byte| byte.is_ascii_digit())
            && (!is_dotted || input.options.date_order.is_some());
        let of = if has_clock { Type::Timestamp } else { Type::Date };
        let parses = |allows_rounding| {
            let spelling = Spelling { allows_rounding, ..Spelling::new(input, false) };
            cell::parse(text, &of, spelling, &mut Buffer::new()).is_ok()
        };
        if !could_be_time || !parses(true) {
            return Class::Text;
        }
        let fraction = text
            .rsplit_once('.')
            .map_or(0, |(_, after)| after.bytes().take_while(u8::is_ascii_digit).count());
        Class::Time(Time {
            has_clock,
            has_zone: cell::has_zone(text.as_bytes()),
            has_nanoseconds: fraction > 6 && !parses(false),
            fits_nanoseconds: arrow_cast::parse::string_to_timestamp_nanos(text).is_ok(),
        })
    }

    fn admit(&mut self, class: Class) {
        self.present += 1;
        self.class = match (std::mem::take(&mut self.class), class) {
            (Class::Unknown, class) => class,
            (Class::Number(known), Class::Number(digits)) => Class::Number(known.join(digits)),
            (Class::Time(known), Class::Time(time)) if known.has_zone == time.has_zone => Class::Time(Time {
                has_clock: known.has_clock || time.has_clock,
                has_nanoseconds: known.has_nanoseconds || time.has_nanoseconds,
                fits_nanoseconds: known.fits_nanoseconds && time.fits_nanoseconds,
                ..known
            }),
            (Class::Time(_) | Class::Text, Class::Time(_) | Class::Text) => Class::Text,
            (known @ Class::List(..), Class::List(..))
            | (known @ Class::Object(_), Class::Object(_))
            | (known @ Class::Bool, Class::Bool) => known,
            _ => Class::Mixed,
        };
    }

    fn json(&mut self, parser: &mut Jiter, depth: usize, input: &Input) -> JiterResult<()> {
        let peek = parser.peek()?;
        match peek {
            Peek::Null => return parser.known_null(),
            Peek::String => {
                let class = self.class_of_text(parser.known_str()?, input);
                self.admit(class);
                return Ok(());
            }
            Peek::True | Peek::False => self.admit(Class::Bool),
            Peek::Array | Peek::Object if depth == MOST_DEPTH => self.admit(Class::Mixed),
            Peek::Array => self.admit(Class::List(Box::default(), 0)),
            Peek::Object => self.admit(Class::Object(Vec::new())),
            _ => {
                let digits = Digits::of(&String::from_utf8_lossy(parser.next_number_bytes()?), false);
                self.admit(digits.map_or(Class::Mixed, Class::Number));
                return Ok(());
            }
        }
        match &mut self.class {
            Class::List(item, count) => {
                let mut next = parser.known_array()?;
                while next.is_some() {
                    *count += 1;
                    item.json(parser, depth + 1, input)?;
                    next = parser.array_step()?;
                }
            }
            Class::Object(members) => {
                Self::members(members, parser, depth + 1, input)?;
                if members.len() > MOST_MEMBERS {
                    self.class = Class::Mixed;
                }
            }
            _ => parser.known_skip(peek)?,
        }
        Ok(())
    }

    fn members(
        members: &mut Vec<(String, Self)>,
        parser: &mut Jiter,
        depth: usize,
        input: &Input,
    ) -> JiterResult<()> {
        let mut next = parser.known_object()?;
        while let Some(name) = next {
            let index = members.iter().position(|(known, _)| known == name).unwrap_or(members.len());
            if index == members.len() && index <= MOST_MEMBERS {
                members.push((name.into(), Self::default()));
            }
            match members.get_mut(index) {
                Some((_, member)) => member.json(parser, depth, input)?,
                None => parser.next_skip()?,
            }
            next = parser.next_key()?;
        }
        Ok(())
    }

    /// The type of a column of a table. A later row may lack any part of it.
    pub fn for_table(&self, name: &str, may_be_json: bool) -> Guessed {
        let otherwise = (!may_be_json).then_some(&Type::Text);
        let is_unknown = may_be_json && matches!(self.class, Class::Unknown);
        let fitting = self.fitting(name, u64::MAX, otherwise).filter(|_| !is_unknown);
        let mut guessed = fitting.unwrap_or_else(|| Guessed::json(name));
        if guessed.column.data_type().is_string()
            && self.spelled > 0
            && self.spelled + self.numbers == self.present
        {
            guessed.column = guessed.column.with_metadata([(SPELLED, "")]);
        }
        guessed
    }

    /// The type of a column called `name` in so many rows. Where none holds all its values, `otherwise`.
    pub fn fitting(&self, name: &str, rows: u64, otherwise: Option<&Type>) -> Option<Guessed> {
        let inner_rows = |count: u64| if rows == u64::MAX { rows } else { count };
        let plain = |of: Type| (of.column(name).data_type().clone(), of);
        let around = |of: Type, parts: Vec<Column>| {
            let outer = of.column(name);
            let named = parts
                .into_iter()
                .zip(children(outer.data_type()))
                .map(|(part, own)| part.with_name(own.name()).into());
            (with_children(outer.data_type(), named.collect()), of)
        };
        let typed = match &self.class {
            Class::Unknown | Class::Text => Some(plain(Type::Text)),
            Class::Bool => Some(plain(Type::Bool)),
            Class::Number(digits) => digits.fitting_type().map(plain),
            Class::Time(Time { has_clock: false, .. }) => Some(plain(Type::Date)),
            Class::Time(time) => {
                let timestamp = |unit| DataType::Timestamp(unit, time.has_zone.then(|| "UTC".into()));
                Some(match (time.has_nanoseconds, time.fits_nanoseconds) {
                    (false, _) => (timestamp(TimeUnit::Microsecond), Type::Timestamp),
                    (true, true) => (timestamp(TimeUnit::Nanosecond), Type::Text),
                    (true, false) => plain(Type::Text),
                })
            }
            Class::List(item, count) => item
                .fitting(name, inner_rows(*count), otherwise)
                .map(|item| around(Type::List(item.of.into()), vec![item.column])),
            Class::Object(members) if !members.is_empty() => {
                let member = |(name, member): &(String, Self)| {
                    let Guessed { of, column } = member.fitting(name, inner_rows(self.present), otherwise)?;
                    Some((Field::new(name, of), column))
                };
                let members: Option<(Vec<_>, Vec<_>)> = members.iter().map(member).collect();
                members.map(|(fields, columns)| around(Type::Struct { name: name.into(), fields }, columns))
            }
            Class::Object(_) | Class::Mixed => None,
        };
        let (data_type, of) = typed.or_else(|| otherwise.cloned().map(plain))?;
        let is_nullable = self.present < rows;
        let of = if is_nullable { Type::Option(of.into()) } else { of };
        Some(Guessed { of, column: Column::new(name, data_type, is_nullable) })
    }
}

/// Reads the fields of a rest as the type that was guessed for them.
pub struct GuessReader<'g> {
    of: &'g Type,
    spelling: Spelling<'g>,
    plain: PlainReader,
    json: Node<'g>,
}

impl<'g> GuessReader<'g> {
    pub fn new(of: &'g Type, input: &'g Input) -> Self {
        let spelling = Spelling::new(input, false);
        Self {
            of,
            spelling,
            plain: PlainReader::new(of, spelling),
            json: Node::new(of, spelling, &Names::default(), None),
        }
    }

    /// Appends the value encoding of a field that is not null.
    pub fn read(&mut self, kind: &Kind, value: &[u8], out: &mut Buffer) -> Result<(), String> {
        if *kind == Kind::Json {
            return self.json.read_all(value, out);
        }
        let text = String::from_utf8_lossy(value.get(1..).unwrap_or_default());
        match text.trim_ascii() {
            "" => out.push(0),
            text if self.plain.read(text.as_bytes(), text.len(), out) => {}
            text => cell::parse(text, self.of, self.spelling, out)?,
        }
        Ok(())
    }
}
