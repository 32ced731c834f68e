//! Totals the salaries of each department: the reducer is also the combiner.

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Default)]
struct Total;

impl Mapper for Total {
    type Input<'a> = Employee<'a>;
    type Key<'a> = i64;
    type Value<'a> = i64;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(employee.deptno, employee.sal);
        Ok(())
    }
}

impl Reducer for Total {
    type Key<'a> = i64;
    type Value<'a> = i64;
    type OutputKey<'a> = i64;
    type OutputValue<'a> = i64;
    const COMBINES: bool = true;

    fn reduce(&mut self, deptno: i64, salaries: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit(deptno, salaries.sum());
        Ok(())
    }
}

export!(mapper: Total, reducer: Total);
