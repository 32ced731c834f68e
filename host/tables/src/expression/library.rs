//! Has DataFusion plan one operation, with only the functions that are listed here.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion_common::{DFSchema, DataFusionError, TableReference, plan_err};
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion_expr::planner::{ContextProvider, ExprPlanner, TypePlanner};
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::{AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, TableSource, WindowUDF};
use datafusion_optimizer::simplify_expressions::ExprSimplifier;
use datafusion_physical_expr::expressions::BinaryExpr;
use datafusion_physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion_sql::planner::{ParserOptions, PlannerContext, SqlToRel};
use datafusion_sql::sqlparser::ast;
use mrhost_base::error::{Error, Result, error, excerpt, fail, shortened, slips};
use mrhost_formats::columns::guarded;

use super::node::{Library, Node, Operation};
use super::own::Own;
use super::{compile, rules, syntax};
use crate::column::held_type;

type Planned<T> = datafusion_common::Result<T>;

/// None reads a clock, draws a random number, or takes more than linear time once [`rules`] has passed it.
const FUNCTIONS: &str = "\
    coalesce ifnull nullif greatest least \
    abs ceil floor round trunc signum sqrt cbrt exp ln log log2 log10 pow power pi isnan \
    sin cos tan asin acos atan atan2 degrees radians \
    length char_length octet_length lower upper trim btrim ltrim rtrim substr substring left right reverse \
    lpad rpad repeat replace concat concat_ws contains starts_with ends_with strpos split_part ascii chr \
    md5 sha256 encode decode \
    date_part date_trunc date_bin make_date to_char to_date to_timestamp_micros to_unixtime from_unixtime to_local_time \
    array_length array_has array_to_string";
pub const COALESCE: [&str; 2] = ["coalesce", "ifnull"];

struct Provider {
    functions: HashMap<String, Arc<ScalarUDF>>,
    planners: Vec<Arc<dyn ExprPlanner>>,
    options: ConfigOptions,
}

static PROVIDER: LazyLock<Provider> = LazyLock::new(|| {
    use datafusion_functions::{core, datetime, unicode};
    use datafusion_functions_nested::{array_has, length, planner, string};
    let nested = [length::array_length_udf(), array_has::array_has_udf(), string::array_to_string_udf()];
    let mut functions = HashMap::new();
    for function in datafusion_functions::all_default_functions().into_iter().chain(nested) {
        for name in function.aliases().iter().map(String::as_str).chain([function.name()]) {
            functions.insert(name.to_owned(), function.clone());
        }
    }
    functions.insert("ifnull".into(), core::coalesce());
    let planners: Vec<Arc<dyn ExprPlanner>> = vec![
        Arc::new(core::planner::CoreFunctionPlanner::default()),
        Arc::new(planner::NestedFunctionPlanner),
        Arc::new(planner::FieldAccessPlanner),
        Arc::new(datetime::planner::DatetimeFunctionPlanner),
        Arc::new(unicode::planner::UnicodeFunctionPlanner),
    ];
    let mut options = ConfigOptions::default();
    options.execution.time_zone = "UTC".parse().ok();
    Provider { functions, planners, options }
});

/// Fails for a function that is not listed, with the nearest that is.
pub fn check_function(name: &str) -> Result<()> {
    let mut all = FUNCTIONS.split(' ').chain(Own::NAMES);
    if all.clone().any(|known| known == name) {
        return Ok(());
    }
    let instead = match name {
        "year" | "month" | "day" | "hour" | "minute" | "second" | "epoch" => Some("date_part"),
        "strftime" | "date_format" => Some("to_char"),
        "strptime" | "to_timestamp" => Some("to_timestamp_micros"),
        "date_diff" | "datediff" => Some("later - earlier"),
        "if" | "iif" => Some("case when"),
        "row_number" | "rank" | "lag" | "lead" => Some("group_by(…).top or map_groups"),
        "mod" => Some("%"),
        "sign" => Some("signum"),
        "len" => Some("length"),
        "string_split" | "string_to_array" => Some("split"),
        _ => None,
    };
    let nearest = all.by_ref().min_by_key(|known| slips(&excerpt(name), known)).unwrap_or_default();
    let nearest = instead.unwrap_or(nearest);
    fail!(
        Call,
        "there is no function `{}`; did you mean `{nearest}`? docs/tables.md lists them all",
        excerpt(name)
    )
}

impl ContextProvider for Provider {
    fn get_table_source(&self, _: TableReference) -> Planned<Arc<dyn TableSource>> {
        plan_err!("an expression cannot read a table")
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.planners
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(Types))
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.functions.get(&name.to_lowercase()).cloned()
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, _: &str) -> Option<Arc<AggregateUDF>> {
        None
    }

    fn get_window_meta(&self, _: &str) -> Option<Arc<WindowUDF>> {
        None
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &self.options
    }

    fn udf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udwf_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Timestamps have microseconds, as in the contract. With nanoseconds they would end in 2262.
#[derive(Debug)]
struct Types;

impl TypePlanner for Types {
    fn plan_type(&self, of: &ast::DataType) -> Planned<Option<DataType>> {
        use ast::TimezoneInfo::{Tz, WithTimeZone};
        Ok(match of {
            ast::DataType::Timestamp(None, zone) => Some(DataType::Timestamp(
                TimeUnit::Microsecond,
                matches!(zone, Tz | WithTimeZone).then(|| "UTC".into()),
            )),
            // A null of such a type could be of any size.
            ast::DataType::Array(ast::ArrayElemTypeDef::SquareBracket(_, Some(_))) => {
                return plan_err!("a list has no fixed length");
            }
            _ => None,
        })
    }
}

pub fn complaint(cause: &DataFusionError) -> String {
    let message = cause.find_root().message();
    let first =
        message.split(['\n']).next().unwrap_or_default().split(" You might need").next().unwrap_or_default();
    shortened(first.replace("Utf8View", "text").replace("Utf8", "text").as_bytes(), 400)
}

/// Runs the planner, whose every failure is a mistake in the expression.
fn planned<T>(work: impl FnOnce() -> Planned<T>) -> Result<T> {
    let outcome = guarded(work).ok_or_else(|| error!(Call, "it cannot be computed"))?;
    outcome.map_err(|cause| -> Error { error!(Call, "{}", complaint(&cause)) })
}

fn logical(sql: ast::Expr, schema: &DFSchema) -> Planned<Expr> {
    let options =
        ParserOptions::new().with_parse_float_as_decimal(true).with_map_string_types_to_utf8view(true);
    SqlToRel::new_with_options(&*PROVIDER, options).sql_to_expr(sql, schema, &mut PlannerContext::new())
}

/// The type that SQL calls `text`.
pub fn parse_type(text: &str) -> Result<DataType> {
    let data_type = syntax::parse(text, |parser| parser.parse_data_type())?;
    let null = ast::Expr::value(ast::Value::Null).into();
    let sql = ast::Expr::Cast { kind: ast::CastKind::Cast, expr: null, data_type, format: None };
    match planned(|| logical(sql, &DFSchema::empty()))? {
        Expr::Cast(cast) => Ok(held_type(cast.field.data_type())),
        _ => fail!(Call, "`{}` is no type", excerpt(text)),
    }
}

/// Plans `sql`, which names the nodes `named`. Returns also those that it takes as operands, and its held type.
pub fn plan(
    sql: ast::Expr,
    named: &BTreeSet<usize>,
    nodes: &[Node],
) -> Result<(Library, Vec<usize>, DataType)> {
    let schema_of = |some: &[usize]| {
        Schema::new(
            some.iter()
                .map(|&node| Field::new(compile::name(node), nodes[node].of.clone(), true))
                .collect::<Vec<_>>(),
        )
    };
    let all: Vec<usize> = named.iter().copied().collect();
    let mut constants = HashMap::new();
    let mut operands = Vec::new();
    for &node in &all {
        match &nodes[node].operation {
            Operation::Constant(value) => _ = constants.insert(compile::name(node), value),
            _ => operands.push(node),
        }
    }
    let schema = Arc::new(schema_of(&operands));
    planned(|| {
        let expr = logical(sql, &DFSchema::try_from(schema_of(&all))?)?.transform_up(|expr| match &expr {
            Expr::Column(column) if let Some(&value) = constants.get(&column.name) => {
                Ok(Transformed::yes(Expr::Literal(value.clone(), None)))
            }
            _ => Ok(Transformed::no(expr)),
        });
        let columns = DFSchema::try_from(schema.clone())?;
        let expr = rules::apply(expr?.data, &columns)?;
        let cost = rules::cost(&expr)?;
        let expr = coerced(expr, &columns)?;
        let physical = create_physical_expr(
            &expr,
            &columns,
            &ExecutionProps::new(),
            &PhysicalPlanningContext::default(),
        )?;
        let physical = physical.transform_up(checking_overflow).data()?;
        let of = held_type(&physical.data_type(&schema)?);
        let library = Library {
            physical,
            schema,
            cost,
            cannot_fail: rules::cannot_fail(&expr),
            bounds: rules::bounds(&expr),
            sought: rules::sought(&expr),
        };
        Ok((library, operands, of))
    })
}

fn coerced(expr: Expr, schema: &DFSchema) -> Planned<Expr> {
    let context = SimplifyContext::default();
    let expr = ExprSimplifier::new(context.clone()).coerce(expr, schema)?;
    let lowered = expr.transform_up(|expr| match &expr {
        // It exists only to be rewritten as a `case`.
        Expr::ScalarFunction(call) if call.name() == "coalesce" => {
            match call.func.simplify(call.args.clone(), &context)? {
                ExprSimplifyResult::Simplified(case) => Ok(Transformed::yes(case)),
                ExprSimplifyResult::Original(_) => Ok(Transformed::no(expr)),
            }
        }
        Expr::Cast(cast) if let Expr::Literal(value, _) = &*cast.expr => {
            Ok(Transformed::yes(Expr::Literal(value.cast_to(cast.field.data_type())?, None)))
        }
        _ => Ok(Transformed::no(expr)),
    });
    lowered.data()
}

fn checking_overflow(physical: Arc<dyn PhysicalExpr>) -> Planned<Transformed<Arc<dyn PhysicalExpr>>> {
    Ok(match physical.downcast_ref::<BinaryExpr>() {
        Some(binary) => Transformed::yes(Arc::new(binary.clone().with_fail_on_overflow(true))),
        None => Transformed::no(physical),
    })
}
