//! Tells a header from a row of data by its looks. Where both readings are likely, the user is asked.

use super::Sample;
use crate::input::csv::layout::CsvLayout;
use crate::input::csv::parse::RowParser;
use crate::input::names;
use mrhost_base::error::excerpt;
use mrhost_base::types::Field;

/// Words that often head a column of text, and seldom fill one.
const COLUMN_WORDS: &str = "address author body category city class code column comment company content country \
    customer date department description email employee field file from id item key kind label language location \
    message name note owner path person place product region source state status subject tag target text time title \
    to town type url user value word";

impl Sample<'_> {
    /// Refuses to leave out rows above the header that could also be records.
    pub(super) fn check_titles(&self, header: usize, layout: &CsvLayout) -> Result<(), String> {
        let mut parser = RowParser::new(layout, self.input, None);
        let mut could_be_record = |row: &usize| {
            self.filled_cells(*row) >= layout.width.min(2)
                && (self.fits[*row] || parser.accepts(self.head, &self.rows[*row]))
        };
        let titles: Vec<String> =
            (0..header).filter(&mut could_be_record).map(|row| self.line(row)).collect();
        if titles.is_empty() {
            return Ok(());
        }
        Err(format!(
            "`{}` looks like a header, and the rows above it may be a title or data (`{}`); \
             --header confirms the header and leaves them out, and --no-header reads all as data",
            self.line(header),
            excerpt(titles.join("`, `"))
        ))
    }

    fn table(&self, first: usize) -> Vec<Vec<String>> {
        (first..self.rows.len()).map(|row| self.names(row)).collect()
    }

    /// A row that looks like a header, where none names the fields as one must.
    pub(super) fn header_like_row(&self) -> Option<usize> {
        let names_all = |row: &usize| self.fits[*row] && self.candidate(*row).count == self.fields.len();
        looks_like_header(&self.table(0), &self.fields)
            .then_some(0)
            .or_else(|| (1..self.rows.len()).find(names_all))
    }

    /// Refuses to read such a row as a record.
    pub(super) fn check_no_header(&self) -> Result<(), String> {
        let Some(row) = self.header_like_row() else { return Ok(()) };
        let fields: Vec<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        let flag = if names::check_unnamed(&self.fields, &self.names(row), &self.input.options).is_ok() {
            "--header"
        } else {
            "--by-position"
        };
        Err(format!(
            "`{}` looks like a header, but does not head the fields ({}); match them with --column FIELD=HEADER, \
             take the columns below it in order with {flag}, or use --no-header if it is data",
            self.line(row),
            names::listed(&fields)
        ))
    }

    /// Whether a row is the header, where no field can tell.
    pub(super) fn is_header(&self, row: usize) -> Result<bool, String> {
        let table = self.table(row);
        let (first, below) = (&table[0], &table[1..]);
        let below: Vec<&Vec<String>> = below.iter().filter(|row| *row != first).collect();
        let any = |is: &dyn Fn(&str, &[&str]) -> bool| {
            first.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).any(|(column, cell)| {
                let filled = below.iter().filter_map(|row| row.get(column)).filter(|other| !other.is_empty());
                is(cell, &filled.map(String::as_str).collect::<Vec<_>>())
            })
        };
        if any(&|cell, below| {
            !is_value(cell) && !below.is_empty() && below.iter().all(|other| is_value(other))
        }) {
            return Ok(true);
        }
        let is_like_data = any(&|cell, below| is_value(cell) || below.contains(&cell));
        let is_like_names = any(&|cell, _| is_column_name(cell, &self.fields))
            || (!is_like_data && (looks_like_header(&table, &self.fields) || any(&is_unlike)));
        if is_like_data == is_like_names {
            return Err(format!(
                "`{}` may be a header or data; say which with --header or --no-header",
                self.line(row)
            ));
        }
        Ok(is_like_names)
    }

    /// For each column, whether it has values, and nothing else.
    pub(super) fn columns_of_values(&self, layout: &CsvLayout) -> Vec<bool> {
        let table = self.table(self.rows.partition_point(|row| (row.start as u64) < layout.start()));
        let has_values = |column| {
            let mut filled = table
                .iter()
                .filter_map(|row| row.get(column))
                .filter(|cell: &&String| !cell.is_empty())
                .peekable();
            filled.peek().is_some() && filled.all(|cell| is_value(cell))
        };
        (0..layout.width).map(has_values).collect()
    }
}

/// Whether a cell is a number, a date or a truth value.
fn is_value(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['-', '+', '.', '$']);
    let has_word = digits.as_bytes().windows(4).any(|letters| letters.iter().all(u8::is_ascii_alphabetic));
    (digits.starts_with(|first: char| first.is_ascii_digit()) && !has_word)
        || ["true", "false", "nan", "infinity"].iter().any(|word| digits.eq_ignore_ascii_case(word))
}

/// Whether a cell is like a programmer's name, or stands apart from those `below` it by its length or by being alone.
fn is_unlike(cell: &str, below: &[&str]) -> bool {
    let is_identifier =
        |cell: &str| cell.starts_with(char::is_alphabetic) && cell.contains('_') && !cell.contains(' ');
    let is_letter = cell.trim_end_matches(|last: char| last.is_ascii_digit()).len() == 1;
    let repeats = below.iter().filter(|other| below.iter().filter(|same| same == other).count() > 1).count();
    cell.starts_with(char::is_alphabetic)
        && (is_letter
            || (is_identifier(cell) && !below.iter().any(|other| is_identifier(other)))
            || below.iter().all(|other| other.len() > 2 * cell.len())
            || (below.len() >= 10 && repeats == below.len()))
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
