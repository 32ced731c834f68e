//! Lists employees by salary, lowest first: a struct as a key.

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Pay {
    sal: i64,
}

#[derive(Default)]
struct BySalary;

impl Mapper for BySalary {
    type Input<'a> = Employee<'a>;
    type Key<'a> = Pay;
    type Value<'a> = Employee<'a>;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(Pay { sal: employee.sal }, employee);
        Ok(())
    }
}

impl Reducer for BySalary {
    type Key<'a> = Pay;
    type Value<'a> = Employee<'a>;
    type OutputKey<'a> = ();
    type OutputValue<'a> = Employee<'a>;
    const STATELESS: bool = true;

    // Employees with equal pay form one group, in input order.
    fn reduce(&mut self, _pay: Pay, mut employees: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        while let Some(employee) = employees.next_borrowed() {
            out.emit((), employee);
        }
        Ok(())
    }
}

export!(mapper: BySalary, reducer: BySalary);
