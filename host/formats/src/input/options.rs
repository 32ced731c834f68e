//! The flags that say how an input is read.

use std::num::NonZeroU64;
use std::sync::Arc;

use encoding_rs::Encoding;
use jiff::fmt::strtime;
use serde::{Deserialize, Serialize};

use super::boundary::{Delimiter, Pattern};
use super::census::Contents;
use super::scan::TableScan;
use crate::{Format, FormatName};
use mrhost_storage::FolderColumn;

/// How one input is read. `cli::flags::input` has the flags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputOptions {
    pub format: FormatName,
    /// What the mapper declares, which yields to `format`.
    pub default_format: FormatName,
    pub record_start: Option<Pattern>,
    pub record_delimiter: Option<Delimiter>,
    pub division: Division,
    pub encoding: Option<&'static Encoding>,
    pub replace_invalid: bool,
    pub delimiter: Option<String>,
    pub quote: Option<Quote>,
    pub escape: Option<u8>,
    pub comment: Option<String>,
    pub header: Option<bool>,
    /// Field and header.
    pub columns: Vec<(String, String)>,
    pub by_position: bool,
    pub allow_rounding: bool,
    pub nulls: Vec<String>,
    pub date_order: Option<DateOrder>,
    pub time_format: Option<TimeFormat>,
    pub decimal_mark: Option<DecimalMark>,
    /// The columns that one file has from its folders. No flag sets them.
    pub folders: Vec<FolderColumn>,
    /// What all files of the input hold among them, if they differ. No flag sets it.
    pub common: Arc<Contents>,
    /// Set where a table reads the input, and not a mapper.
    pub table: Option<Arc<TableScan>>,
}

impl InputOptions {
    /// Whether something other than a line break parts the records of text.
    pub fn has_boundary(&self) -> bool {
        self.record_start.is_some() || self.record_delimiter.is_some()
    }

    /// Checks that only one thing says where records end.
    pub fn check_boundary(&self) -> Result<(), &'static str> {
        let has_format = self.format.format.is_some_and(|format| format != Format::Text);
        let ways = [has_format, self.record_start.is_some(), self.record_delimiter.is_some()];
        match ways.into_iter().filter(|&is_given| is_given).count() {
            0 | 1 => Ok(()),
            _ => Err("give only one of --record-start, --record-delimiter and a --format other than text"),
        }
    }
}

/// How a mapper needs its files divided among tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Division {
    #[default]
    BySize,
    WholeFiles,
    /// So many records to each.
    Records(NonZeroU64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What encloses a cell of CSV, if anything does.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Quote(pub Option<u8>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TimeFormat {
    /// As `strftime` takes it.
    Pattern(String),
    EpochSeconds,
    EpochMillis,
    EpochMicros,
}

impl std::str::FromStr for TimeFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "epoch-seconds" => Ok(Self::EpochSeconds),
            "epoch-millis" => Ok(Self::EpochMillis),
            "epoch-micros" => Ok(Self::EpochMicros),
            pattern if gives_a_date(pattern) => Ok(Self::Pattern(pattern.into())),
            _ => Err(
                "give epoch-seconds, epoch-millis, epoch-micros, or a strftime pattern with a whole date, such as \
                      '%d/%m/%Y %H:%M:%S %z'; a zone is read as %z, and not by its name",
            ),
        }
    }
}

/// Whether a date can be read back from what `pattern` writes.
fn gives_a_date(pattern: &str) -> bool {
    let read =
        strtime::format(pattern, jiff::Timestamp::UNIX_EPOCH).and_then(|text| strtime::parse(pattern, text));
    read.is_ok_and(|parts| parts.timestamp().is_some() || parts.to_date().is_ok())
}
