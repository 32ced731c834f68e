//! Guesses the types of the columns of CSV and JSON from their values.

use jiter::{Jiter, JiterResult, Peek};
use mrhost_wire::Buffer;

use super::cell::{self, Spelling};
use super::options::DecimalMark;
use super::spec::Input;
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Field, Type};

/// Each level can take an option too, and this keeps a type within the default `--max-type-depth`.
const MOST_DEPTH: usize = 6;
/// An object with more names than this is taken to be keyed by data.
const MOST_MEMBERS: usize = 200;
/// What the shortest spelling of a float can need.
const FLOAT_DIGITS: usize = 17;

/// What the values of a column, or of a part of one, have been.
#[derive(Default)]
pub struct Guess {
    /// How many were there and not null.
    present: u64,
    class: Class,
}

#[derive(Default)]
enum Class {
    #[default]
    Unknown,
    Number(Digits),
    /// A bool, date, timestamp or text.
    Scalar(Type),
    /// The items, and how many there were.
    List(Box<Guess>, u64),
    Object(Vec<(String, Guess)>),
    /// No one type holds them.
    Mixed,
}

#[derive(Clone, Copy, Default)]
struct Digits {
    whole: usize,
    least_scale: usize,
    scale: usize,
    significant: usize,
    past_i64: bool,
    /// With an exponent, or not finite.
    is_float: bool,
    /// With a zero at the end of its fraction, as only a fixed format writes.
    is_padded: bool,
}

impl Digits {
    /// None unless it is spelled as JSON would. So `007` and `+47` stay text.
    fn of(text: &str) -> Option<Self> {
        let mut parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        (parser.next_number_bytes().ok()?.len() == text.len()).then_some(())?;
        let mantissa = text.trim_start_matches('-').split(['e', 'E']).next()?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Some(Self {
            whole: whole.len(),
            least_scale: fraction.len(),
            scale: fraction.len(),
            significant: mantissa.trim_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count(),
            past_i64: text.parse::<i64>().is_err(),
            is_float: text.bytes().any(|byte| byte.is_ascii_alphabetic()),
            is_padded: fraction.len() > 1 && fraction.ends_with('0'),
        })
    }

    fn join(self, other: Self) -> Self {
        Self {
            whole: self.whole.max(other.whole),
            least_scale: self.least_scale.min(other.least_scale),
            scale: self.scale.max(other.scale),
            significant: self.significant.max(other.significant),
            past_i64: self.past_i64 || other.past_i64,
            is_float: self.is_float || other.is_float,
            is_padded: self.is_padded || other.is_padded,
        }
    }

    fn fitting_type(self) -> Option<Type> {
        let fits_float = self.significant <= FLOAT_DIGITS && (self.whole <= 15 || self.is_float);
        let fits_decimal = !self.is_float && self.whole + self.scale <= 38;
        let is_fixed = self.is_padded && self.least_scale == self.scale;
        if !self.past_i64 {
            Some(Type::I64)
        } else if fits_decimal && (is_fixed || !fits_float) {
            Some(Type::Decimal(self.scale as u8))
        } else {
            fits_float.then_some(Type::F64)
        }
    }
}

impl Guess {
    /// Takes in one field of a rest.
    pub fn observe(&mut self, kind: &Kind, value: &[u8], input: &Input) {
        match kind {
            _ if kind.is_null(value) => {}
            Kind::Cell => self.cell(&String::from_utf8_lossy(value.get(1..).unwrap_or_default()), input),
            Kind::Json if self.json(&mut Jiter::new(value).with_allow_inf_nan(), 0, input).is_ok() => {}
            _ => self.admit(Class::Mixed),
        }
    }

    fn cell(&mut self, text: &str, input: &Input) {
        let digits = match input.options.decimal_mark {
            Some(DecimalMark::Comma) => Digits::of(&text.replace(',', ".")).filter(|_| !text.contains('.')),
            _ => Digits::of(text),
        };
        let is_bool = ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
        self.admit(match digits {
            Some(digits) => Class::Number(digits),
            None if is_bool => Class::Scalar(Type::Bool),
            None => self.class_of_text(text, input),
        });
        // Any cell is text, if nothing else.
        if let Class::Mixed = self.class {
            self.class = Class::Scalar(Type::Text);
        }
    }

    fn class_of_text(&self, text: &str, input: &Input) -> Class {
        let of = if text.contains(':') { Type::Timestamp } else { Type::Date };
        let is_time = !matches!(self.class, Class::Scalar(Type::Text))
            && text.len() >= 8
            && !text.bytes().all(|byte| byte.is_ascii_digit())
            && cell::parse(text, &of, Spelling::new(input, false), &mut Buffer::new()).is_ok();
        Class::Scalar(if is_time { of } else { Type::Text })
    }

    fn admit(&mut self, class: Class) {
        let is_string = |of: &Type| *of != Type::Bool;
        self.present += 1;
        self.class = match (std::mem::take(&mut self.class), class) {
            (Class::Unknown, class) => class,
            (Class::Number(known), Class::Number(digits)) => Class::Number(known.join(digits)),
            (Class::Scalar(known), Class::Scalar(of)) if known == of => Class::Scalar(of),
            (Class::Scalar(Type::Date | Type::Timestamp), Class::Scalar(Type::Date | Type::Timestamp)) => {
                Class::Scalar(Type::Timestamp)
            }
            (Class::Scalar(known), Class::Scalar(of)) if is_string(&known) && is_string(&of) => {
                Class::Scalar(Type::Text)
            }
            (known @ Class::List(..), Class::List(..)) | (known @ Class::Object(_), Class::Object(_)) => {
                known
            }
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
            Peek::True | Peek::False => self.admit(Class::Scalar(Type::Bool)),
            Peek::Array | Peek::Object if depth == MOST_DEPTH => self.admit(Class::Mixed),
            Peek::Array => self.admit(Class::List(Box::default(), 0)),
            Peek::Object => self.admit(Class::Object(Vec::new())),
            _ => {
                let digits = Digits::of(&String::from_utf8_lossy(parser.next_number_bytes()?));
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

    /// The type of a column called `name` in so many rows. Where none holds all its values, `otherwise`.
    pub fn fitting_type(&self, name: &str, rows: u64, otherwise: Option<&Type>) -> Option<Type> {
        let of = match &self.class {
            Class::Scalar(of) => Some(of.clone()),
            Class::Number(digits) => digits.fitting_type(),
            Class::List(item, count) => {
                item.fitting_type(name, *count, otherwise).map(|item| Type::List(item.into()))
            }
            Class::Object(members) if !members.is_empty() => {
                let field = |(name, member): &(String, Self)| {
                    Some(Field::new(name, member.fitting_type(name, self.present, otherwise)?))
                };
                let fields = members.iter().map(field).collect::<Option<_>>();
                fields.map(|fields| Type::Struct { name: name.into(), fields })
            }
            Class::Unknown => Some(Type::Text),
            Class::Object(_) | Class::Mixed => None,
        };
        let of = of.or_else(|| otherwise.cloned())?;
        Some(if self.present < rows { Type::Option(of.into()) } else { of })
    }
}
