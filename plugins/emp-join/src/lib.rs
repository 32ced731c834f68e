//! Joins employees to their departments: two inputs, each with its own type and mapper.
//!
//!     mrhost run emp-join.wasm --input emp=emp.csv --input dept=dept.csv

#[path = "../../employee.rs"]
mod employee;

use employee::Employee;
use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Department<'a> {
    deptno: i64,
    dname: &'a str,
    loc: &'a str,
}

/// Sorts a department's own row before its employees, so that they need not be held in memory.
#[derive(Record)]
struct JoinKey {
    deptno: i64,
    #[record(secondary)]
    is_employee: bool,
}

#[derive(Record)]
enum Name<'a> {
    Department(&'a str),
    Employee(&'a str),
}

#[derive(Record)]
struct Joined<'a> {
    dname: &'a str,
    ename: &'a str,
}

#[derive(Default)]
struct Employees;

impl Mapper for Employees {
    type Input<'a> = Employee<'a>;
    type Key<'a> = JoinKey;
    type Value<'a> = Name<'a>;

    fn map(&mut self, employee: Employee, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(JoinKey { deptno: employee.deptno, is_employee: true }, Name::Employee(employee.ename));
        Ok(())
    }
}

#[derive(Default)]
struct Departments;

impl Mapper for Departments {
    type Input<'a> = Department<'a>;
    type Key<'a> = JoinKey;
    type Value<'a> = Name<'a>;

    fn map(&mut self, department: Department, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(
            JoinKey { deptno: department.deptno, is_employee: false },
            Name::Department(department.dname),
        );
        Ok(())
    }
}

#[derive(Default)]
struct Join;

impl Reducer for Join {
    type Key<'a> = JoinKey;
    type Value<'a> = Name<'a>;
    type OutputKey<'a> = ();
    type OutputValue<'a> = Joined<'a>;
    const STATELESS: bool = true;

    fn reduce(&mut self, _key: JoinKey, mut names: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let mut departments = Vec::new();
        while let Some(name) = names.next_borrowed() {
            match name {
                Name::Department(dname) => departments.push(dname.to_owned()),
                Name::Employee(ename) => {
                    departments.iter().for_each(|dname| out.emit((), Joined { dname, ename }))
                }
            }
        }
        Ok(())
    }
}

export!(mapper: { emp: Employees, dept: Departments }, reducer: Join);
