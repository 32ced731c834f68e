//! The output of a stage, and when two count as the same.

use std::fmt::{Display, Formatter};

use mrhost_wire::{Buffer, ValueDecoder};
use serde_json::Value;

use mrhost_base::error::excerpt;
use mrhost_base::types::{self, Type, write_json};

#[derive(Clone, PartialEq)]
pub struct Pair {
    /// The name of its output.
    pub output: String,
    pub partition: usize,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

pub struct Answer<'t> {
    pub types: &'t types::Pair,
    pub pairs: Vec<Pair>,
}

/// The first few items, and how many more there are.
pub fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let count = items.len();
    let shown = items.take(10).collect::<Vec<_>>().join(", ");
    match count {
        0 => "nothing".into(),
        1..=10 => shown,
        _ => format!("{shown} and {} more", count - 10),
    }
}

/// How far apart, in proportion, rounding may leave the floats of a type.
fn tolerance(of: &Type) -> f64 {
    match of {
        Type::F32 => 1e-3,
        Type::F64 => 1e-8,
        _ => of.parts().map(|(part, _)| tolerance(part)).fold(0.0, f64::max),
    }
}

fn close(one: &Value, other: &Value, tolerance: f64) -> bool {
    let all = |one: Vec<&Value>, other: Vec<&Value>| {
        one.len() == other.len() && one.iter().zip(other).all(|(one, other)| close(one, other, tolerance))
    };
    match (one, other, one.as_f64().zip(other.as_f64())) {
        (.., Some((x, y))) if one.is_f64() => (x - y).abs() <= tolerance * x.abs().max(y.abs()).max(1.0),
        (Value::Array(one), Value::Array(other), _) => all(one.iter().collect(), other.iter().collect()),
        (Value::Object(one), Value::Object(other), _) => {
            one.keys().eq(other.keys()) && all(one.values().collect(), other.values().collect())
        }
        _ => one == other,
    }
}

impl Answer<'_> {
    /// Whether the two are equal but for the rounding of floats.
    pub fn agrees(&self, other: &Self) -> bool {
        let row = self.types.row();
        let tolerance = tolerance(&row);
        let json = |pair: &Pair| {
            let mut bytes = Buffer::new();
            let mut text = Buffer::new();
            self.types.write_row(&pair.key, &pair.value, &mut Buffer::new(), &mut bytes).ok()?;
            write_json(&row, &mut ValueDecoder(&bytes), &mut text).ok()?;
            serde_json::from_slice::<Value>(&text).ok()
        };
        let near = |one: &Pair, other: &Pair| {
            one.output == other.output
                && json(one).zip(json(other)).is_some_and(|(one, other)| close(&one, &other, tolerance))
        };
        self.pairs.len() == other.pairs.len()
            && self
                .pairs
                .iter()
                .zip(&other.pairs)
                .all(|(one, other)| one == other || (tolerance > 0.0 && near(one, other)))
    }
}

impl Display for Answer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let line = |pair: &Pair| {
            let mut text = Buffer::new();
            // What is malformed is shown as far as it goes.
            _ = self.types.write_text(&pair.key, &pair.value, &mut Buffer::new(), &mut text);
            format!("({})", excerpt(text.trim_ascii_end()).replace('\t', ", "))
        };
        f.write_str(&listed(self.pairs.iter().map(line)))
    }
}
