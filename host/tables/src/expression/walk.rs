//! Goes through parsed SQL. There is only this visitor, since each has the library's whole grammar compiled again.

use std::ops::ControlFlow::{self, Break, Continue};

use datafusion_sql::sqlparser::ast::{Expr, VisitMut, VisitorMut};
use mrhost_base::error::{Error, Result};

/// Whether the operands of a part have been visited.
#[derive(PartialEq)]
pub enum Moment {
    Before,
    After,
}

type Visit<'v> = dyn FnMut(&mut Expr, Moment) -> Result<()> + 'v;

struct Visitor<'a, 'v>(&'a mut Visit<'v>);

impl VisitorMut for Visitor<'_, '_> {
    type Break = Error;

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        (self.0)(expr, Moment::Before).map_or_else(Break, Continue)
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        (self.0)(expr, Moment::After).map_or_else(Break, Continue)
    }
}

/// Visits each part of `expr` at both moments.
pub fn walk(expr: &mut Expr, visit: &mut Visit) -> Result<()> {
    expr.visit(&mut Visitor(visit)).break_value().map_or(Ok(()), Err)
}

/// Visits each part of `expr` after its operands.
pub fn walk_up(expr: &mut Expr, mut visit: impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    walk(expr, &mut |part, moment| if moment == Moment::After { visit(part) } else { Ok(()) })
}
