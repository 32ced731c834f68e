//! Averages the salaries of each department. An average of averages is wrong, so sum and count travel apart.

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Record, Default)]
struct Tally {
    sum: i64,
    count: i64,
}

impl Tally {
    fn add(&mut self, other: Tally) {
        self.sum += other.sum;
        self.count += other.count;
    }
}

#[derive(Default)]
struct Average;

impl Mapper for Average {
    type Input<'a> = Employee<'a>;
    type Key<'a> = i64;
    type Value<'a> = Tally;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(employee.deptno, Tally { sum: employee.sal, count: 1 });
        Ok(())
    }
}

impl Combiner for Average {
    type Value = Tally;

    fn combine(&mut self, total: &mut Tally, next: Tally) -> Result<()> {
        total.add(next);
        Ok(())
    }
}

impl Reducer for Average {
    type Key<'a> = i64;
    type Value<'a> = Tally;
    type OutputKey<'a> = i64;
    type OutputValue<'a> = f64;

    fn reduce(&mut self, deptno: i64, tallies: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let mut total = Tally::default();
        tallies.for_each(|tally| total.add(tally));
        out.emit(deptno, total.sum as f64 / total.count as f64);
        Ok(())
    }
}

export!(mapper: Average, combiner: Average, reducer: Average);
