//! What the readers need to know of an input that is read as a table.

use std::collections::BTreeSet;

use arrow_schema::FieldRef;
use mrhost_base::error::excerpt;
use serde::{Deserialize, Serialize};

/// Its fields were found in the files themselves, so each reads just the column of its own name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableScan {
    /// The column of each field.
    pub columns: Vec<FieldRef>,
    /// The columns whose types the job states. Those of the others in CSV and JSON were guessed.
    pub stated: BTreeSet<String>,
    /// All columns that the sample had, if the job needs whole rows.
    pub known: Option<BTreeSet<String>>,
}

impl TableScan {
    /// Fails for a column that would be lost.
    pub fn check_known(&self, name: &str) -> Result<(), String> {
        match &self.known {
            Some(known) if !known.contains(name) => Err(not_sampled(name)),
            _ => Ok(()),
        }
    }
}

const ADVICE: &str =
    "state it, as in table(types={\"NAME\": \"text\"}), or have table(sample=N) guess from more rows";

pub fn not_sampled(name: &str) -> String {
    format!("`{}` was not in the rows that the table's type was guessed from; {ADVICE}", excerpt(name))
}

/// Adds the remedy to why a value does not fit.
pub fn misguessed(why: String) -> String {
    if why.ends_with(ADVICE) {
        why
    } else {
        format!("{why}. The type was guessed from the first rows; {ADVICE}")
    }
}
