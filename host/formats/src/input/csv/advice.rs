//! What is wrong with a row, and the flag that may help.

use super::dialect::CsvDialect;
use super::layout::CsvLayout;
use super::rows::{QuoteFault, Row};
use crate::input::{Input, json};
use mrhost_base::types::Field;

/// The complaint about `text`, whose quotes are not in order.
pub fn quotes(fault: QuoteFault, text: &[u8], dialect: &CsvDialect) -> String {
    let what = match fault {
        QuoteFault::NeverClosed => "a quote is never closed",
        QuoteFault::TextFollows => "text follows a closing quote",
    };
    let has_backslash = text.windows(2).any(|pair| pair[0] == b'\\' && Some(pair[1]) == dialect.quote);
    if has_backslash && dialect.escape.is_none() {
        format!(r"{what}; if a backslash protects quotes, as Spark writes them, use --escape '\'")
    } else {
        format!(
            "{what}; a quote inside quotes is written twice, and if quotes are just text, use --quote none"
        )
    }
}

pub fn width(cells: usize, layout: &CsvLayout) -> String {
    let delimiter = String::from_utf8_lossy(&layout.dialect.delimiter);
    let is_unnamed = layout.header.is_none() && cells > layout.width;
    let advice = if is_unnamed {
        "; --column FIELD=#NUMBER chooses columns, and --by-position takes the first"
    } else {
        ""
    };
    format!(
        "the row has {cells} cells parted by '{}' (see --delimiter), not {}{advice}",
        delimiter.escape_debug(),
        layout.width
    )
}

/// Adds to the complaint about a cell, if programs write its text for a missing value.
pub fn null(why: String, text: &str, field: &Field) -> String {
    let markers = ["NA", "N/A", "#N/A", "NULL", "None", "NaN", r"\N", "-", "?"];
    if field.when_missing().is_some() && markers.iter().any(|marker| marker.eq_ignore_ascii_case(text)) {
        format!("{why}; if it stands for no value, use --null '{text}'")
    } else {
        why
    }
}

/// Adds to the complaint about a row what else it may be.
#[cold]
pub fn other_reading(why: String, line: &[u8], offset: u64, layout: &CsvLayout, input: &Input) -> String {
    let is_first = offset <= 3 && layout.header.is_none();
    if line.starts_with(b"#") && layout.dialect.comment.is_none() {
        format!("{why}; if this line is a comment, use --comment '#'")
    } else if is_first && json::starts_with_object(line) {
        format!("{why}; if this is JSON, use --format jsonl")
    } else if is_first && line.contains(&1) && layout.dialect.delimiter != [1] {
        format!(r"{why}; if Hive wrote this file, use --delimiter '\001'")
    } else if is_first && input.options.header.is_none() {
        format!(
            "{why}; if this row is a header, match it to the fields with --column FIELD=HEADER, or skip it with --by-position"
        )
    } else {
        why
    }
}

/// Whether each line of a row that spans several would be a whole row, if quotes were just text. Files with commas
/// or semicolons are written with quotes in mind; those with tabs often are not.
pub fn seems_to_swallow_rows(text: &[u8], row: &Row, layout: &CsvLayout) -> bool {
    let delimiter = &layout.dialect.delimiter;
    let is_whole = |line: &[u8]| memchr::memmem::find_iter(line, delimiter).count() + 1 == layout.width;
    let lines = text[row.start..row.end].split(|byte| matches!(byte, b'\n' | b'\r'));
    layout.width > 1
        && !matches!(delimiter[..], [b',' | b';'])
        && lines.filter(|line| !line.is_empty()).all(is_whole)
}
