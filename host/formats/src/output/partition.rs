//! `--partition-by`: which columns make folders, and what is left for the files.

use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::{Field, Pair, Type};

pub struct Partitioning {
    /// What the job emits, and its columns.
    pub whole: Pair,
    pub columns: Vec<Field>,
    /// The columns that make folders, from the outside in.
    pub levels: Vec<Level>,
    /// What is left for the files.
    pub left: Pair,
}

pub struct Level {
    pub name: String,
    /// None for one that is looked for in the rest of each row.
    pub column: Option<usize>,
}

impl Partitioning {
    pub fn new(names: &[String], whole: &Pair) -> Result<Self> {
        let columns = whole.columns();
        let mut levels: Vec<Level> = Vec::new();
        for name in names {
            let level = Level::find(name, &columns)?;
            if levels.iter().any(|other| other.name.eq_ignore_ascii_case(&level.name)) {
                fail!(Call, "--partition-by names `{name}` twice");
            }
            levels.push(level);
        }
        let stays = |column: &usize| levels.iter().all(|level| level.column != Some(*column));
        // A side that loses no column keeps its type, which decides how a SequenceFile stores it.
        let side = |of: &Type, range: std::ops::Range<usize>| {
            let fields: Vec<Field> =
                range.clone().filter(stays).map(|column| columns[column].clone()).collect();
            match fields.len() {
                0 => Type::Unit,
                _ if range.len() == fields.len() && !of.is_row() && is_unrenamed(&fields[0]) => of.clone(),
                _ => Type::Struct { name: "Row".into(), fields },
            }
        };
        let in_key = whole.key.columns("key").len();
        let left =
            Pair { key: side(&whole.key, 0..in_key), value: side(&whole.value, in_key..columns.len()) };
        if left.columns().is_empty() {
            fail!(Call, "--partition-by must leave a column for the files");
        }
        Ok(Self { whole: whole.clone(), columns, levels, left })
    }
}

fn is_unrenamed(column: &Field) -> bool {
    matches!(column.name.as_str(), "key" | "value")
}

impl Level {
    fn find(name: &str, columns: &[Field]) -> Result<Self> {
        let is_named = |column: &Field| column.of != Type::Rest && column.name.eq_ignore_ascii_case(name);
        match columns.iter().position(is_named) {
            Some(column) => {
                let Field { name, of, .. } = &columns[column];
                if !can_name_folder(of) {
                    fail!(
                        Call,
                        "--partition-by needs text, a number, a date or the like, but `{name}` is {of}"
                    );
                }
                Ok(Self { name: name.clone(), column: Some(column) })
            }
            None if !name.is_empty() && columns.iter().any(|column| column.of == Type::Rest) => {
                Ok(Self { name: name.into(), column: None })
            }
            None => {
                let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
                fail!(
                    Call,
                    "--partition-by {name}: the output has no such column (there are: {})",
                    excerpt(names.join(", "))
                )
            }
        }
    }
}

fn can_name_folder(of: &Type) -> bool {
    match of.without_options() {
        Type::Enum { variants, .. } => variants.iter().all(|variant| variant.of == Type::Unit),
        of => of.is_number() || matches!(of, Type::Text | Type::Bool | Type::Date | Type::Timestamp),
    }
}
