//! Finds a CSV file's delimiter and header from its first rows.

mod doubts;

use super::dialect::CsvDialect;
use super::layout::{CsvLayout, Header};
use super::parse::RowParser;
use super::rows::{Row, Rows};
use crate::input::blocks::after_break;
use crate::input::census::Contents;
use crate::input::spec::Input;
use crate::input::{TableScan, names};
use mrhost_base::error::{Result, error, excerpt};
use mrhost_base::types::{Field, Type};

/// The header must lie within so many bytes and rows of the start.
pub const HEAD: usize = 256 << 10;
const HEAD_ROWS: usize = 100;
/// A title can fit the fields by chance, but more rows than this that do so are data.
const MOST_TITLES_LIKE_DATA: usize = 5;

/// The layout of the file `name`, whose first [`HEAD`] bytes are `head`.
pub fn find_layout(head: &[u8], prefers_tabs: bool, input: &Input, name: &str) -> Result<CsvLayout> {
    if let Some(scan) = &input.options.table {
        return layout_of_table(head, prefers_tabs, input, scan, name);
    }
    let sample = |delimiter: &[u8]| Sample::new(head, CsvDialect::new(delimiter, &input.options), input);
    let best = match &input.options.delimiter {
        Some(forced) => sample(forced.as_bytes()),
        None => {
            let [first, second, third] = if prefers_tabs { *b"\t,;" } else { *b",;\t" };
            sample(&[first]).or_better(sample(&[second])).or_better(sample(&[third]))
        }
    };
    best.positional.dialect.check()?;
    let mut layout = best.layout().map_err(|why| error!(Input, "{name}: {why}"))?;
    layout.columns = names::without_folders(&best.fields, layout.columns, &input.options);
    if let Some(header) = &layout.header {
        let mut contents = Contents::named(header.names.iter().map(String::as_str), input);
        if best.has_rest() {
            contents.header = layout.names();
        }
        input.census.note(name, contents);
    }
    if best.has_rest() {
        layout.has_values = best.columns_of_values(&layout);
    }
    Ok(layout)
}

/// A table's columns were found by reading whole rows, so the same search finds them again.
fn layout_of_table(
    head: &[u8],
    prefers_tabs: bool,
    input: &Input,
    scan: &TableScan,
    name: &str,
) -> Result<CsvLayout> {
    let mut whole = Input { of: Type::whole_row(), census: Default::default(), ..input.clone() };
    whole.options.table = None;
    let mut layout = find_layout(head, prefers_tabs, &whole, name)?;
    let names = layout.names();
    names
        .iter()
        .try_for_each(|column| scan.check_known(column))
        .map_err(|why| error!(Input, "{name}: {why}"))?;
    layout.columns = input.match_columns(&names).map_err(|why| error!(Input, "{name}: {why}"))?;
    Ok(layout)
}

/// The first rows of a file, as one dialect reads them.
struct Sample<'h> {
    head: &'h [u8],
    input: &'h Input,
    fields: Vec<Field>,
    /// The layout if there is no header.
    positional: CsvLayout,
    /// Those that are not blank. The last may be cut short.
    rows: Vec<Row>,
    /// For each row, whether it is a record by position.
    fits: Vec<bool>,
    header: Option<Candidate>,
}

/// A row that names some fields.
struct Candidate {
    row: usize,
    names: Vec<String>,
    columns: Vec<Option<usize>>,
    /// How many fields it names.
    count: usize,
    /// Whether the other fields can do without a column.
    is_complete: bool,
}

/// How well a dialect reads the head. Later variants are better evidence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// No row fits the fields, and the widest has so many cells.
    Width(usize),
    /// So many rows fit the fields by position.
    Records(usize),
    /// A row names so many fields.
    Header(usize),
}

impl<'h> Sample<'h> {
    fn new(head: &'h [u8], dialect: CsvDialect, input: &'h Input) -> Self {
        let rows = first_rows(head, &dialect);
        let fields = input.fields();
        let widest = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let positional = CsvLayout::by_position(dialect, &fields, input, widest);
        let mut parser = RowParser::new(&positional, input, None);
        let fits = rows.iter().map(|row| parser.accepts(head, row)).collect();
        let mut sample = Self { head, input, fields, positional, rows, fits, header: None };
        if input.options.header != Some(false) {
            sample.header = sample.find_header();
        }
        sample
    }

    fn or_better(self, other: Self) -> Self {
        if other.evidence() > self.evidence() { other } else { self }
    }

    fn evidence(&self) -> Evidence {
        let records = self.fits.iter().filter(|&&fits| fits).count();
        match &self.header {
            Some(header) => Evidence::Header(header.count),
            None if self.has_rest() => Evidence::Records(self.usual_width().1),
            None if records > 0 => Evidence::Records(records),
            None => Evidence::Width(self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)),
        }
    }

    /// The width above one that most rows have, and how many have it.
    fn usual_width(&self) -> (usize, usize) {
        let widths = || self.rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1);
        let counted = widths().map(|width| (width, widths().filter(|&other| other == width).count()));
        counted.max_by_key(|&(_, count)| count).unwrap_or((1, 0))
    }

    /// The first row that is no title, where no names tell: a title has one cell, and most rows have more.
    fn first_below_titles(&self) -> usize {
        let (width, count) = self.usual_width();
        let titles = (0..self.rows.len()).take_while(|&row| self.filled_cells(row) == 1).count();
        let has_titles = width > 2 || self.rows[0].cells.len() == 1;
        if has_titles
            && titles < self.rows.len()
            && 2 * count > self.rows.len()
            && titles <= MOST_TITLES_LIKE_DATA
        {
            titles
        } else {
            0
        }
    }

    /// The row that names the most fields. Below a row of data, only one that leaves no doubt will do.
    fn find_header(&self) -> Option<Candidate> {
        let mut best: Option<Candidate> = None;
        let mut rows_like_data = 0;
        for row in 0..self.rows.len() {
            let candidate = self.candidate(row);
            let is_complete = candidate.is_complete;
            let may_be_header =
                !self.fits[row] || self.takes_any_text() || self.input.options.header == Some(true);
            let qualifies = match rows_like_data {
                0 => is_complete || may_be_header,
                _ => is_complete && candidate.count >= self.fields.len().min(2),
            };
            if qualifies && candidate.count > best.as_ref().map_or(0, |best| best.count) {
                best = Some(candidate);
            }
            rows_like_data += usize::from(self.is_like_data(row));
            if (qualifies && is_complete) || rows_like_data > MOST_TITLES_LIKE_DATA {
                break;
            }
        }
        best
    }

    fn candidate(&self, row: usize) -> Candidate {
        let options = &self.input.options;
        let names = self.names(row);
        let columns = names::by_name(&self.fields, &names, options);
        let is_named = |(field, column): &(&Field, &Option<usize>)| {
            column.is_some() && names::number_of(field, options).is_none()
        };
        let count = self.fields.iter().zip(&columns).filter(is_named).count();
        let is_complete = count > 0 && names::check(&self.fields, &columns, &names, options).is_ok();
        Candidate { row, names, columns, count, is_complete }
    }

    /// Any title fits fields that are all text, but it leaves cells empty or is a single one.
    fn is_like_data(&self, row: usize) -> bool {
        let is_full = self.filled_cells(row) >= self.positional.width.max(2);
        self.fits[row] && (is_full || !self.takes_any_text())
    }

    fn layout(&self) -> Result<CsvLayout, String> {
        self.check_length()?;
        let options = &self.input.options;
        let is_renamed = |field: &Field| {
            let is_by_name =
                names::wants_column(field, options) && names::number_of(field, options).is_none();
            is_by_name && names::header_of(field, options) != field.name
        };
        if let Some(header) = self.header.as_ref().filter(|_| !options.by_position) {
            return self.layout_by_name(header);
        } else if self.rows.is_empty() {
            return Ok(self.positional.clone());
        } else if self.fields.iter().any(is_renamed) {
            return Err(
                "no header has the names that --column gives; --column FIELD=#NUMBER needs none".into()
            );
        }
        let header = match options.header {
            Some(false) => None,
            _ if options.by_position && self.header.is_some() => {
                self.header.as_ref().map(|header| header.row)
            }
            None if options.by_position => (!self.fits[0] || self.header_like_row() == Some(0)).then_some(0),
            Some(true) if options.by_position => Some(0),
            // A rest needs names for what it carries, and fields that folders give tell nothing of the file.
            _ if self.has_rest() || !self.fields.iter().any(|field| names::wants_column(field, options)) => {
                let first = self.first_below_titles();
                let needs_names = self.fields.iter().any(|field| {
                    field.when_missing().is_none() && names::number_of(field, options).is_none()
                });
                if needs_names || options.header.is_some() || self.is_header(first)? {
                    return self.layout_by_name(&self.candidate(first));
                }
                // Optional fields would take the first columns by chance.
                return Ok(CsvLayout { columns: self.candidate(first).columns, ..self.positional.clone() });
            }
            Some(true) => names::check_unnamed(&self.fields, &self.names(0), options).map(|()| Some(0))?,
            None => self.check_no_header().map(|()| None)?,
        };
        let mut layout = self.positional.clone();
        layout.header = header.map(|row| self.header_at(row));
        Ok(layout)
    }

    fn layout_by_name(&self, header: &Candidate) -> Result<CsvLayout, String> {
        let options = &self.input.options;
        let checked = names::check(&self.fields, &header.columns, &header.names, options);
        let warning = checked.map_err(|why| match options.header {
            None if options.columns.is_empty() => {
                format!("{why}, or use --no-header if the file has no header")
            }
            _ => why,
        })?;
        let layout = CsvLayout {
            header: Some(self.header_at(header.row)),
            columns: header.columns.clone(),
            width: header.names.len(),
            ..self.positional.clone()
        };
        if options.header.is_none() {
            self.check_titles(header.row, &layout)?;
        }
        if let Some(warning) = warning {
            self.input.events.warn(&warning);
        }
        Ok(layout)
    }

    /// Refuses a header that does not end within the head. A row of data may be longer.
    fn check_length(&self) -> Result<(), String> {
        let is_cut = |row: usize| self.rows.get(row).is_none_or(|row| row.end == HEAD);
        let is_header_cut = match (&self.header, self.input.options.header) {
            (_, Some(false)) => false,
            (Some(header), _) => is_cut(header.row),
            (None, Some(true)) => is_cut(0),
            (None, None) => {
                let is_too_wide = self.rows.first().is_none_or(|row| row.cells.len() > self.positional.width);
                is_cut(0) && (is_too_wide || self.has_rest())
            }
        };
        if self.head.len() == HEAD && is_header_cut {
            return Err("a header must end within the first 256 KiB, and here none does; \
                        shorten it, or use --no-header if the file has none"
                .into());
        }
        Ok(())
    }

    /// Whether nearly any row of the right width fits the fields.
    fn takes_any_text(&self) -> bool {
        self.fields.iter().all(|field| field.of.is_bare() || field.when_missing().is_some())
    }

    fn has_rest(&self) -> bool {
        names::has_rest(&self.fields)
    }

    fn filled_cells(&self, row: usize) -> usize {
        self.rows[row].cells.iter().filter(|cell| !cell.is_blank(self.head, &self.positional.dialect)).count()
    }

    fn names(&self, row: usize) -> Vec<String> {
        self.rows[row].names(self.head, &self.positional.dialect)
    }

    fn line(&self, row: usize) -> String {
        excerpt(&self.head[self.rows[row].start..self.rows[row].end])
    }

    fn header_at(&self, row: usize) -> Header {
        Header { names: self.names(row), end: after_break(self.head, self.rows[row].end) as u64 }
    }
}

fn first_rows(head: &[u8], dialect: &CsvDialect) -> Vec<Row> {
    let mut reader = Rows::new(head, 0, dialect);
    let mut row = Row::default();
    let mut rows = Vec::new();
    while rows.len() < HEAD_ROWS && reader.read(&mut row) {
        if !row.is_blank(head, dialect) {
            rows.push(row.clone());
        }
    }
    rows
}
