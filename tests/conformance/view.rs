//! `cat` prints and converts any input, and `inspect` says what it holds.

use crate::harness::{Place, gzip};

const PEOPLE: &str = "Name;zip;born;pay;note\nAda;00123;1815-12-10;10.50;\nBo;99;2001-01-31;7.00;\"a;b\"\n";
const EVENTS: &str = concat!(
    r#"{"id":1,"user":{"name":"Ada","tags":["x"]},"size":0.12345678901234567890123,"any":1}"#,
    "\n",
    r#"{"id":2,"user":{"name":"Bo","tags":[]},"size":2,"any":"two","at":"2024-01-31T13:05:00Z"}"#,
    "\n",
);

#[test]
fn cat_prints_lines_and_tables() {
    let place = Place::with("book.txt.gz", gzip("a,b\nc\n"));
    assert_eq!(place.shell("mrhost cat book.txt.gz").ok(), "a,b\nc\n");
    place.write("people.csv", PEOPLE).write("events.jsonl", EVENTS);
    assert_eq!(place.shell("mrhost cat people.csv --limit 1").ok(), "Ada\t00123\t1815-12-10\t10.50\t\n");
    assert_eq!(place.shell("mrhost cat people.csv --format text --limit 1").ok(), "Name;zip;born;pay;note\n");
    assert_eq!(place.shell("mrhost cat events.jsonl --output-format jsonl").ok(), EVENTS);
    let csv = "Name,zip,born,pay,note\nAda,00123,1815-12-10,10.50,\nBo,99,2001-01-31,7.00,\"a;b\"\n";
    assert_eq!(place.shell("mrhost cat --format csv --output-format csv <people.csv").ok(), csv);
}

#[test]
fn cat_stops_reading_at_its_limit() {
    let place = Place::with("in.jsonl", "{\"a\":1}\n{broken\n");
    assert_eq!(place.shell("mrhost cat in.jsonl --limit 1").ok(), "1\n");
    place.shell("mrhost cat in.jsonl").fails(&["in.jsonl, line 2"]);
    assert_eq!(place.shell("mrhost cat --limit 2 < <(yes)").ok(), "y\ny\n");
}

#[test]
fn cat_reads_back_every_format_that_it_writes() {
    let place = Place::with("in.csv", "a,b\nx,\n\"\",\"y\nz\"\n");
    for format in ["csv.gz", "tsv", "jsonl.zst", "parquet", "records"] {
        let line = format!(
            "mrhost cat in.csv --output-format {format} | mrhost cat --format {format} --output-format csv"
        );
        assert_eq!(place.shell(&line).ok(), place.text("in.csv"), "{format}");
    }
    place.write("words", "b a b\n").run("@wordcount words -o counts.seq").ok();
    assert_eq!(place.shell("mrhost cat counts.seq --output-format csv").ok(), "key,value\na,1\nb,2\n");
}

#[test]
fn a_table_has_the_columns_of_all_its_rows() {
    let place = Place::with("in.jsonl", "{\"a\":1}\n{\"b\":[1, 2],\"a\":\"=x\"}\n{\"c\":-1}\n");
    assert_eq!(
        place.shell("mrhost cat in.jsonl --output-format csv").ok(),
        "a,b,c\n1,,\n=x,\"[1, 2]\",\n,,-1\n"
    );
    assert!(
        place
            .shell("mrhost cat in.jsonl --output-format excel")
            .ok()
            .ends_with("\"'=x\",\"[1, 2]\",\r\n,,-1\r\n")
    );
    let long = format!("{{\"a\":\"{}\"}}\n", "x".repeat(100_000)).repeat(50);
    place.write("in.jsonl", long + "{\"late\":1}\n");
    let table = place.shell("mrhost cat in.jsonl --output-format csv").ok();
    assert!(table.starts_with("a,late\nxxx") && table.ends_with("x,\n,1\n"));
}

#[test]
fn a_column_of_empty_values_is_written_whole() {
    let place = Place::with("in.jsonl", "{\"x\":1.5}\n{\"x\":null}\n{\"x\":2}\n");
    assert_eq!(
        place.shell("mrhost cat in.jsonl --output-format csv | tee out.csv").ok(),
        "x\n1.5\n\"\"\n2\n"
    );
    let again = place.shell("mrhost cat out.csv --output-format jsonl").ok();
    assert_eq!(again, "{\"x\":\"1.5\"}\n{\"x\":null}\n{\"x\":\"2\"}\n");
}

#[test]
fn inspect_guesses_the_types_of_csv() {
    let expected = r#"people.csv.gz: csv, gzip
columns, with types guessed from 2 rows
  Name  text
  zip   text
  born  date
  pay   decimal<2>
  note  option<text>

// Rust
use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Row {
    #[record(name = "Name")]
    name: String,
    zip: String,
    born: Date,
    pay: Decimal<2>,
    note: Option<String>,
}

# Python
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

import mrhost


@dataclass
class Row:
    name: Annotated[str, mrhost.Column("Name")]
    zip: str
    born: date
    pay: Annotated[Decimal, mrhost.Scale(2)]
    note: str | None
"#;
    assert_eq!(
        Place::with("people.csv.gz", gzip(PEOPLE)).shell("mrhost inspect people.csv.gz").ok(),
        expected
    );
}

#[test]
fn parquet_made_of_json_has_the_types_that_inspect_guesses() {
    let place = Place::with("in.jsonl", EVENTS);
    let guessed = place.shell("mrhost inspect in.jsonl").ok();
    for column in [
        "id    i64",
        "user  user { name: text, tags: list<text> }",
        "size  decimal<23>",
        "at    option<timestamp>",
    ] {
        assert!(guessed.contains(column), "{guessed}");
    }
    let stated = place.shell("mrhost cat in.jsonl --output-format parquet >out && mrhost inspect out").ok();
    assert!(stated.starts_with("out: parquet\ncolumns\n  id    i64\n"), "{stated}");
    let second = r#"{"id":2,"user":{"name":"Bo","tags":[]},"size":2.00000000000000000000000,"any":"two","at":"2024-01-31 13:05:00Z"}"#;
    assert_eq!(place.shell("mrhost cat out --output-format jsonl | tail -1").ok().trim(), second);
}

#[test]
fn a_columns_name_stays_text_in_the_code_to_paste() {
    let place = Place::with("in.jsonl", r#"{"type":1,"class":2,"2024":3,"a\")]\nevil\u001b":4,"":5}"#);
    let shown = place.shell("mrhost inspect in.jsonl").ok();
    for line in [
        "type_: i64",
        "class_: Annotated",
        "column_2024: i64",
        r#"name = "a\")]\nevil\u{1b}")]"#,
        r#"Column("a\")]\u000aevil\u001b")"#,
    ] {
        assert!(shown.contains(line), "no {line} in {shown}");
    }
}
