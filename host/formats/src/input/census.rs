//! What only all files of an input together can tell.
//!
//! Each file says what it holds as it is opened. If they differ, they are opened again with what they have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use arrow_schema::FieldRef;
use foldhash::{HashMap, HashSet};
use mrhost_base::error::{Result, error};
use mrhost_base::types::Type;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::names::{header_of, plain};
use super::spec::Input;
use crate::columns::unite_by_name;

/// What one file holds, or all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Contents {
    /// The names that are like that of some field.
    pub spellings: BTreeSet<String>,
    /// The plain forms of those that name two different columns.
    pub twins: BTreeSet<String>,
    /// Where the mapper takes a rest: the header of CSV.
    pub header: Vec<String>,
    /// Where the mapper takes a rest: the columns of a file that states their types.
    pub columns: Vec<FieldRef>,
}

#[derive(Default)]
pub struct Census {
    /// Each kind of file, and the first by name.
    kinds: Mutex<HashMap<Contents, String>>,
    /// Whether some timestamps have no zone, and whether some may have one.
    zones: Mutex<[bool; 2]>,
    common: OnceLock<Arc<Contents>>,
}

impl Contents {
    /// Those of a file that has these names, at any depth.
    pub fn named<'n>(names: impl IntoIterator<Item = &'n str>, input: &Input) -> Self {
        let mut wanted: HashSet<String> =
            input.fields().iter().map(|field| plain(header_of(field, &input.options)).collect()).collect();
        add_field_names(&input.of, &mut wanted);
        let is_wanted = |name: &&str| wanted.contains(&plain(name).collect::<String>());
        let spellings: BTreeSet<String> = names.into_iter().filter(is_wanted).map(String::from).collect();
        Self { twins: twins(spellings.iter().cloned()), spellings, ..Self::default() }
    }

    fn add(&mut self, other: Self) -> Result<(), String> {
        self.spellings.extend(other.spellings);
        self.twins.extend(other.twins);
        // Between one file and another, a name that differs only in case is the same column.
        self.twins.extend(twins(self.spellings.iter().map(|name| name.to_lowercase())));
        let known: HashSet<String> = self.header.iter().cloned().collect();
        self.header.extend(other.header.into_iter().filter(|name| !known.contains(name)));
        self.columns = match (&self.columns[..], &other.columns[..]) {
            (columns, []) | ([], columns) => columns.into(),
            (mine, theirs) => unite_by_name(mine, theirs)?,
        };
        Ok(())
    }
}

fn add_field_names(of: &Type, names: &mut HashSet<String>) {
    for (part, field) in of.parts() {
        names.extend(field.map(|field| plain(&field.name).collect()));
        add_field_names(part, names);
    }
}

fn twins(names: impl Iterator<Item = String>) -> BTreeSet<String> {
    let mut spellings: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for name in names {
        spellings.entry(plain(&name).collect()).or_default().insert(name);
    }
    spellings.into_iter().filter(|(_, spellings)| spellings.len() > 1).map(|(plain, _)| plain).collect()
}

impl Census {
    pub(super) fn note(&self, file: &str, contents: Contents) {
        let mut kinds = self.kinds.lock();
        let first = kinds.entry(contents).or_insert_with(|| file.into());
        if file < first.as_str() {
            file.clone_into(first);
        }
    }

    pub(super) fn note_timestamps(&self, may_have_zone: bool) {
        self.zones.lock()[usize::from(may_have_zone)] = true;
    }

    /// Whether the files so far gave timestamps with no zone, and whether they gave others.
    pub fn zones(&self) -> [bool; 2] {
        *self.zones.lock()
    }

    /// What the files so far hold among them.
    pub fn united(&self) -> Result<Contents> {
        let mut kinds: Vec<(Contents, String)> = self.kinds.lock().clone().into_iter().collect();
        kinds.sort_by(|one, other| one.1.cmp(&other.1));
        let mut united = Contents::default();
        for (contents, file) in kinds {
            united
                .add(contents)
                .map_err(|why| error!(Input, "{file} does not fit the other files: {why}"))?;
        }
        Ok(united)
    }

    /// Ends the count, once all files have been opened. Returns whether they must be opened again.
    pub fn settle(&self) -> Result<bool> {
        if self.kinds.lock().len() < 2 || self.common.get().is_some() {
            return Ok(false);
        }
        let united = self.united()?;
        let is_needed = !(united.twins.is_empty() && united.header.is_empty() && united.columns.is_empty());
        Ok(is_needed && self.common.set(Arc::new(united)).is_ok())
    }

    pub(super) fn common(&self) -> Option<&Arc<Contents>> {
        self.common.get()
    }
}

/// Gives a second column of any name a number, as in `v_2`.
pub fn distinct<'n>(names: impl Iterator<Item = &'n str> + Clone) -> Vec<String> {
    let mut taken: HashSet<String> = names.clone().map(String::from).collect();
    let mut counts: HashMap<&str, usize> = HashMap::default();
    let name = |name: &'n str| {
        let count = counts.entry(name).or_default();
        *count += 1;
        if *count == 1 {
            return name.into();
        }
        while !taken.insert(format!("{name}_{count}")) {
            *count += 1;
        }
        format!("{name}_{count}")
    };
    names.map(name).collect()
}
