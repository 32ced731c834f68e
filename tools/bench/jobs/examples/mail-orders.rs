//! Joins the orders to the line items that went by mail, and counts those by priority.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Order<'a> {
    o_orderkey: i64,
    o_orderpriority: &'a str,
}

#[derive(Record)]
struct Item<'a> {
    l_orderkey: i64,
    l_shipmode: &'a str,
}

#[mapper]
fn orders(order: Order, out: &mut Output<i64, &str>) {
    out.emit(order.o_orderkey, order.o_orderpriority);
}

#[mapper]
fn items(item: Item, out: &mut Output<i64, ()>) {
    if item.l_shipmode == "MAIL" {
        out.emit(item.l_orderkey, ());
    }
}

#[reducer]
fn pair(_order: i64, mut values: Group<Either<String, ()>>, out: &mut Output<&str, i64>) {
    if let Some(Either::Left(priority)) = values.next()
        && let count @ 1.. = values.count()
    {
        out.emit(&priority, count as i64);
    }
}

#[reducer(combines)]
fn sum(priority: &str, counts: Group<i64>, out: &mut Output<&str, i64>) {
    out.emit(priority, counts.sum());
}

fn query(job: &Pipeline) {
    let joined = job.named_input("orders").map::<orders>().join(job.named_input("lineitem").map::<items>());
    joined.reduce::<pair>().pairs().reduce::<sum>().output();
}

export!(pipeline: query);
