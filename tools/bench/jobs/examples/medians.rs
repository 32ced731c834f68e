//! The median of each of 10,000 groups.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Row {
    id4: i32,
    id5: i32,
    v3: f64,
}

#[mapper]
fn by_group(row: Row, out: &mut Output<(i32, i32), f64>) {
    out.emit((row.id4, row.id5), row.v3);
}

#[reducer]
fn median(group: (i32, i32), values: Group<f64>, out: &mut Output<(i32, i32), f64>) {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    out.emit(group, (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0);
}

export!(mapper: by_group, reducer: median);
