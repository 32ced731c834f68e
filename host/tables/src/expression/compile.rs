//! Makes nodes of parsed SQL, from the leaves up. Each is then named `#N` in the operation above it.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::new_null_array;
use datafusion_common::ScalarValue;
use datafusion_sql::sqlparser::ast::{BinaryOperator, Expr, Ident, Value};
use mrhost_base::control::Control;
use mrhost_base::error::{ErrorKind, OrError, Result, error, excerpt, fail};

use mrhost_base::types::arrow::JSON;

use super::evaluate::Meter;
use super::node::{Lazy, Node, Operation};
use super::own::Own;
use super::walk::walk_up;
use super::{Expression, Formula, library, syntax};
use crate::aggregate::Kind;
use crate::column::{Column, find};

struct Compiler<'c> {
    nodes: Vec<Node>,
    formula: Formula,
    columns: &'c [Column],
    parameters: &'c BTreeMap<String, String>,
    /// For the constants, all of which the expression keeps.
    meter: Meter<'c>,
}

pub fn compile(
    mut sql: Expr,
    formula: Formula,
    columns: &[Column],
    parameters: &BTreeMap<String, String>,
    control: &Control,
) -> Result<Expression> {
    let mut compiler =
        Compiler { nodes: Vec::new(), formula, columns, parameters, meter: Meter::for_constants(control) };
    walk_up(&mut sql, |expr| compiler.replace(expr))?;
    let root = compiler.node_of(&sql)?;
    compiler.nodes.truncate(root + 1);
    Ok(Expression {
        formula: compiler.formula,
        memory: compiler.meter.constants_kept(),
        nodes: compiler.nodes,
    })
}

pub fn name(node: usize) -> String {
    format!("#{node}")
}

fn number(expr: &Expr) -> Option<usize> {
    let Expr::Identifier(name) = expr else { return None };
    name.value.strip_prefix('#')?.parse().ok()
}

impl Compiler<'_> {
    /// Puts the name of a node in the place of an operation whose operands are such names, or literals.
    fn replace(&mut self, expr: &mut Expr) -> Result<()> {
        let node = match expr {
            Expr::Identifier(name) => self.input(&name.value)?,
            Expr::Value(value) => match &value.value {
                Value::Placeholder(name) => self.parameter(name)?,
                _ => return Ok(()),
            },
            Expr::Nested(inner) => self.node_of(inner)?,
            _ => self.operation(expr)?,
        };
        *expr = Expr::Identifier(Ident::new(name(node)));
        Ok(())
    }

    fn node_of(&mut self, operand: &Expr) -> Result<usize> {
        number(operand).map_or_else(|| self.operation(&mut operand.clone()), Ok)
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn input(&mut self, name: &str) -> Result<usize> {
        let column = find(self.columns, name)?;
        if self.formula.inputs.iter().all(|known| known.name() != column.name()) {
            self.formula.inputs.push(column.clone());
        }
        Ok(self.push(Node {
            operation: Operation::Input(column.id),
            operands: Vec::new(),
            lazy: Lazy::No,
            of: column.held(),
        }))
    }

    /// `$NAME` is the text of `-D NAME=…`, and never SQL.
    fn parameter(&mut self, placeholder: &str) -> Result<usize> {
        let name = placeholder.trim_start_matches(['$', ':']);
        let value =
            self.parameters.get(name).ok_or_else(|| error!(Call, "it needs -D {}=VALUE", excerpt(name)))?;
        self.meter.keep(value.len())?;
        self.formula.parameters.insert(name.into(), value.clone());
        Ok(self.constant(ScalarValue::Utf8View(Some(value.clone()))))
    }

    fn constant(&mut self, value: ScalarValue) -> usize {
        self.push(Node {
            of: value.data_type(),
            operation: Operation::Constant(value),
            operands: Vec::new(),
            lazy: Lazy::No,
        })
    }

    fn operation(&mut self, expr: &mut Expr) -> Result<usize> {
        self.meter.check_time()?;
        self.check_order(expr)?;
        if !matches!(expr, Expr::Function(function) if syntax::name_of(function) == "json_get") {
            walk_up(expr, |operand| {
                self.unquote(operand);
                Ok(())
            })?;
        }
        let lazy = self.lazy(expr)?;
        let (operation, operands, of) = match self.own(expr)? {
            Some((own, text)) => {
                let of = own.data_type();
                (Operation::Own(own), vec![text], of)
            }
            None => {
                let mut named = BTreeSet::new();
                walk_up(expr, |operand| {
                    named.extend(number(operand));
                    Ok(())
                })?;
                let (library, operands, of) = library::plan(expr.clone(), &named, &self.nodes)?;
                (Operation::Library(library), operands, of)
            }
        };
        let node = Node { operation, operands, lazy, of };

        // A row of nulls shows whether the library can run it. With only constants, that is its value.
        let mut is_constant = true;
        let mut arrays = Vec::new();
        for operand in node.operands.iter().map(|&operand| &self.nodes[operand]) {
            arrays.push(match &operand.operation {
                Operation::Constant(value) => value.to_array().or_error(ErrorKind::Call, || "a constant")?,
                _ => new_null_array(&operand.of, 1),
            });
            is_constant &= matches!(operand.operation, Operation::Constant(_));
        }
        let value = self.meter.run_alone(&node, arrays)?;
        if !is_constant {
            return Ok(self.push(node));
        }
        Ok(self.constant(ScalarValue::try_from_array(&value, 0).or_error(ErrorKind::Call, || "a constant")?))
    }

    /// The column that an operand names, if it is just that.
    fn column_of(&self, operand: &Expr) -> Option<&Column> {
        let Operation::Input(id) = self.nodes[number(operand)?].operation else { return None };
        self.formula.inputs.iter().find(|column| column.id == id)
    }

    fn check_order(&self, expr: &Expr) -> Result<()> {
        use BinaryOperator::{Gt, GtEq, Lt, LtEq};
        let compared = match expr {
            Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => vec![left, right],
            Expr::Between { expr, .. } => vec![expr],
            _ => Vec::new(),
        };
        compared.into_iter().filter_map(|operand| self.column_of(operand)).try_for_each(Column::check_order)
    }

    /// A column of JSON counts as its text, in which a string has no quotes.
    fn unquote(&mut self, operand: &mut Expr) {
        if self.column_of(operand).is_some_and(|column| column.field.extension_type_name() == Some(JSON)) {
            let own = Own::JsonGet(Vec::new());
            let (of, operands) = (own.data_type(), number(operand).into_iter().collect());
            let node = self.push(Node { operation: Operation::Own(own), operands, lazy: Lazy::No, of });
            *operand = Expr::Identifier(Ident::new(name(node)));
        }
    }

    /// One of our own functions, and the node of the text that it works on.
    fn own(&mut self, expr: &Expr) -> Result<Option<(Own, usize)>> {
        let Expr::Function(function) = expr else { return Ok(None) };
        let name = syntax::name_of(function);
        if Kind::named(&name).is_some() {
            fail!(Call, "`{name}` is an aggregate, which only `aggregate` takes, and not inside another");
        }
        library::check_function(&name)?;
        let arguments = syntax::arguments_of(function)?;
        // The library would count the characters of a list's text.
        if let ("length" | "char_length" | "octet_length", [argument]) = (name.as_str(), &arguments[..]) {
            let node = self.node_of(argument)?;
            if self.nodes[node].of.is_nested() {
                fail!(Call, "`{name}` takes text; a list has `array_length`");
            }
        }
        if function.filter.is_some() || syntax::is_distinct(function) {
            fail!(Call, "`{name}` is no aggregate, so it takes no `distinct` or `filter`");
        } else if !Own::NAMES.contains(&name.as_str()) {
            return Ok(None);
        }
        let nodes: Vec<usize> =
            arguments.iter().map(|argument| self.node_of(argument)).collect::<Result<_>>()?;
        let is_text = |&&node: &&usize| self.nodes[node].of.is_string() || self.nodes[node].of.is_null();
        let text = *nodes.first().filter(is_text).ok_or_else(|| error!(Call, "`{name}` takes text"))?;
        let constant = |&node: &usize| match &self.nodes[node].operation {
            Operation::Constant(value) if !value.is_null() => Ok(value.to_string()),
            _ => Err(error!(Call, "the arguments of `{name}` after the first must be constants")),
        };
        let constants: Vec<String> = nodes[1..].iter().map(constant).collect::<Result<_>>()?;
        let own = Own::new(&name, &constants)?;
        self.meter.keep(own.memory())?;
        Ok(Some((own, text)))
    }

    fn lazy(&mut self, expr: &mut Expr) -> Result<Lazy> {
        Ok(match expr {
            Expr::BinaryOp { left, op: op @ (BinaryOperator::And | BinaryOperator::Or), right } => {
                Lazy::Unless(*op == BinaryOperator::Or, [self.node_of(left)?, self.node_of(right)?])
            }
            Expr::Function(function) if library::COALESCE.contains(&syntax::name_of(function).as_str()) => {
                let arguments = syntax::arguments_of(function)?;
                Lazy::Coalesce(
                    arguments.iter().map(|argument| self.node_of(argument)).collect::<Result<_>>()?,
                )
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let operand = operand.take();
                let mut branches = Vec::new();
                for branch in conditions {
                    if let Some(left) = operand.clone() {
                        // Each comparison has a copy of a constant.
                        let node = self.node_of(&left)?;
                        if let Operation::Constant(value) = &self.nodes[node].operation {
                            self.meter.keep(value.size())?;
                        }
                        branch.condition = Expr::BinaryOp {
                            left,
                            op: BinaryOperator::Eq,
                            right: branch.condition.clone().into(),
                        };
                        self.replace(&mut branch.condition)?;
                    }
                    branches.push([self.node_of(&branch.condition)?, self.node_of(&branch.result)?]);
                }
                Lazy::Case(branches, else_result.as_deref().map(|result| self.node_of(result)).transpose()?)
            }
            _ => Lazy::No,
        })
    }
}
