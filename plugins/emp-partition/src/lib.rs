//! Gives each department its own part file: a partitioner that reads the value.

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Default)]
struct ByDepartment;

impl Mapper for ByDepartment {
    type Input<'a> = Employee<'a>;
    type Key<'a> = i64;
    type Value<'a> = Employee<'a>;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(employee.empno, employee);
        Ok(())
    }
}

impl Partitioner for ByDepartment {
    type Key<'a> = i64;
    type Value<'a> = Employee<'a>;
    const REDUCERS: Option<u32> = Some(3);

    fn partition(&mut self, _empno: i64, employee: Employee, reducers: u32) -> Result<u32> {
        Ok(match employee.deptno {
            10 => 1 % reducers,
            20 => 2 % reducers,
            _ => 3 % reducers,
        })
    }
}

export!(mapper: ByDepartment, partitioner: ByDepartment);
