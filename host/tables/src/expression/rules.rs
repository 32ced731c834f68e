//! Where our SQL differs from DataFusion's, and what one operation may cost. Its operands are columns or literals.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator, TryCast, binary_expr, cast, lit};
use datafusion_functions::math::expr_fn::round;

use super::node::Cost;
use crate::column::show_type;

/// The longest pattern of `like`, and the most characters that `trim` takes off.
const LONGEST_PATTERN: usize = 1000;
/// The library would choose nanoseconds, which end in 2262.
const MICROSECONDS: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

pub fn apply(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
    match &mut expr {
        Expr::BinaryExpr(binary) => return apply_to_binary(binary.clone(), schema),
        // The library's would wrap.
        Expr::Negative(operand) if operand.get_type(schema)?.is_integer() => {
            return apply(lit(0i64) - Expr::clone(operand), schema);
        }
        Expr::Between(between) => {
            compared(vec![&mut between.expr, &mut between.low, &mut between.high], schema)?
        }
        Expr::InList(list) => {
            compared(std::iter::once(&mut *list.expr).chain(&mut list.list).collect(), schema)?
        }
        Expr::Case(case) => {
            let results = case.when_then_expr.iter_mut().map(|(_, result)| result).chain(&mut case.else_expr);
            compared(results.map(|result| &mut **result).collect(), schema)?;
        }
        // The library's would cut 19.99 * 100 off at 1998.
        Expr::Cast(Cast { expr: value, field }) | Expr::TryCast(TryCast { expr: value, field }) => {
            let from = value.get_type(schema)?;
            if field.data_type().is_integer() && (from.is_floating() || from.is_decimal()) {
                **value = round(vec![std::mem::take(value)]);
            }
        }
        Expr::ScalarFunction(call)
            if call.func.name() == "trunc"
                && call.args.len() == 1
                && call.args[0].get_type(schema)?.is_integer() =>
        {
            return Ok(call.args.remove(0));
        }
        Expr::ScalarFunction(call) => match call.func.name() {
            "coalesce" | "nullif" | "greatest" | "least" => compared(call.args.iter_mut().collect(), schema)?,
            "make_array" => unite(&mut call.args.iter_mut().collect::<Vec<_>>(), schema)?,
            "date_trunc" if call.args.len() == 2 && call.args[1].get_type(schema)? == DataType::Date32 => {
                retype(&mut call.args[1], MICROSECONDS)
            }
            "power" | "log" => call.args.iter_mut().for_each(|argument| retype(argument, DataType::Float64)),
            name => refuse_surprises(name, &call.args, schema)?,
        },
        _ => {}
    }
    Ok(expr)
}

/// Calls for which the library gives a value, but not the one that is meant.
fn refuse_surprises(name: &str, arguments: &[Expr], schema: &DFSchema) -> Result<()> {
    let types: Vec<DataType> =
        arguments.iter().map(|argument| argument.get_type(schema)).collect::<Result<_>>()?;
    let text = |place: usize| arguments.get(place)?.as_literal()?.try_as_str().flatten();
    let is_negative = |argument: &Expr| matches!(argument.as_literal(), Some(ScalarValue::Int64(Some(..0))));
    match (name, &types[..]) {
        ("to_char", _) if text(1).is_some_and(|format| !format.contains('%')) => {
            plan_err!("the format of `to_char` is that of strftime, such as '%Y-%m'")
        }
        ("substr", [_, _, ..]) if is_negative(&arguments[1]) => {
            plan_err!("`substr` counts from 1; `right` gives the end")
        }
        ("date_part", [_, DataType::Duration(_)])
            if !text(0).is_some_and(|part| part.eq_ignore_ascii_case("epoch")) =>
        {
            plan_err!("the only part of a length of time is 'epoch', its seconds")
        }
        _ => Ok(()),
    }
}

/// The library compares intervals field by field, so each becomes a length of time. A month then has 30 days.
fn to_duration(operand: &mut Expr, like: Option<&DataType>) -> Result<()> {
    let Expr::Literal(value @ ScalarValue::IntervalMonthDayNano(_), _) = operand else {
        return plan_err!("only a constant interval can stand here");
    };
    let ScalarValue::IntervalMonthDayNano(interval) = *value else { return Ok(()) };
    let microseconds = interval.map(|interval| {
        let days = 30 * i128::from(interval.months) + i128::from(interval.days);
        (days * 86_400_000_000 + i128::from(interval.nanoseconds / 1000))
            .clamp(i64::MIN.into(), i64::MAX.into()) as i64
    });
    *value = ScalarValue::DurationMicrosecond(microseconds);
    if let Some(finer @ DataType::Duration(TimeUnit::Nanosecond)) = like {
        *value = value.cast_to(finer)?;
    }
    Ok(())
}

fn apply_to_binary(
    BinaryExpr { mut left, mut op, mut right }: BinaryExpr,
    schema: &DFSchema,
) -> Result<Expr> {
    let types = [left.get_type(schema)?, right.get_type(schema)?];
    let are_all = |is: fn(&DataType) -> bool| types.iter().all(|of| is(of) || of.is_null());
    match op {
        _ if is_comparison(op) => compared(vec![&mut left, &mut right], schema)?,
        Operator::And | Operator::Or | Operator::StringConcat => {}
        Operator::BitwiseAnd | Operator::BitwiseOr => {}
        Operator::Plus
        | Operator::Minus
        | Operator::Multiply
        | Operator::Modulo
        | Operator::Divide
        | Operator::IntegerDivide => {
            if op == Operator::IntegerDivide && !are_all(DataType::is_integer) {
                return plan_err!("`//` takes integers");
            }
            if let Some(text) = types.iter().find(|of| of.is_string()) {
                return plan_err!("`{op}` takes numbers, not {}; cast it", show_type(text));
            }
            // A date would drop the hours of an interval.
            let is_whole_days = |operand: &Expr| matches!(operand.as_literal(), Some(ScalarValue::IntervalMonthDayNano(Some(interval))) if interval.nanoseconds == 0);
            let has_hours = [&left, &right].into_iter().zip(&types).any(|(operand, of)| {
                matches!(of, DataType::Interval(_) | DataType::Duration(_)) && !is_whole_days(operand)
            });
            // A quotient of decimals would be cut off at some digit.
            let gives_float = op == Operator::Divide || types.iter().any(DataType::is_floating);
            for (operand, of) in [&mut left, &mut right].into_iter().zip(&types) {
                if has_hours && *of == DataType::Date32 {
                    retype(operand, MICROSECONDS);
                } else if gives_float && are_all(DataType::is_numeric) {
                    retype(operand, DataType::Float64);
                } else if are_all(DataType::is_integer) && of.primitive_width() != Some(8) {
                    retype(operand, DataType::Int64);
                }
            }
            if op == Operator::IntegerDivide {
                op = Operator::Divide;
            }
        }
        _ => return plan_err!("there is no operator `{op}`"),
    }
    Ok(binary_expr(*left, op, *right))
}

fn is_comparison(op: Operator) -> bool {
    use Operator::{Eq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom, Lt, LtEq, NotEq};
    matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

fn is_time(of: &DataType) -> bool {
    of.is_temporal() && !matches!(of, DataType::Interval(_) | DataType::Duration(_))
}

fn retype(operand: &mut Expr, to: DataType) {
    *operand = cast(std::mem::take(operand), to);
}

/// Gives the literals the type of the column that they are compared with, so that the column need not be cast.
fn compared(mut operands: Vec<&mut Expr>, schema: &DFSchema) -> Result<()> {
    if let Some(column) = operands.iter().find(|operand| matches!(operand, Expr::Column(_))) {
        let to = column.get_type(schema)?;
        for operand in &mut operands {
            if let Expr::Literal(value, _) = operand {
                *value = fitted(value, &to)?;
            }
        }
    }
    unite(&mut operands, schema)
}

/// `value` as the type `to` if that changes nothing, and otherwise as near to that as it can be.
fn fitted(value: &ScalarValue, to: &DataType) -> Result<ScalarValue> {
    let value = match value.try_as_str().flatten().map(str::trim) {
        Some(_) if to.is_string() => value.cast_to(to)?,
        Some(text) if to.is_numeric() && !to.is_floating() => {
            let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len().min(38));
            value.cast_to(&DataType::Decimal128(38, scale as i8))?
        }
        Some(text) if *to == DataType::Date32 && text.contains(':') => value.cast_to(&MICROSECONDS)?,
        Some(_) if !to.is_null() => return value.cast_to(to),
        _ => value.clone(),
    };
    let own = value.data_type();
    let is_same_kind = (own.is_numeric() && to.is_numeric()) || (is_time(&own) && is_time(to));
    let is_same = |cast: &ScalarValue| to.is_floating() || cast.cast_to(&own).is_ok_and(|back| back == value);
    Ok(is_same_kind.then(|| value.cast_to(to).ok().filter(is_same)).flatten().unwrap_or(value))
}

/// For values that must come to one type: text stays apart from all else, and a float makes the others floats.
fn unite(operands: &mut [&mut Expr], schema: &DFSchema) -> Result<()> {
    let types: Vec<DataType> =
        operands.iter().map(|operand| operand.get_type(schema)).collect::<Result<_>>()?;
    let has_text =
        operands.iter().zip(&types).any(|(operand, of)| of.is_string() && matches!(operand, Expr::Column(_)));
    if let Some(other) = types.iter().find(|of| has_text && !of.is_string() && !of.is_null()) {
        return plan_err!("it mixes text with {}; cast one to the other", show_type(other));
    }
    let duration = types.iter().find(|of| matches!(of, DataType::Duration(_)));
    let has_timestamp = types.iter().any(|of| matches!(of, DataType::Timestamp(..)));
    for (operand, of) in operands.iter_mut().zip(&types) {
        match of {
            DataType::Interval(_) => to_duration(operand, duration)?,
            DataType::Duration(TimeUnit::Second | TimeUnit::Millisecond) => {
                retype(operand, DataType::Duration(TimeUnit::Microsecond))
            }
            DataType::Date32 if has_timestamp => retype(operand, MICROSECONDS),
            _ => {}
        }
    }
    if types.iter().any(DataType::is_floating) && types.iter().any(|of| of.is_numeric() && *of != types[0]) {
        let numbers = operands.iter_mut().zip(&types).filter(|(_, of)| of.is_numeric());
        numbers.for_each(|(operand, _)| retype(operand, DataType::Float64));
    }
    Ok(())
}

fn length(literal: &ScalarValue) -> usize {
    literal
        .try_as_str()
        .map_or_else(|| literal.size() - size_of::<ScalarValue>(), |text| text.map_or(0, str::len))
}

pub fn cost(expr: &Expr) -> Result<Cost> {
    let mut cost = Cost { constants: 0, growth: 1, steps: 1 };
    let mut columns = 0;
    expr.apply(|part| {
        match part {
            Expr::Literal(value, _) => cost.constants += length(value).max(16),
            Expr::Column(_) => columns += 1,
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let (name, others) = match expr {
        Expr::Like(like) => ("like", std::slice::from_ref(&*like.pattern)),
        Expr::ScalarFunction(call) if call.func.name() == "concat_ws" => {
            cost.constants *= call.args.len();
            cost.growth = call.args.len();
            return Ok(cost);
        }
        Expr::ScalarFunction(call) => (call.func.name(), call.args.get(1..).unwrap_or_default()),
        // These keep nothing of their literals.
        Expr::InList(list) => {
            return Ok(Cost { constants: 0, steps: if columns > 1 { list.list.len() } else { 1 }, ..cost });
        }
        _ => return Ok(cost),
    };
    let grows = matches!(name, "lpad" | "rpad" | "repeat" | "replace" | "array_to_string" | "to_char");
    if !grows
        && !matches!(
            name,
            "like" | "btrim" | "ltrim" | "rtrim" | "to_date" | "to_timestamp_micros" | "to_unixtime"
        )
    {
        return Ok(cost);
    }
    let mut weight: usize = 1;
    for other in others {
        let Expr::Literal(value, _) = other else {
            return plan_err!("all that `{name}` takes after its first value must be constant");
        };
        if length(value) > LONGEST_PATTERN {
            return plan_err!("a constant of `{name}` may have {LONGEST_PATTERN} bytes");
        }
        let count = value.cast_to(&DataType::UInt64).ok().and_then(|count| u64::try_from(count).ok());
        let is_count = matches!(name, "lpad" | "rpad" | "repeat");
        weight = weight
            .saturating_add(length(value))
            .saturating_add(count.filter(|_| is_count).unwrap_or(0) as usize);
    }
    Ok(if grows { Cost { growth: weight, ..cost } } else { Cost { steps: weight, ..cost } })
}

/// For an operation that has been coerced.
pub fn cannot_fail(expr: &Expr) -> bool {
    let can_fail = |part: &Expr| {
        Ok(match part {
            Expr::BinaryExpr(binary) => !is_comparison(binary.op) && !binary.op.is_logic_operator(),
            Expr::Column(_) | Expr::Literal(..) | Expr::Between(_) | Expr::InList(_) | Expr::Like(_) => false,
            Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => false,
            _ => true,
        })
    };
    expr.exists(can_fail).is_ok_and(|can_fail| !can_fail)
}

/// Some text, with no line break, that a column holds wherever `expr` is true.
pub fn sought(expr: &Expr) -> Option<String> {
    let (column, literal, wildcards): (&Expr, &Expr, &[char]) = match expr {
        Expr::Like(like) if !like.negated && !like.case_insensitive && like.escape_char.is_none() => {
            (&like.expr, &like.pattern, &['%', '_', '\\'])
        }
        Expr::ScalarFunction(call)
            if matches!(call.func.name(), "contains" | "starts_with" | "ends_with") =>
        {
            (call.args.first()?, call.args.get(1)?, &[])
        }
        _ => return None,
    };
    let (Expr::Column(_), Expr::Literal(value, _)) = (column, literal) else { return None };
    let pieces = value.try_as_str()??.split(wildcards).flat_map(|piece| piece.split(['\n', '\r']));
    pieces.max_by_key(|piece| piece.len()).filter(|piece| !piece.is_empty()).map(String::from)
}

/// How a column compares with literals wherever `expr` is true.
pub fn bounds(expr: &Expr) -> Vec<(Operator, ScalarValue)> {
    let bound = |column: &Expr, op: Option<Operator>, literal: &Expr| match (column, literal) {
        (Expr::Column(_), Expr::Literal(value, _)) => match op? {
            Operator::Eq => Some(vec![(Operator::GtEq, value.clone()), (Operator::LtEq, value.clone())]),
            op @ (Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq) => {
                Some(vec![(op, value.clone())])
            }
            _ => None,
        },
        _ => None,
    };
    let bounds = match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            [bound(left, Some(*op), right), bound(right, op.swap(), left)]
        }
        Expr::Between(between) if !between.negated => [
            bound(&between.expr, Some(Operator::GtEq), &between.low),
            bound(&between.expr, Some(Operator::LtEq), &between.high),
        ],
        _ => return Vec::new(),
    };
    bounds.into_iter().flatten().flatten().collect()
}
