//! Keeps 2% of the line items, with all their columns.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Item {
    l_quantity: Decimal<2>,
    rest: Rest,
}

#[mapper(reducers = 0)]
fn keep(item: Item, out: &mut Output<(), Item>) {
    if item.l_quantity == Decimal::from(50) {
        out.emit((), item);
    }
}

export!(mapper: keep);
