//! Counts each word, and each word's first letter, which starts at the same place of a dictionary.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Row<'a> {
    word: &'a str,
}

#[mapper]
fn words(row: Row, out: &mut Output<&str, i64>) {
    out.emit(row.word, 1);
    out.emit(&row.word[..row.word.ceil_char_boundary(1)], 1);
}

#[combiner]
fn add(total: &mut i64, next: i64) {
    *total += next;
}

#[reducer]
fn sum(word: &str, counts: Group<i64>, out: &mut Output<&str, i64>) {
    out.emit(word, counts.sum());
}

export!(mapper: words, combiner: add, reducer: sum);
