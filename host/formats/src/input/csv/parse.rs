//! Turns the cells of a row into a record.

use std::borrow::Cow;

use foldhash::HashMap;
use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::advice;
use super::layout::CsvLayout;
use super::rows::{Cell, Form, Row};
use crate::input::cell::{self, PlainReader, Spelling};
use crate::input::file::InputFile;
use crate::input::spec::Input;
use mrhost_base::types::{Field, RestBuilder, Type};

pub struct RowParser<'l> {
    layout: &'l CsvLayout,
    /// None for a trial, which takes any bytes for text.
    file: Option<&'l InputFile>,
    /// Whether text is kept as it stands, with its spaces.
    is_verbatim: bool,
    nulls: &'l [String],
    targets: Vec<Target<'l>>,
    least_width: usize,
    /// If a field takes the rest: what each column is to it.
    rest_columns: Vec<RestColumn>,
    rest: RestBuilder,
    /// Whether all of the block is known to be valid text.
    pub is_text: bool,
    /// Set when invalid text is replaced.
    pub has_repaired: bool,
}

/// A field, and how it is read.
struct Target<'l> {
    spelling: Spelling<'l>,
    field: Field,
    column: Option<usize>,
    plain: PlainReader,
}

struct RestColumn {
    name: String,
    /// None for one that only other files have.
    place: Option<usize>,
    /// The name of the field that reads it.
    reader: Option<String>,
}

impl<'l> RowParser<'l> {
    pub fn new(layout: &'l CsvLayout, input: &'l Input, file: Option<&'l InputFile>) -> Self {
        let spelling = Spelling::new(input, layout.dialect.delimiter == b";");
        let target = |(field, &column): (Field, _)| Target {
            plain: PlainReader::new(&field.of, spelling.of_field(&field.name, &input.options)),
            spelling: spelling.of_field(&field.name, &input.options),
            field,
            column,
        };
        let targets: Vec<Target> = input.fields().into_iter().zip(&layout.columns).map(target).collect();
        let mut rest_columns = Vec::new();
        if input.of.fields_with_rest().is_some() {
            let own = layout.names();
            let places: HashMap<&String, usize> = own.iter().zip(0..).collect();
            let united = Some(&input.options.common.header).filter(|_| layout.header.is_some());
            for name in united.filter(|united| !united.is_empty()).unwrap_or(&own) {
                let place = places.get(name).copied();
                let is_reader = |target: &&Target| {
                    if place.is_some() { target.column == place } else { target.field.name == *name }
                };
                let reader = targets.iter().find(is_reader).map(|target| target.field.name.clone());
                rest_columns.push(RestColumn { name: name.clone(), place, reader });
            }
        }
        Self {
            layout,
            file,
            is_verbatim: !rest_columns.is_empty() || input.options.table.is_some(),
            nulls: &input.options.nulls,
            least_width: layout.least_width(),
            rest_columns,
            targets,
            rest: RestBuilder::default(),
            is_text: false,
            has_repaired: false,
        }
    }

    /// Whether a row would be a record.
    pub fn accepts(&mut self, text: &[u8], row: &Row) -> bool {
        self.parse(text, row, &mut Buffer::new()).is_ok()
    }

    /// Appends the value encoding of a row.
    #[inline(always)]
    pub fn parse(&mut self, text: &[u8], row: &Row, out: &mut Buffer) -> Result<(), String> {
        if row.cells.len() != self.layout.width || row.spans_lines {
            self.check_shape(text, row)?;
        }
        let mut next = 0;
        loop {
            next = self.parse_plain(next, text, row, out);
            if next == self.targets.len() {
                return Ok(());
            }
            self.parse_field(next, text, row, out)?;
            next += 1;
        }
    }

    /// Reads fields from the `first` on while they are plainly spelled, and returns the first that is left.
    #[inline(always)]
    fn parse_plain(&self, first: usize, text: &[u8], row: &Row, out: &mut Buffer) -> usize {
        if !self.is_text {
            return first;
        }
        for (index, target) in self.targets.iter().enumerate().skip(first) {
            let Some(&cell) = target.column.and_then(|column| row.cells.get(column)) else { return index };
            if !cell.is_plain(text) || (!self.nulls.is_empty() && self.is_null(cell.raw(text))) {
                return index;
            }
            if !target.plain.read(&text[cell.start as usize..], (cell.end - cell.start) as usize, out) {
                return index;
            }
        }
        self.targets.len()
    }

    fn is_null(&self, content: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == content || null.as_bytes() == content.trim_ascii())
    }

    #[inline(never)]
    fn check_shape(&self, text: &[u8], row: &Row) -> Result<(), String> {
        let dialect = &self.layout.dialect;
        // Such a quote swallows rows, even in a column that no field reads.
        if let Some(fault) = row.quote_fault(text, dialect) {
            return Err(advice::quotes(fault, &text[row.start..row.end], dialect));
        }
        let mut extra = row.cells.iter().skip(self.layout.width);
        if row.cells.len() < self.least_width || !extra.all(|cell| cell.is_blank(text, dialect)) {
            return Err(advice::width(row.cells.len(), self.layout));
        }
        Ok(())
    }

    #[inline(never)]
    fn parse_field(&mut self, index: usize, text: &[u8], row: &Row, out: &mut Buffer) -> Result<(), String> {
        let Target { field, column, .. } = &self.targets[index];
        match (*column, field.when_missing()) {
            _ if matches!(field.of, Type::Rest) => return self.parse_rest(text, row, out),
            (None, missing) => out.put(missing.unwrap_or_default()),
            (Some(column), Some(missing)) if row.cells[column].raw(text).is_empty() && !self.is_verbatim => {
                out.put(missing)
            }
            (Some(column), _) => {
                let repaired = self.parse_cell(&self.targets[index], text, row.cells[column], out);
                self.has_repaired |=
                    repaired.map_err(|why| format!("column {} ({}): {why}", column + 1, field.name))?;
            }
        }
        Ok(())
    }

    /// Reads any spelling, and returns whether invalid text was replaced.
    fn parse_cell(&self, target: &Target, text: &[u8], cell: Cell, out: &mut Buffer) -> Result<bool, String> {
        let Target { field, plain, spelling, .. } = target;
        let is_passed_on = self.is_verbatim && field.of.without_options().is_bare();
        let content = if is_passed_on { self.verbatim(text, cell)? } else { self.content(text, cell)? };
        let is_null =
            (content.is_empty() && !(is_passed_on && cell.form != Form::Bare)) || self.is_null(&content);
        match (field.when_missing(), &field.of) {
            (Some(missing), _) if is_null => out.put(missing),
            (_, Type::Text | Type::Bytes) if is_null => out.push(0),
            (_, of) if is_null => {
                return Err(format!("it is empty, but the field is {of} and has no default"));
            }
            (_, Type::Bytes) => ValueEncoder(out).bytes(&content),
            (_, of) => {
                let valid = self.valid_text(&content)?;
                if !plain.read(valid.as_bytes(), valid.len(), out) {
                    cell::parse(&valid, of, *spelling, out)
                        .map_err(|why| spelling.advise(advice::null(why, &valid, field)))?;
                }
                return Ok(matches!(valid, Cow::Owned(_)));
            }
        }
        Ok(false)
    }

    fn parse_rest(&mut self, text: &[u8], row: &Row, out: &mut Buffer) -> Result<(), String> {
        self.rest.clear();
        for RestColumn { name, place, reader } in &self.rest_columns {
            match (reader, place.and_then(|place| Some((place, *row.cells.get(place)?)))) {
                (Some(field), _) => self.rest.declared(name, field),
                (None, None) => self.rest.cell(name, None),
                (None, Some((place, cell))) => {
                    let in_column = |why| format!("column {}: {why}", place + 1);
                    let content = self.verbatim(text, cell).map_err(in_column)?;
                    let valid = self.valid_text(&content).map_err(in_column)?;
                    // Among numbers, the quotes of an empty row only show that it is a record.
                    let is_mark = || {
                        self.layout.has_values.get(place) == Some(&true)
                            && row.is_blank(text, &self.layout.dialect)
                    };
                    let is_null = (content.is_empty() && (cell.form == Form::Bare || is_mark()))
                        || self.is_null(&content);
                    self.has_repaired |= matches!(valid, Cow::Owned(_));
                    self.rest.cell(name, (!is_null).then_some(&valid));
                }
            }
        }
        self.rest.finish(out);
        Ok(())
    }

    fn content<'t>(&self, text: &'t [u8], cell: Cell) -> Result<Cow<'t, [u8]>, String> {
        let dialect = &self.layout.dialect;
        cell.content(text, dialect).map_err(|fault| advice::quotes(fault, cell.raw(text), dialect))
    }

    /// A cell's content with its padding, for a row that is passed on.
    fn verbatim<'t>(&self, text: &'t [u8], cell: Cell) -> Result<Cow<'t, [u8]>, String> {
        if cell.form == Form::Bare { Ok(cell.raw(text).into()) } else { self.content(text, cell) }
    }

    /// `bytes` as they are, or else a copy that is repaired.
    fn valid_text<'t>(&self, bytes: &'t [u8]) -> Result<Cow<'t, str>, String> {
        match (simdutf8::basic::from_utf8(bytes), self.file) {
            (Ok(text), _) => Ok(text.into()),
            (Err(_), Some(file)) => file.repair(bytes).map(Cow::Owned),
            (Err(_), None) => Ok(String::from_utf8_lossy(bytes)),
        }
    }
}
