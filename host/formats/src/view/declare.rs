//! Spells a type as Rust and as Python, to be pasted into a job. A column's name is data, and reaches the code only
//! as a cleaned identifier or an escaped string.

use std::collections::{BTreeSet, HashSet};

use mrhost_base::types::{Field, Type};

const RUST_WORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield";
const PYTHON_WORDS: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield";
/// What the declarations or a job's prelude use.
const TYPE_NAMES: &str = "Annotated Box Bytes Combiner Date Decimal Enum Err False Mapper None Ok Option Output Parameter \
    Partitioner Pipeline Record Reducer Rest Result Self Setup Some String Timestamp True Values Vec";

/// Hands out identifiers, none twice.
struct Names(HashSet<String>);

impl Names {
    fn without(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(String::from).collect())
    }

    fn take(&mut self, stem: &str, separator: &str) -> String {
        let first = [stem.to_owned(), format!("{stem}{separator}")];
        let numbered = (2..).map(|number| format!("{stem}{separator}{number}"));
        first.into_iter().chain(numbered).find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }

    fn field(&mut self, column: &str) -> String {
        self.take(&words(column, "column").join("_"), "_")
    }

    fn class(&mut self, name: &str) -> String {
        let capital = |word: &String| word[..1].to_uppercase() + &word[1..];
        self.take(&words(name, "item").iter().map(capital).collect::<String>(), "")
    }
}

/// The words of a name, in lower case. `stand_in` goes first if they would not start with a letter.
fn words(name: &str, stand_in: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for character in name.chars() {
        if after_lower && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    if !spaced.trim_start().starts_with(|first: char| first.is_ascii_alphabetic()) {
        spaced = format!("{stand_in} {spaced}");
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// The declarations that a type needs, inner ones first.
struct Source {
    classes: Names,
    imports: BTreeSet<&'static str>,
    declarations: Vec<String>,
}

impl Source {
    fn new() -> Self {
        Self { classes: Names::without(TYPE_NAMES), imports: BTreeSet::new(), declarations: Vec::new() }
    }

    /// `name`, which needs `import`.
    fn imported(&mut self, import: &'static str, name: impl Into<String>) -> String {
        self.imports.insert(import);
        name.into()
    }

    fn finish(self, gap: &str) -> String {
        // An import of the SDK goes after those of the standard library.
        let (own, standard): (Vec<_>, Vec<_>) =
            self.imports.into_iter().partition(|import| import.contains("mrhost"));
        let groups: Vec<String> =
            [standard, own].iter().filter(|group| !group.is_empty()).map(|group| group.join("\n")).collect();
        format!("{}{gap}{}\n", groups.join("\n\n"), self.declarations.join(gap))
    }
}

pub fn rust(record: &Type) -> String {
    if record.is_bare() {
        return format!(
            "// A mapper takes each record as {}.\n",
            if *record == Type::Text { "&str" } else { "&[u8]" }
        );
    }
    let mut source = Source::new();
    source.imports.insert("use mrhost_sdk::prelude::*;");
    source.rust(record);
    source.finish("\n\n")
}

pub fn python(record: &Type) -> String {
    if record.is_bare() {
        return format!(
            "# A mapper takes each record as {}.\n",
            if *record == Type::Text { "str" } else { "bytes" }
        );
    }
    let mut source = Source::new();
    source.python(record);
    source.finish("\n\n\n")
}

impl Source {
    fn rust(&mut self, of: &Type) -> String {
        let parts: Vec<String> = of.parts().map(|(part, _)| self.rust(part)).collect();
        let listed = parts.join(", ");
        match of {
            Type::Unit => "()".into(),
            Type::Text => "String".into(),
            Type::Bytes => "Vec<u8>".into(),
            Type::Decimal(scale) => format!("Decimal<{scale}>"),
            Type::Date | Type::Timestamp | Type::Rest => format!("{of:?}"),
            Type::Option(_) => format!("Option<{listed}>"),
            Type::List(_) => format!("Vec<{listed}>"),
            Type::Map(_) => self.imported("use std::collections::BTreeMap;", format!("BTreeMap<{listed}>")),
            Type::Tuple(items) => format!("({listed}{})", if items.len() == 1 { "," } else { "" }),
            Type::Struct { name, fields } => {
                let mut names = Names::without(RUST_WORDS);
                let line = |(field, of): (&Field, &String)| {
                    let name = names.field(&field.name);
                    format!("{}    {name}: {of},\n", rust_renaming(field, &name))
                };
                let body = fields.iter().zip(&parts).map(line).collect();
                self.declare_rust("struct", name, body)
            }
            Type::Enum { name, variants } => {
                let mut names = Names::without("Self");
                let line = |(variant, of): (&Field, &String)| match variant.of {
                    Type::Unit => format!("    {},\n", names.class(&variant.name)),
                    _ => format!("    {}({of}),\n", names.class(&variant.name)),
                };
                let body = variants.iter().zip(&parts).map(line).collect();
                self.declare_rust("enum", name, body)
            }
            _ => of.to_string(),
        }
    }

    fn declare_rust(&mut self, keyword: &str, name: &str, body: String) -> String {
        let name = self.classes.class(name);
        self.declarations.push(format!("#[derive(Record)]\n{keyword} {name} {{\n{body}}}"));
        name
    }

    fn python(&mut self, of: &Type) -> String {
        let parts: Vec<String> = of.parts().map(|(part, _)| self.python(part)).collect();
        let listed = parts.join(", ");
        match of {
            Type::Unit => "None".into(),
            Type::Bool => "bool".into(),
            Type::I64 => "int".into(),
            Type::F64 => "float".into(),
            Type::Text => "str".into(),
            Type::Bytes => "bytes".into(),
            Type::Date => self.imported("from datetime import date", "date"),
            Type::Timestamp => self.imported("from datetime import datetime", "datetime"),
            Type::Decimal(scale) => {
                self.imports.insert("from decimal import Decimal");
                self.annotated("Decimal", &format!("Scale({scale})"))
            }
            Type::Option(inside) if matches!(**inside, Type::Unit | Type::Option(_)) => listed,
            Type::Option(_) => format!("{listed} | None"),
            Type::List(_) => format!("list[{listed}]"),
            Type::Map(_) => format!("dict[{listed}]"),
            Type::Tuple(_) => format!("tuple[{listed}]"),
            Type::Struct { name, fields } => {
                let mut names = Names::without(PYTHON_WORDS);
                let line = |(field, of): (&Field, String)| {
                    let name = names.field(&field.name);
                    let renamed = name != field.name;
                    let of = if renamed {
                        self.annotated(&of, &format!("Column({})", python_string(&field.name)))
                    } else {
                        of
                    };
                    format!("\n    {name}: {of}")
                };
                let body: String = fields.iter().zip(parts).map(line).collect();
                let name = self.classes.class(name);
                let body = if body.is_empty() { "\n    pass" } else { &body };
                self.declarations.push(format!("@dataclass\nclass {name}:{body}"));
                self.imported("from dataclasses import dataclass", name)
            }
            Type::Enum { name, variants } if variants.iter().all(|variant| variant.of == Type::Unit) => {
                let name = self.classes.class(name);
                let members: Vec<String> =
                    variants.iter().map(|variant| python_string(&variant.name)).collect();
                self.declarations.push(format!("{name} = Enum(\"{name}\", [{}])", members.join(", ")));
                self.imported("from enum import Enum", name)
            }
            Type::Enum { .. } => parts.join(" | "),
            _ => self.imported("import mrhost", format!("mrhost.{of:?}")),
        }
    }

    fn annotated(&mut self, of: &str, note: &str) -> String {
        self.imports.extend(["from typing import Annotated", "import mrhost"]);
        format!("Annotated[{of}, mrhost.{note}]")
    }
}

fn rust_renaming(field: &Field, name: &str) -> String {
    if name == field.name { String::new() } else { format!("    #[record(name = {:?})]\n", field.name) }
}

fn python_string(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() || mrhost_base::error::steers(character) => {
            format!("\\u{:04x}", character as u32)
        }
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
