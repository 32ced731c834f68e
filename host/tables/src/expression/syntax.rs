//! Parses SQL text within bounds, and finds its parts.

use std::any::TypeId;
use std::cell::Cell;

use datafusion_sql::sqlparser::ast::{
    self, AccessExpr, BinaryOperator, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr,
    FunctionArguments, Ident, OrderByExpr, OrderBySort, Subscript, Value,
};
use datafusion_sql::sqlparser::dialect::{Dialect, GenericDialect};
use datafusion_sql::sqlparser::keywords::Keyword;
use datafusion_sql::sqlparser::parser::{Parser, ParserError};
use datafusion_sql::sqlparser::tokenizer::{Token, Tokenizer};
use mrhost_base::error::{Error, Result, error, excerpt, fail};

use super::walk::{Moment, walk};
use super::{Part, within};
use crate::aggregate::Kind;

const MOST_BYTES: usize = 256 << 10;
/// Of those other than literals and commas, so that a long `in (…)` is allowed.
const MOST_TOKENS: usize = 2000;
const MOST_DEPTH: usize = 128;

/// The parser goes back and tries again at some words, which nested forms could make it do without end.
#[derive(Debug)]
struct Bounded {
    tries_left: Cell<usize>,
}

impl Dialect for Bounded {
    fn dialect(&self) -> TypeId {
        GenericDialect.dialect()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let left = self.tries_left.get().checked_sub(1);
        self.tries_left.set(left.unwrap_or(0));
        left.is_none().then_some(Err(ParserError::RecursionLimitExceeded))
    }
}

pub fn parse<T>(text: &str, read: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> Result<T> {
    if text.len() > MOST_BYTES {
        fail!(Limit, "an expression may have 256K; join a table in the place of a long list");
    }
    let dialect = Bounded { tries_left: Cell::new(0) };
    let mut tokens = Tokenizer::new(&dialect, text)
        .tokenize()
        .map_err(|cause| error!(Call, "{}", excerpt(cause.to_string())))?;
    // To the parser this would be a function, and it is a common name for a column.
    for token in &mut tokens {
        if let Token::Word(word) = token
            && word.keyword == Keyword::USER
        {
            word.keyword = Keyword::NoKeyword;
        }
    }
    let is_data = |token: &&Token| {
        matches!(
            token,
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Comma | Token::Whitespace(_)
        )
    };
    if tokens.len() - tokens.iter().filter(is_data).count() > MOST_TOKENS {
        fail!(Limit, "an expression may have {MOST_TOKENS} names and operators; make steps of it");
    }
    // The parser of queries is far larger than that of expressions, and has no part in these.
    let begins_query = |token: &Token| {
        let is_it = |word: &str| {
            ["select", "with", "values"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
        };
        matches!(token, Token::Word(word) if word.quote_style.is_none() && is_it(&word.value))
    };
    let words: Vec<&Token> = tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))).collect();
    if words.windows(2).any(|pair| *pair[0] == Token::LParen && begins_query(pair[1])) {
        fail!(
            Call,
            "an expression cannot hold a query; use `join`, or put a column of that name in double quotes"
        );
    }
    dialect.tries_left.set(4 * words.len() + 100);
    let mut parser = Parser::new(&dialect).with_tokens(tokens);
    let parsed = read(&mut parser).and_then(|parsed| parser.expect_token(&Token::EOF).map(|_| parsed));
    parsed.map_err(|cause| match cause {
        ParserError::ParserError(why) | ParserError::TokenizerError(why) => error!(Call, "{}", excerpt(why)),
        ParserError::RecursionLimitExceeded => too_deep(),
    })
}

fn too_deep() -> Error {
    error!(Limit, "it nests too deeply; make steps of it")
}

/// Refuses every form that is not known to be harmless.
fn check_form(expr: &mut Expr) -> Result<()> {
    match expr {
        // A member's name is no column.
        Expr::CompoundFieldAccess { access_chain, .. } => {
            for access in access_chain {
                if let AccessExpr::Dot(Expr::Identifier(name)) = access {
                    *access = member(name);
                }
            }
        }
        Expr::CompoundIdentifier(names) => {
            let access_chain = names[1..].iter().map(member).collect();
            *expr =
                Expr::CompoundFieldAccess { root: Expr::Identifier(names[0].clone()).into(), access_chain };
        }
        // As text, so that it is not taken for a decimal.
        Expr::Value(ast::ValueWithSpan { value: Value::Number(digits, _), .. })
            if digits.contains(['e', 'E']) =>
        {
            let text = Expr::value(Value::SingleQuotedString(digits.clone())).into();
            let data_type = ast::DataType::DoublePrecision;
            *expr = Expr::Cast { kind: ast::CastKind::Cast, expr: text, data_type, format: None };
        }
        Expr::Value(ast::ValueWithSpan { value: Value::Number(digits, _), .. }) if digits.len() > 39 => {
            return Err(error!(Call, "a number may have 38 digits; write a float as 1.5e40"));
        }
        Expr::Interval(interval) if matches!(*interval.value, Expr::Value(_)) => {}
        Expr::Identifier(_) | Expr::Value(_) | Expr::TypedString(_) | Expr::Nested(_) | Expr::Array(_) => {}
        Expr::UnaryOp { .. } | Expr::BinaryOp { .. } | Expr::Between { .. } | Expr::InList { .. } => {}
        Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..) => {}
        Expr::IsTrue(_) | Expr::IsNotTrue(_) | Expr::IsFalse(_) | Expr::IsNotFalse(_) => {}
        Expr::Like { .. }
        | Expr::ILike { .. }
        | Expr::Cast { .. }
        | Expr::Case { .. }
        | Expr::Function(_) => {}
        Expr::Extract { .. } | Expr::AtTimeZone { .. } | Expr::Ceil { .. } | Expr::Floor { .. } => {}
        Expr::Position { .. } | Expr::Substring { .. } | Expr::Trim { .. } => {}
        _ => {
            return Err(error!(
                Call,
                "it has a form of SQL that expressions lack; docs/tables.md lists those that they have"
            ));
        }
    }
    Ok(())
}

fn member(name: &Ident) -> AccessExpr {
    AccessExpr::Subscript(Subscript::Index {
        index: Expr::value(Value::SingleQuotedString(name.value.clone())),
    })
}

fn checked(mut expr: Expr) -> Result<Expr> {
    let mut depth = 0;
    walk(&mut expr, &mut |part, moment| match moment {
        Moment::Before if depth == MOST_DEPTH => Err(too_deep()),
        Moment::Before => {
            depth += 1;
            check_form(part)
        }
        Moment::After => {
            depth -= 1;
            Ok(())
        }
    })?;
    Ok(expr)
}

fn whole(text: &str) -> Result<Expr> {
    checked(parse(text, |parser| parser.parse_expr())?)
}

fn term(text: &str) -> Result<OrderByExpr> {
    parse(text, |parser| parser.parse_order_by_expr())
}

pub fn part_of(text: &str, part: Part) -> Result<Expr> {
    Ok(match part {
        Part::Whole => whole(text)?,
        Part::Conjunct(number) => conjuncts(whole(text)?).swap_remove(number),
        Part::Term => checked(term(text)?.expr)?,
        Part::Argument { call, argument } => {
            take_calls(&mut whole(text)?)?.swap_remove(call).arguments.swap_remove(argument)
        }
        Part::Results => {
            let mut expr = whole(text)?;
            take_calls(&mut expr)?;
            expr
        }
    })
}

fn conjuncts(expr: Expr) -> Vec<Expr> {
    match expr {
        Expr::Nested(inner) => conjuncts(*inner),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            conjuncts(*left).into_iter().chain(conjuncts(*right)).collect()
        }
        other => vec![other],
    }
}

pub fn conjunct_count(text: &str) -> Result<usize> {
    Ok(conjuncts(whole(text).map_err(|error| within(error, text))?).len())
}

/// Whether a sort's term is descending, and whether it has its nulls first.
pub fn direction(text: &str) -> Result<(bool, bool)> {
    let options = term(text).map_err(|error| within(error, text))?.options;
    Ok((options.sort == Some(OrderBySort::Desc), options.nulls_first == Some(true)))
}

/// The items of `a, b + 1 as c`: the name of each, and its expression unless it is just a column.
pub fn select_list(text: &str) -> Result<Vec<(String, Option<String>)>> {
    let tokens = Tokenizer::new(&GenericDialect, text).with_unescape(false).tokenize();
    let tokens = tokens.map_err(|cause| within(error!(Call, "{cause}"), text))?;
    let mut depth = 0;
    let parts_items = |token: &Token| {
        depth += i32::from(matches!(token, Token::LParen | Token::LBracket));
        depth -= i32::from(matches!(token, Token::RParen | Token::RBracket));
        depth == 0 && *token == Token::Comma
    };
    let item = |tokens: &[Token]| {
        let spelled =
            |tokens: &[Token]| tokens.iter().map(Token::to_string).collect::<String>().trim().to_owned();
        let words: Vec<_> =
            tokens.iter().enumerate().filter(|(_, token)| !matches!(token, Token::Whitespace(_))).collect();
        match words[..] {
            [(_, Token::Word(name))] => (name.value.clone(), None),
            [.., (place, Token::Word(word)), (_, Token::Word(name))] if word.keyword == Keyword::AS => {
                (name.value.clone(), Some(spelled(&tokens[..place])))
            }
            _ => (spelled(tokens), Some(spelled(tokens))),
        }
    };
    Ok(tokens.split(parts_items).map(item).collect())
}

/// An aggregate in some text.
pub struct Call {
    pub name: String,
    pub kind: Kind,
    arguments: Vec<Expr>,
}

impl Call {
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }
}

/// What stands for the result of an aggregate.
pub fn result_name(call: usize) -> String {
    format!("(aggregate {})", call + 1)
}

pub fn aggregate_calls(text: &str) -> Result<Vec<Call>> {
    whole(text).and_then(|mut expr| take_calls(&mut expr)).map_err(|error| within(error, text))
}

fn take_calls(expr: &mut Expr) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    walk(expr, &mut |part, moment| {
        if let (Expr::Function(function), Moment::Before) = (&mut *part, moment)
            && let Some(kind) = Kind::named(&name_of(function))
        {
            calls.push(call(function, kind)?);
            *part = Expr::Identifier(Ident::new(result_name(calls.len() - 1)));
        }
        Ok(())
    })?;
    Ok(calls)
}

pub fn name_of(function: &ast::Function) -> String {
    function.name.to_string().to_lowercase()
}

/// The arguments of a function that has nothing else, apart from `distinct` and `filter`. A star is none.
pub fn arguments_of(function: &ast::Function) -> Result<Vec<Expr>> {
    let name = excerpt(name_of(function));
    let is_plain =
        function.over.is_none() && function.within_group.is_empty() && function.null_treatment.is_none();
    let list = match &function.args {
        FunctionArguments::List(list)
            if is_plain && list.clauses.is_empty() && function.parameters == FunctionArguments::None =>
        {
            list
        }
        _ => fail!(
            Call,
            "`{name}` takes only plain arguments; for an order or a window use `sort`, `top` or `map_groups`"
        ),
    };
    let argument = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(Ok(expr.clone())),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" => None,
        _ => Some(Err(error!(Call, "`{name}` takes only plain arguments"))),
    };
    list.args.iter().filter_map(argument).collect()
}

pub fn is_distinct(function: &ast::Function) -> bool {
    matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment == Some(DuplicateTreatment::Distinct))
}

fn call(function: &ast::Function, mut kind: Kind) -> Result<Call> {
    let name = name_of(function);
    let mut arguments = arguments_of(function)?;
    if is_distinct(function) {
        if kind != Kind::Count {
            fail!(Call, "only `count` takes `distinct`; use the step `distinct` first");
        }
        kind = Kind::CountDistinct;
    }
    if let Kind::Quantile { fraction, .. } = &mut kind
        && name != "median"
    {
        let given = arguments.pop().and_then(|last| last.to_string().parse().ok());
        *fraction = given
            .filter(|given| (0.0..=1.0).contains(given))
            .ok_or_else(|| error!(Call, "`{name}` takes a value and a number from 0 to 1"))?;
    }
    if let Some(condition) = &function.filter {
        if kind.depends_on_order() {
            fail!(Call, "`{name}` takes no `filter`; use the step `filter` first");
        } else if arguments.is_empty() {
            arguments.push(Expr::value(Value::Boolean(true)));
        }
        for argument in &mut arguments {
            let conditions =
                vec![ast::CaseWhen { condition: Expr::clone(condition), result: argument.clone() }];
            let token = ast::helpers::attached_token::AttachedToken::empty;
            *argument = Expr::Case {
                case_token: token(),
                end_token: token(),
                operand: None,
                conditions,
                else_result: None,
            };
        }
    }
    Ok(Call { name, kind, arguments })
}
