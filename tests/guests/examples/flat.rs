//! Passes on a field of each type that a column batch can hold, under the offset of its row.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Row<'a> {
    flag: Option<bool>,
    tiny: i8,
    short: Option<u16>,
    int: i32,
    long: Option<u64>,
    single: f32,
    double: Option<f64>,
    price: Option<Decimal<2>>,
    day: Date,
    at: Option<Timestamp>,
    word: Option<&'a str>,
    text: String,
    bytes: &'a [u8],
    #[record(default = 7)]
    missing: i64,
}

#[mapper(reducers = 0)]
fn pass(row: Row, out: &mut Output<u64, Row>) {
    out.emit(out.offset(), row);
}

export!(mapper: pass);
