//! Turns the rows of a record file, or of an earlier stage, into a mapper's records.

use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::InputOptions;
use super::names::{self, is_placeholder};
use mrhost_base::types::rest::Typed;
use mrhost_base::types::{Checker, Field, Pair, RestBuilder, Type};

pub struct Fit {
    /// What the user should be told of how the columns were matched.
    pub warning: Option<String>,
    columns: Vec<Field>,
    /// How a rest carries each column, if the mapper takes one.
    carried: Vec<Typed>,
    /// One for each column, or one for all where a row is a record as it stands.
    checkers: Vec<Checker>,
    /// Each field, and its column if it has one. None where a row is a record as it stands.
    picks: Option<Vec<(Field, Option<usize>)>>,
}

/// Memory that [`Fit::write`] uses for row after row.
#[derive(Default)]
pub struct FitScratch {
    /// Where each column starts, and where the last one ends.
    bounds: Vec<usize>,
    rest: RestBuilder,
}

impl Fit {
    /// How rows of `pair` become records of the type `of`, or why they cannot.
    pub fn new(pair: &Pair, of: &Type, options: &InputOptions) -> Result<Self, String> {
        let fields = of.columns("record");
        let columns = pair.columns();
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        let named = names::by_name(&fields, &names, options);

        // Position also opens up nested structs, so here the counts of columns need not agree.
        let none_match = named.iter().all(Option::is_none) && options.columns.is_empty();
        let has_folders = !options.folders.is_empty();
        if (none_match || names_agree_with_order(&named, &names))
            && same_bytes(&pair.row(), of)
            && !has_folders
        {
            if none_match && !options.by_position && !names::has_rest(&fields) {
                names::check_unnamed(&fields, &names, options)?;
            }
            let checkers = vec![Checker::new(&pair.row())];
            return Ok(Self { warning: None, columns, carried: Vec::new(), checkers, picks: None });
        }
        let matched = names::match_columns(&fields, &names, options)?;
        if matched.columns.iter().all(Option::is_none) && of.fields_with_rest().is_none() && !has_folders {
            return Err("no column has the name of a field".into());
        }
        let picks: Vec<_> = fields.into_iter().zip(matched.columns).collect();
        for (field, column) in &picks {
            if let Some(column) = column.map(|column| &columns[column])
                && !same_bytes(&column.of, &field.of)
            {
                return Err(format!("the column `{}` is {}, not {}", column.name, column.of, field.of));
            }
        }
        let checkers = columns.iter().map(|column| Checker::new(&column.of)).collect();
        let carried = columns.iter().map(|column| Typed::new(&column.name, &column.of)).collect();
        Ok(Self { warning: matched.warning, columns, carried, checkers, picks: Some(picks) })
    }

    /// Checks a row, which is the value encoding of its columns, and appends that of the record.
    #[inline(always)]
    pub fn write(&self, row: &[u8], scratch: &mut FitScratch, out: &mut Buffer) -> Decoded<()> {
        if let Some(picks) = &self.picks {
            return self.write_picked(picks, row, scratch, out);
        }
        let mut input = ValueDecoder(row);
        self.checkers[0].check(&mut input)?;
        out.put(row);
        input.finish()
    }

    fn write_picked(
        &self,
        picks: &[(Field, Option<usize>)],
        row: &[u8],
        scratch: &mut FitScratch,
        out: &mut Buffer,
    ) -> Decoded<()> {
        self.measure(row, &mut scratch.bounds)?;
        let value = |column: usize| &row[scratch.bounds[column]..scratch.bounds[column + 1]];
        for (field, column) in picks {
            match column {
                Some(column) => out.put(value(*column)),
                None if field.of == Type::Rest => {
                    for (index, column) in self.columns.iter().enumerate() {
                        match picks.iter().find(|(_, picked)| *picked == Some(index)) {
                            // The row's own rest knows where that column stood, and its name in the input.
                            Some((field, _))
                                if field.name == column.name && names::has_rest(&self.columns) => {}
                            Some((field, _)) => scratch.rest.declared(&column.name, &field.name),
                            None => scratch.rest.typed(&self.carried[index], value(index))?,
                        }
                    }
                    scratch.rest.finish(out);
                }
                None => out.put(field.when_missing().unwrap_or_default()),
            }
        }
        Ok(())
    }

    fn measure(&self, row: &[u8], bounds: &mut Vec<usize>) -> Decoded<()> {
        let mut input = ValueDecoder(row);
        bounds.clear();
        bounds.push(0);
        for checker in &self.checkers {
            checker.check(&mut input)?;
            bounds.push(row.len() - input.remaining());
        }
        input.finish()
    }
}

/// Whether each field is named like the column in its place, or else that column has no name of its own.
fn names_agree_with_order(named: &[Option<usize>], names: &[&str]) -> bool {
    let agrees = |(place, column): (usize, &Option<usize>)| match column {
        Some(column) => *column == place,
        None => is_placeholder(names[place]),
    };
    named.len() == names.len() && named.iter().enumerate().all(agrees)
}

/// Whether values of the type `given` can be read as `wanted`. Text is also bytes, and sort order plays no part.
fn same_bytes(given: &Type, wanted: &Type) -> bool {
    let given = given.leaves();
    let wanted = wanted.leaves();
    let fits = |(given, wanted): (&&Type, &&Type)| {
        given.fits(wanted) || matches!((given, wanted), (Type::Text, Type::Bytes))
    };
    given.len() == wanted.len() && given.iter().zip(&wanted).all(fits)
}
