//! The functions of text that DataFusion lacks, or has only with no bound on their time.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, ListArray, StringViewArray, StringViewBuilder};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use mrhost_base::error::{Result, excerpt, fail};
use serde_json::value::RawValue;

use super::evaluate::{Halt, Meter};
use super::node::Cost;
use super::pattern::Pattern;

pub enum Own {
    Words,
    Split(String),
    Matches(Pattern),
    /// A group of the first match, or of all.
    Extract {
        pattern: Pattern,
        group: usize,
        all: bool,
    },
    Replace {
        pattern: Pattern,
        with: Vec<Piece>,
        all: bool,
    },
    /// The names and places that lead to a value.
    JsonGet(Vec<String>),
}

pub enum Piece {
    Text(String),
    Group(usize),
}

impl Own {
    pub const NAMES: [&str; 7] = [
        "words",
        "split",
        "regexp_matches",
        "regexp_extract",
        "regexp_extract_all",
        "regexp_replace",
        "json_get",
    ];

    /// `constants` are the arguments after the text.
    pub fn new(name: &str, constants: &[String]) -> Result<Self> {
        let own = match (name, constants) {
            ("words", []) => Self::Words,
            ("split", [separator]) if !separator.is_empty() => Self::Split(separator.clone()),
            ("regexp_matches", [pattern]) => Self::Matches(Pattern::new(pattern)?),
            ("regexp_extract" | "regexp_extract_all", [pattern, group @ ..])
                if let Some(group) =
                    if let [group] = group { group.parse().ok() } else { group.is_empty().then_some(0) } =>
            {
                Self::Extract { pattern: Pattern::new(pattern)?, group, all: name.ends_with("all") }
            }
            ("regexp_replace", [pattern, with, flags @ ..]) if flags.is_empty() || flags == ["g"] => {
                Self::Replace { pattern: Pattern::new(pattern)?, with: pieces(with), all: !flags.is_empty() }
            }
            ("json_get", [path]) => Self::JsonGet(path.split('.').map(String::from).collect()),
            _ => fail!(Call, "`{name}` does not take these arguments; docs/tables.md shows its own"),
        };
        let last_group = match &own {
            Self::Extract { group, .. } => *group,
            Self::Replace { with, .. } => with
                .iter()
                .map(|piece| if let Piece::Group(group) = piece { *group } else { 0 })
                .max()
                .unwrap_or(0),
            _ => 0,
        };
        if let Some(pattern) = own.pattern().filter(|pattern| last_group >= pattern.regex.captures_len()) {
            fail!(Call, "`{}` has no group {last_group}", excerpt(pattern.regex.as_str()));
        }
        Ok(own)
    }

    fn pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Matches(pattern) | Self::Extract { pattern, .. } | Self::Replace { pattern, .. } => {
                Some(pattern)
            }
            _ => None,
        }
    }

    pub fn memory(&self) -> usize {
        self.pattern().map_or(0, |pattern| pattern.memory)
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Words | Self::Split(_) | Self::Extract { all: true, .. } => {
                DataType::new_list(DataType::Utf8View, true)
            }
            Self::Matches(_) => DataType::Boolean,
            _ => DataType::Utf8View,
        }
    }

    /// What they make is measured as it grows.
    pub fn cost(&self) -> Cost {
        let steps = if let Self::JsonGet(path) = self {
            path.len()
        } else {
            self.pattern().map_or(1, |pattern| pattern.positions)
        };
        Cost { constants: 0, growth: 1, steps }
    }

    pub fn run(&self, texts: &StringViewArray, meter: &Meter) -> Result<ArrayRef, Halt> {
        match self {
            Self::Words => lists(texts, meter, |text| text.split_ascii_whitespace().map(Ok)),
            Self::Split(separator) => lists(texts, meter, |text| text.split(separator.as_str()).map(Ok)),
            Self::Matches(pattern) => {
                Ok(Arc::new(BooleanArray::from_unary(texts, |text| pattern.regex.is_match(text))))
            }
            &Self::Extract { ref pattern, group, all: true } => lists(texts, meter, |text| {
                let found = pattern
                    .regex
                    .captures_iter(text)
                    .map(move |found| found.get(group).map_or("", |part| part.as_str()));
                // Each search may read to the end of the text.
                found.map(|part| meter.check_time().map(|()| part))
            }),
            Self::Extract { pattern, group, .. } => map(texts, meter, |text| {
                Ok(Some(
                    pattern
                        .regex
                        .captures(text)
                        .and_then(|found| found.get(*group))
                        .map_or("", |part| part.as_str())
                        .into(),
                ))
            }),
            Self::Replace { pattern, with, all } => {
                map(texts, meter, |text| replace(text, pattern, with, *all, meter).map(Some))
            }
            Self::JsonGet(path) => map(texts, meter, |text| Ok(json_get(text, path)?)),
        }
    }
}

/// `\1` to `\9` stand for groups, `\0` for the match, and `\\` for a backslash.
fn pieces(replacement: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut left = replacement;
    while let Some((before, after)) = left.split_once('\\') {
        pieces.push(Piece::Text(before.into()));
        let group = after.chars().next().and_then(|digit| digit.to_digit(10));
        pieces.push(group.map_or(Piece::Text("\\".into()), |group| Piece::Group(group as usize)));
        left = if group.is_some() || after.starts_with('\\') { &after[1..] } else { after };
    }
    pieces.push(Piece::Text(left.into()));
    pieces
}

fn replace<'t>(
    text: &'t str,
    pattern: &Pattern,
    with: &[Piece],
    all: bool,
    meter: &Meter,
) -> Result<Cow<'t, str>, Halt> {
    let mut replaced = String::new();
    let mut done = 0;
    for found in pattern.regex.captures_iter(text).take(if all { usize::MAX } else { 1 }) {
        let whole = found.get_match();
        replaced.push_str(&text[done..whole.start()]);
        for piece in with {
            replaced.push_str(match piece {
                Piece::Text(own) => own,
                Piece::Group(group) => found.get(*group).map_or("", |part| part.as_str()),
            });
            meter.allow(replaced.len())?;
        }
        done = whole.end();
        meter.check_time()?;
    }
    Ok((replaced + &text[done..]).into())
}

/// A string's text, any other value's JSON, and none for null or for what is not there.
fn json_get<'t>(json: &'t str, path: &[String]) -> Result<Option<Cow<'t, str>>> {
    let Ok(mut value) = serde_json::from_str::<&RawValue>(json) else {
        fail!(Input, "`{}` is not JSON", excerpt(json))
    };
    for step in path.iter().filter(|step| !step.is_empty()) {
        let member = || serde_json::from_str::<HashMap<String, &RawValue>>(value.get()).ok()?.remove(step);
        let item = || {
            serde_json::from_str::<Vec<&RawValue>>(value.get())
                .ok()?
                .get(step.parse::<usize>().ok()?)
                .copied()
        };
        let Some(inner) = member().or_else(item) else { return Ok(None) };
        value = inner;
    }
    Ok(serde_json::from_str::<Option<String>>(value.get())
        .map_or(Some(value.get().into()), |text| text.map(Cow::Owned)))
}

fn map<'t>(
    texts: &'t StringViewArray,
    meter: &Meter,
    change: impl Fn(&'t str) -> Result<Option<Cow<'t, str>>, Halt>,
) -> Result<ArrayRef, Halt> {
    let mut changed = StringViewBuilder::with_capacity(texts.len());
    let mut bytes = 0;
    for text in texts {
        let text = text.map(&change).transpose()?.flatten();
        bytes += text.as_ref().map_or(0, |text| text.len());
        meter.allow(bytes)?;
        changed.append_option(text);
    }
    Ok(Arc::new(changed.finish()))
}

fn lists<'t, Items: Iterator<Item = Result<&'t str>>>(
    texts: &'t StringViewArray,
    meter: &Meter,
    items_of: impl Fn(&'t str) -> Items,
) -> Result<ArrayRef, Halt> {
    let mut items = StringViewBuilder::with_capacity(16 * texts.len());
    let mut lengths = Vec::with_capacity(texts.len());
    let mut bytes = 0;
    for text in texts {
        let mut length = 0;
        for item in text.map(&items_of).into_iter().flatten() {
            let item = item?;
            bytes += 16 + item.len();
            meter.allow(bytes)?;
            items.append_value(item);
            length += 1;
        }
        lengths.push(length);
    }
    let item = arrow::datatypes::Field::new_list_field(DataType::Utf8View, true).into();
    Ok(Arc::new(ListArray::new(
        item,
        OffsetBuffer::from_lengths(lengths),
        Arc::new(items.finish()),
        texts.nulls().cloned(),
    )))
}
