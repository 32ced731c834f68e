//! Sums the discounted revenue of TPC-H's line items by flag and status, up to a date.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct LineItem<'a> {
    l_returnflag: &'a str,
    l_linestatus: &'a str,
    l_extendedprice: Decimal<2>,
    l_discount: Decimal<2>,
    l_shipdate: Date,
}

struct Revenue {
    last_day: Date,
}

impl Setup for Revenue {
    fn setup() -> Result<Self> {
        Ok(Self { last_day: "1998-09-02".parse()? })
    }
}

impl Mapper for Revenue {
    type Input<'a> = LineItem<'a>;
    type Key<'a> = (&'a str, &'a str);
    type Value<'a> = Decimal<4>;

    fn map(&mut self, item: LineItem, out: &mut MapOutput<Self>) -> Result<()> {
        if item.l_shipdate <= self.last_day {
            let share = Decimal::from(1) - item.l_discount;
            let revenue = Decimal { units: item.l_extendedprice.units * share.units };
            out.emit((item.l_returnflag, item.l_linestatus), revenue);
        }
        Ok(())
    }
}

impl Combiner for Revenue {
    type Value = Decimal<4>;

    fn combine(&mut self, total: &mut Decimal<4>, next: Decimal<4>) -> Result<()> {
        *total += next;
        Ok(())
    }
}

impl Reducer for Revenue {
    type Key<'a> = (&'a str, &'a str);
    type Value<'a> = Decimal<4>;
    type OutputKey<'a> = (&'a str, &'a str);
    type OutputValue<'a> = Decimal<4>;

    fn reduce(&mut self, key: (&str, &str), sums: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit(key, sums.sum());
        Ok(())
    }
}

export!(mapper: Revenue, combiner: Revenue, reducer: Revenue);
