//! Says where the choice of a header could be wrong. The guesses here decide only whether to warn.

use super::Sample;
use crate::input::columns;
use crate::input::csv::layout::CsvLayout;
use crate::input::csv::parse::RowParser;
use mrhost_base::error::excerpt;
use mrhost_base::types::Field;

/// Words that often head a column of text, and seldom fill one.
const COLUMN_WORDS: &str = "address author body category city class code column comment company content country \
    customer date department description email employee field file from id item key kind label language location \
    message name note owner path person place product region source state status subject tag target text time title \
    to town type url user value word";

impl Sample<'_> {
    /// Names the rows above the header that could also be records.
    pub(super) fn title_warning(&self, header: usize, layout: &CsvLayout, name: &str) -> Option<String> {
        let mut parser = RowParser::new(layout, self.input, None);
        let mut could_be_record = |row: &usize| {
            self.filled_cells(*row) >= layout.width.min(2)
                && (self.fits[*row] || parser.accepts(self.head, &self.rows[*row]))
        };
        let titles: Vec<String> =
            (0..header).filter(&mut could_be_record).map(|row| self.line(row)).collect();
        (!titles.is_empty()).then(|| {
            format!(
                "{name}: `{}` is taken for the header, and the rows above it are left out as a title (`{}`); \
                 --no-header reads all as data, and --header confirms the header",
                self.line(header),
                excerpt(titles.join("`, `"))
            )
        })
    }

    /// Names a row that looks like a header, but is read as a record.
    pub(super) fn header_as_data_warning(&self, name: &str) -> Option<String> {
        let table: Vec<Vec<String>> = (0..self.rows.len()).map(|row| self.names(row)).collect();
        let is_header = |&row: &usize| match row {
            0 => looks_like_header(&table, &self.fields),
            _ => self.candidate(row).count == self.fields.len(),
        };
        let row = (0..self.rows.len()).filter(|&row| self.fits[row]).find(is_header)?;
        let fields: Vec<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        Some(format!(
            "{name}: `{}` looks like a header, but is read as data, by position, for the fields ({}); \
             use --column FIELD=HEADER or --header if it is one, and --no-header if not",
            self.line(row),
            columns::listed(&fields)
        ))
    }
}

/// Whether the first row of `table` looks like the names of its columns.
fn looks_like_header(table: &[Vec<String>], fields: &[Field]) -> bool {
    let Some((first, below)) = table.split_first() else { return false };
    let could_be_name = |cell: &String| cell.starts_with(char::is_alphabetic) && cell.len() <= 64;
    first.iter().all(could_be_name)
        && (first.iter().any(|cell| is_column_name(cell, fields))
            || first.iter().enumerate().any(|(column, cell)| stands_out(cell, column, below)))
}

/// Whether it ends in a field's name or a common one, as `Town` and `first_name` do.
fn is_column_name(cell: &str, fields: &[Field]) -> bool {
    let last_word = cell.rsplit([' ', '_', '-']).next().unwrap_or(cell);
    let mut known = COLUMN_WORDS.split(' ').chain(fields.iter().map(|field| field.name.as_str()));
    known.any(|name| name.eq_ignore_ascii_case(last_word))
}

/// Whether all the cells below `cell` have something that it lacks: a digit, a capital, or a sign such as `@`.
fn stands_out(cell: &str, column: usize, below: &[Vec<String>]) -> bool {
    let kinds: [fn(char) -> bool; 3] = [char::is_numeric, char::is_uppercase, |sign| "@/:.".contains(sign)];
    let all_have = |kind| below.iter().all(|row| row.get(column).is_some_and(|other| other.contains(kind)));
    !below.is_empty() && kinds.into_iter().any(|kind| !cell.contains(kind) && all_have(kind))
}
