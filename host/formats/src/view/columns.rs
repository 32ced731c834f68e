//! Finds the columns of CSV and JSON by reading their rows.

use foldhash::HashMap;

use super::data::{Data, Viewer};
use crate::input::{Guess, Guessed};
use mrhost_base::error::{Result, fail};
use mrhost_base::types::rest::Spread;
use mrhost_base::types::{Field, Type};

/// Past this, the names are data, as in objects that are keyed by an ID.
const MOST_COLUMNS: usize = 20_000;

/// Half of what a job may declare.
const MOST_PARTS: usize = 2000;

#[derive(Default)]
pub struct Columns {
    guesses: Vec<(String, Guess)>,
    by_name: HashMap<String, usize>,
    pub rows: u64,
    pub skips_bad_records: bool,
}

impl Columns {
    /// Takes in up to `left` rows, and counts that down.
    pub fn read(&mut self, viewer: &Viewer, data: &mut Data, left: &mut u64) -> Result<()> {
        let of = data.pair.value.clone();
        let fields = data.pair.columns();
        let input = viewer.input(of.clone());
        let name = data.source.name.clone();
        let mut spread = Spread::default();
        let mut places = Vec::new();
        viewer.read_or_skip(data, &of, left, self.skips_bad_records, |row| {
            if spread.open(&fields, row)? {
                places = spread.members().iter().map(|member| self.place(&member.name)).collect();
            }
            if self.guesses.len() > MOST_COLUMNS {
                fail!(Input, "the rows of {name} have more than {MOST_COLUMNS} fields among them");
            }
            for (member, &place) in places.iter().enumerate() {
                let (kind, value) = spread.get(member, row);
                self.guesses[place].1.observe(kind, value, &input);
            }
            self.rows += 1;
            Ok(())
        })
    }

    fn place(&mut self, name: &str) -> usize {
        *self.by_name.entry(name.into()).or_insert_with(|| {
            self.guesses.push((name.into(), Guess::default()));
            self.guesses.len() - 1
        })
    }

    /// The columns with their types. Values that no one type holds are text, as are the largest where a type would
    /// have too many parts.
    pub fn fields(&self) -> Vec<Field> {
        let field = |(name, guess): &(String, Guess)| {
            Some(Field::new(name, guess.fitting(name, self.rows, Some(&Type::Text))?.of))
        };
        let mut fields: Vec<Field> = self.guesses.iter().filter_map(field).collect();
        for place in too_large(fields.iter().map(|field| &field.of)) {
            fields[place].of = Type::Option(Type::Text.into());
        }
        fields
    }

    /// The columns of a table, in which any value may be null. What has no type of its own is JSON.
    pub fn for_table(&self) -> Vec<Guessed> {
        let guessed = |(name, guess): &(String, Guess)| guess.for_table(name, guess.is_of_json);
        let mut columns: Vec<Guessed> = self.guesses.iter().map(guessed).collect();
        for place in too_large(columns.iter().map(|column| &column.of)) {
            columns[place] = Guessed::json(&self.guesses[place].0);
        }
        columns
    }
}

/// The places of the largest nested types, without which all have at most [`MOST_PARTS`] parts.
fn too_large<'t>(types: impl Iterator<Item = &'t Type>) -> Vec<usize> {
    let mut sizes: Vec<(usize, usize)> = types.map(Type::count_parts).zip(0..).collect();
    sizes.sort_unstable();
    let mut total: usize = sizes.iter().map(|(parts, _)| parts).sum();
    let mut places = Vec::new();
    while total > MOST_PARTS
        && let Some((parts @ 3.., place)) = sizes.pop()
    {
        total -= parts - 2;
        places.push(place);
    }
    places
}
