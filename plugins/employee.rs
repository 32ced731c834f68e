//! The row that the employee jobs share. The host parses CSV into it.

use mrhost_sdk::prelude::*;

#[derive(Record)]
pub struct Employee<'a> {
    pub empno: i64,
    pub ename: &'a str,
    pub job: &'a str,
    #[record(default)]
    pub mgr: i64,
    pub hiredate: &'a str,
    pub sal: i64,
    #[record(default)]
    pub comm: i64,
    pub deptno: i64,
}
