//! The flags that say how an input is read.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction::Append, Args};
use encoding_rs::Encoding;

use super::escapes::unescape;
use super::section::{Section, assignment};
use mrhost_formats::FormatName;
use mrhost_formats::input::{DateOrder, DecimalMark, Delimiter, InputOptions, Pattern, Quote, TimeFormat};

pub const HEADING: &str = "Input (each flag applies to the --input that it follows, or else to all)";

/// Each holds every use of its flag, since a job can give one for each input.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct InputFlags {
    /// text, lines:N, whole, fixed:BYTES, csv, tsv, jsonl, parquet, avro, sequence, records or warc; add a codec as in csv.gz [default: by suffix]
    #[arg(long, value_name = "FORMAT")]
    format: Vec<FormatName>,

    /// Begin a record at each line in which this regular expression is found
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    record_start: Vec<Pattern>,

    /// End a record at this text, which can have escapes such as \n and \x1e
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = record_delimiter)]
    record_delimiter: Vec<Delimiter>,

    /// The encoding of text, by any WHATWG label [default: UTF-8, or UTF-16 with a byte order mark]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    encoding: Vec<&'static Encoding>,

    /// Read bytes that are not valid text as U+FFFD, and count such records
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    replace_invalid: Vec<bool>,

    /// What parts the cells of CSV: any text, `tab`, or an escape such as \001 [default: comma, semicolon or tab, as the file shows]
    #[arg(long, value_name = "TEXT", value_parser = delimiter)]
    delimiter: Vec<String>,

    /// What encloses a cell of CSV: a character, or `none` [default: "]
    #[arg(long, value_name = "CHAR", value_parser = quote)]
    quote: Vec<Quote>,

    /// What protects a quote inside quotes, as \ does for Spark; with --quote none, it protects a delimiter
    #[arg(long, value_name = "CHAR", value_parser = character)]
    escape: Vec<u8>,

    /// Skip the lines of CSV that start with this text
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true, value_parser = within_line)]
    comment: Vec<String>,

    /// The CSV has a header
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    header: Vec<bool>,

    /// The CSV has no header
    #[arg(long, num_args = 0, default_missing_value = "false", action = Append)]
    no_header: Vec<bool>,

    /// Read a field from the column of another name, or with FIELD=#3 from the third
    #[arg(long, value_name = "FIELD=HEADER", value_parser = assignment)]
    column: Vec<(String, String)>,

    /// Give the fields the columns in order, whatever their names
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    by_position: Vec<bool>,

    /// Let a timestamp drop nanoseconds, and a float round a long integer
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    allow_rounding: Vec<bool>,

    /// Read a cell with this text as empty
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", ignore_case = true, value_parser = date_order())]
    date_order: Vec<DateOrder>,

    /// How to read timestamps and dates: a strftime pattern, epoch-seconds, epoch-millis or epoch-micros
    #[arg(long, value_name = "FORMAT")]
    time_format: Vec<TimeFormat>,

    /// How to read a number such as 1,234
    #[arg(long, value_name = "MARK", ignore_case = true, value_parser = decimal_mark())]
    decimal_mark: Vec<DecimalMark>,
}

impl InputFlags {
    /// Changes `options` by the flags that stand in `section`.
    pub fn apply(&self, section: &Section, options: &mut InputOptions) {
        section.set(&mut options.format, "format", &self.format);
        section.set(&mut options.record_start, "record_start", &self.record_start);
        section.set(&mut options.record_delimiter, "record_delimiter", &self.record_delimiter);
        section.set(&mut options.encoding, "encoding", &self.encoding);
        section.set(&mut options.replace_invalid, "replace_invalid", &self.replace_invalid);
        section.set(&mut options.delimiter, "delimiter", &self.delimiter);
        section.set(&mut options.quote, "quote", &self.quote);
        section.set(&mut options.escape, "escape", &self.escape);
        section.set(&mut options.comment, "comment", &self.comment);
        section.set(&mut options.header, "header", &self.header);
        section.set(&mut options.header, "no_header", &self.no_header);
        options.columns.extend(section.all("column", &self.column));
        section.set(&mut options.by_position, "by_position", &self.by_position);
        section.set(&mut options.allow_rounding, "allow_rounding", &self.allow_rounding);
        options.nulls.extend(section.all("null", &self.null));
        section.set(&mut options.date_order, "date_order", &self.date_order);
        section.set(&mut options.time_format, "time_format", &self.time_format);
        section.set(&mut options.decimal_mark, "decimal_mark", &self.decimal_mark);
    }
}

fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    PossibleValuesParser::new(["dmy", "mdy", "ymd"]).map(|order| match &*order.to_lowercase() {
        "dmy" => DateOrder::Dmy,
        "mdy" => DateOrder::Mdy,
        _ => DateOrder::Ymd,
    })
}

fn decimal_mark() -> impl TypedValueParser<Value = DecimalMark> {
    let marks = [PossibleValue::new("point").alias("."), PossibleValue::new("comma").alias(",")];
    PossibleValuesParser::new(marks).map(|mark| match &*mark.to_lowercase() {
        "point" | "." => DecimalMark::Point,
        _ => DecimalMark::Comma,
    })
}

fn record_delimiter(text: &str) -> Result<Delimiter, String> {
    Delimiter::new(&unescape(text)?)
}

fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("that is no WHATWG label; examples are utf-8, windows-1252, gbk and shift_jis".into())
}

fn delimiter(text: &str) -> Result<String, String> {
    match &*text.to_lowercase() {
        "tab" => Ok("\t".into()),
        "comma" => Ok(",".into()),
        "semicolon" => Ok(";".into()),
        _ => within_line(text),
    }
}

fn quote(text: &str) -> Result<Quote, String> {
    if text.is_empty() || text.eq_ignore_ascii_case("none") {
        Ok(Quote(None))
    } else {
        character(text).map(Some).map(Quote)
    }
}

fn character(text: &str) -> Result<u8, String> {
    match *within_line(text)?.as_bytes() {
        [byte] if !byte.is_ascii_whitespace() => Ok(byte),
        _ => Err("give one ASCII character that is not white space".into()),
    }
}

fn within_line(text: &str) -> Result<String, String> {
    let text = String::from_utf8(unescape(text)?).map_err(|_| "that is not valid UTF-8")?;
    if text.is_empty() || text.contains(['\r', '\n']) {
        return Err("give one character or more, and no line break".into());
    }
    Ok(text)
}
