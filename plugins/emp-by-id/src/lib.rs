//! Lists employees by number: a struct as a value.

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Default)]
struct ById;

impl Mapper for ById {
    type Input<'a> = Employee<'a>;
    type Key<'a> = i64;
    type Value<'a> = Employee<'a>;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(employee.empno, employee);
        Ok(())
    }
}

export!(mapper: ById);
