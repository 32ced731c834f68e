//! Finds the columns of CSV and JSON by reading their rows.

use foldhash::HashMap;

use super::data::{Data, Viewer};
use crate::input::Guess;
use mrhost_base::error::{Result, fail};
use mrhost_base::types::rest::Spread;
use mrhost_base::types::{Field, Type};

/// Past this, the names are data, as in objects that are keyed by an ID.
const MOST_COLUMNS: usize = 20_000;

#[derive(Default)]
pub struct Columns {
    guesses: Vec<(String, Guess)>,
    by_name: HashMap<String, usize>,
    pub rows: u64,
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
        viewer.read(data, &of, left, |row| {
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

    /// The columns with their types. Values that no one type holds are text.
    pub fn fields(&self) -> Vec<Field> {
        let field = |(name, guess): &(String, Guess)| {
            Some(Field::new(name, guess.fitting(name, self.rows, Some(&Type::Text))?.of))
        };
        self.guesses.iter().filter_map(field).collect()
    }
}
