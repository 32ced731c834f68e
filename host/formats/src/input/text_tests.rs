//! Reads CSV and JSON into types that no example plugin takes.

use std::sync::Arc;

use mrhost_wire::{Buffer, ValueDecoder};
use serde_json::{Value, json};

use super::{Batch, Input, InputFile, InputOptions, splits};
use mrhost_base::control::{Events, Stop};
use mrhost_base::error::Result;
use mrhost_base::limits::Limits;
use mrhost_base::types::{Type, write_json};
use mrhost_storage::Source;

/// Each record as JSON, or after `!` why it is bad; then the warnings.
#[derive(Debug, PartialEq)]
struct Reading {
    records: Vec<String>,
    warnings: String,
}

fn row(fields: &[(&str, Value)]) -> Value {
    let fields: Vec<Value> = fields.iter().map(|(name, of)| json!({"name": name, "type": of})).collect();
    json!({"struct": {"name": "Row", "fields": fields}})
}

fn read_split(of: &Value, name: &str, content: &str, split_size: Option<u64>) -> Reading {
    try_split(of, name, content, split_size).unwrap()
}

fn try_split(of: &Value, name: &str, content: &str, split_size: Option<u64>) -> Result<Reading> {
    let of: Type = serde_json::from_value(of.clone()).unwrap();
    let events = Events::default();
    let input = Arc::new(Input {
        number: 0,
        of: of.clone(),
        options: InputOptions::default(),
        earns_quota: false,
        limits: Limits::default(),
        stop: Stop::default(),
        events: events.clone(),
        pool: None,
        census: Arc::default(),
    });
    let file = InputFile::open(&input, Source::memory(name, content.to_owned().into()))?;
    let mut records = Vec::new();
    for split in splits(file, split_size)? {
        let mut reader = split.reader()?;
        let mut batch = Batch::default();
        while reader.read(&mut batch)? {
            for entry in &batch.entries {
                let mut shown = Buffer::new();
                write_json(&of, &mut ValueDecoder(&batch.data[entry.range()]), &mut shown).unwrap();
                records.push((batch.offset(entry), String::from_utf8_lossy(&shown).into()));
            }
            records.extend(batch.unparsed.iter().map(|(offset, why)| (*offset, format!("!{why}"))));
            batch.clear();
        }
    }
    records.sort();
    let records = records.into_iter().map(|(_, record)| record).collect();
    Ok(Reading { records, warnings: events.take_messages().warnings.join("\n") })
}

/// Checks that the error has `words`, however the file is cut.
#[track_caller]
fn refused(of: &Value, name: &str, content: &str, words: &[&str]) {
    for size in [None, Some(4)] {
        let error = try_split(of, name, content, size).unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    }
}

/// Checks the records and that the warnings have `words`, or that there are none, however the file is cut.
#[track_caller]
fn check(of: &Value, name: &str, content: &str, records: &[&str], words: &[&str]) {
    let whole = read_split(of, name, content, None);
    assert_eq!(whole.records, records);
    assert_eq!(whole.warnings.is_empty(), words.is_empty(), "{}", whole.warnings);
    assert!(words.iter().all(|word| whole.warnings.contains(word)), "{}", whole.warnings);
    assert_eq!(read_split(of, name, content, Some(4)), whole);
}

#[test]
fn a_list_of_words_loses_none_unnoticed() {
    let of = row(&[("word", json!("text"))]);
    refused(&of, "a.csv", "apple\npear\nword\nplum\n", &["`apple`, `pear`", "--no-header"]);
    refused(&of, "a.csv", "word\nword\n\"\"\n", &["line 2", "--header"]);
}

#[test]
fn an_empty_row_is_a_record_only_with_quotes() {
    let of = row(&[("x", json!({"option": "f64"}))]);
    check(&of, "a.csv", "x\n1.5\n\n2.5\n", &[r#"{"x":1.5}"#, r#"{"x":2.5}"#], &["empty rows"]);
    check(&of, "a.csv", "x\r\n1.5\r\n\"\"\r\n", &[r#"{"x":1.5}"#, r#"{"x":null}"#], &[]);
}

#[test]
fn a_field_that_no_json_record_has_is_pointed_out() {
    let of = row(&[("temp", json!({"option": "f64"}))]);
    let lacking = "{\"temperature\":1.5}\n";
    let none = r#"{"temp":null}"#;
    refused(&of, "a.jsonl", &lacking.repeat(2), &["`temp`", "temperature"]);
    check(&of, "a.jsonl", &format!("{lacking}{lacking}{none}\n"), &[none; 3], &[]);
    check(&of, "a.jsonl", "", &[], &[]);

    let nested = row(&[("at", json!({"option": of}))]);
    check(
        &nested,
        "a.jsonl",
        "{\"at\":null}\n{\"at\":{}}\n",
        &[r#"{"at":null}"#, r#"{"at":{"temp":null}}"#],
        &["`at.temp`"],
    );
    check(&nested, "a.jsonl", "{\"at\":null}\n", &[r#"{"at":null}"#], &[]);
}

#[test]
fn an_exact_name_wins_wherever_it_stands() {
    let of = row(&[("id", json!("i64")), ("user_name", json!("text"))]);
    let lines = [
        r#"{"_id":{"$oid":"x"},"id":1,"user_name":"a"}"#,
        r#"{"user_name":"a","ID":2,"id":0,"id":1,"_id":3}"#,
        r#"{"\u0069d":"1","USER NAME":"b","user_name":"a"}"#,
    ];
    check(&of, "a.jsonl", &lines.join("\n"), &[r#"{"id":1,"user_name":"a"}"#; 3], &[]);
    let twins = row(&[("ab", json!("u8")), ("a_b", json!("u8"))]);
    check(&twins, "a.jsonl", "{\"a_b\":2,\"ab\":1}", &[r#"{"ab":1,"a_b":2}"#], &[]);
}

#[test]
fn nan_is_a_float_or_else_null() {
    let of = row(&[("x", json!("f64")), ("name", json!({"option": "text"}))]);
    let reading =
        read_split(&of, "a.jsonl", "{\"x\":NaN,\"name\":NaN}\n{\"x\":-Infinity,\"name\":1.50}", None);
    assert_eq!(reading.records, [r#"{"x":"NaN","name":null}"#, r#"{"x":"-Infinity","name":"1.50"}"#]);
}

#[test]
fn an_array_is_one_record_where_the_type_says_so() {
    let list = json!({"list": "u8"});
    check(&list, "a.json", "[1,\n2]", &["[1,2]"], &[]);
    check(&list, "a.json", "[[1],[2]]", &["[1]", "[2]"], &[]);
    check(&list, "a.json", "[]\n[2]\n", &["[]", "[2]"], &[]);
    check(&json!({"list": list}), "a.json", "[[1],[2]]", &["[[1],[2]]"], &[]);
    check(&json!("u8"), "a.json", "[1,2]", &["1", "2"], &[]);
    check(
        &json!({"tuple": ["text", "u8"]}),
        "a.json",
        r#"[["a",1],["b",2]]"#,
        &[r#"["a",1]"#, r#"["b",2]"#],
        &[],
    );
}

#[test]
fn a_rest_keeps_the_other_members_of_json_exactly() {
    let of = row(&[("rest", json!("rest")), ("id", json!("u8"))]);
    let line =
        r#"{"_id":"\ud83d","big":123456789012345678901234567890.10,"id":1,"deep":{"a":[1.0,null,1e400]}}"#;
    check(&of, "a.jsonl", &format!("{line}\n{{\"id\":2}}\n"), &[line, r#"{"id":2}"#], &[]);
    check(&row(&[("rest", json!("rest"))]), "a.json", &format!("[{line}]"), &[line], &[]);
}

#[test]
fn a_rest_keeps_the_other_columns_of_csv_in_order() {
    let content = "z;id;a\n007;1;\"\"\n\"x;\"\"y\";2\n";
    let of = row(&[("id", json!("u8")), ("rest", json!("rest"))]);
    check(&of, "a.csv", content, &[r#"{"z":"007","id":1,"a":""}"#, r#"{"z":"x;\"y","id":2,"a":null}"#], &[]);
    let only = row(&[("rest", json!("rest"))]);
    check(
        &only,
        "a.csv",
        "a;b\n1,5,6;2\n\"\";\n",
        &[r#"{"a":"1,5,6","b":"2"}"#, r#"{"a":null,"b":null}"#],
        &[],
    );
}
