//! Parsing a SQL predicate and translating its operators.

use std::sync::Arc;

use sqlparser::{
    ast::{self, BinaryOperator, Expr, FunctionArguments, Ident, UnaryOperator},
    dialect::GenericDialect,
    parser::Parser,
    tokenizer::Token,
};

use super::{error::unsupported_expression_error, literal};
use crate::{
    ColumnRef, Comparison, Error, Field, Filter, MAX_FILTER_DEPTH, Operand, Result,
    abbreviate::abbreviate, col, predicate::ColumnResolver,
};

/// Recursion limit of the SQL parser. It exceeds `MAX_FILTER_DEPTH`, so that a deeply nested filter
/// fails with the more specific error for that limit.
const MAX_PARSER_DEPTH: usize = 4 * MAX_FILTER_DEPTH;

/// A parsed SQL predicate whose columns and literal types are not yet resolved.
#[derive(Clone, Debug)]
pub struct SqlCondition(Arc<Expr>);

impl SqlCondition {
    pub fn parse(sql: &str) -> Result<Self> {
        let parse = || {
            let parser = Parser::new(&GenericDialect).with_recursion_limit(MAX_PARSER_DEPTH);
            let mut parser = parser.try_with_sql(sql)?;
            let condition = parser.parse_expr()?;
            parser.expect_token(&Token::EOF).map(|_| Self(Arc::new(condition)))
        };
        parse().map_err(Error::invalid_request)
    }

    pub fn to_filter(&self, resolve: ColumnResolver) -> Result<Filter> {
        Translator { resolve }.translate(&self.0)
    }

    /// Translates those operands of the top-level `AND` whose columns `resolve` finds.
    pub fn extract_resolvable_terms(&self, resolve: ColumnResolver) -> Vec<Filter> {
        let terms = flatten_operands(&self.0, &BinaryOperator::And).into_iter();
        terms.filter_map(|term| Translator { resolve }.translate(term).ok()).collect()
    }
}

/// The operands of a chain of `operator`, from left to right.
fn flatten_operands<'a>(expr: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let mut pending = vec![expr];
    let mut operands = Vec::new();
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::BinaryOp { left, op, right } if op == operator => {
                pending.extend([&**right, left])
            }
            Expr::Nested(inner) => pending.push(inner),
            operand => operands.push(operand),
        }
    }
    operands
}

struct ResolvedColumn {
    reference: ColumnRef,
    field: Field,
}

struct Translator<'a> {
    resolve: ColumnResolver<'a>,
}

impl Translator<'_> {
    fn translate(&self, expr: &Expr) -> Result<Filter> {
        let negate_if = |negated: bool, filter: Filter| if negated { !filter } else { filter };
        Ok(match expr {
            Expr::Nested(inner) => self.translate(inner)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => !self.translate(expr)?,
            Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => {
                Filter::And(self.translate_operands(expr, op)?)
            }
            Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => {
                Filter::Or(self.translate_operands(expr, op)?)
            }
            Expr::BinaryOp { left, op, right } => self.translate_comparison(
                left,
                parse_comparison(op).ok_or_else(|| unsupported_expression_error(expr))?,
                right,
            )?,
            Expr::IsNull(column) => self.resolve_column(column)?.reference.is_null(),
            Expr::IsNotNull(column) => self.resolve_column(column)?.reference.is_not_null(),
            Expr::Between { expr, negated, low, high } => {
                let lower_bound = self.translate_comparison(expr, Comparison::Ge, low)?;
                negate_if(
                    *negated,
                    lower_bound.and(self.translate_comparison(expr, Comparison::Le, high)?),
                )
            }
            Expr::InList { expr, list, negated } => {
                let ResolvedColumn { reference: column, field } = self.resolve_column(expr)?;
                let values = list.iter().map(|value| literal::convert_literal(value, &field));
                negate_if(*negated, Filter::In(column, values.collect::<Result<_>>()?))
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                let escape = escape_char.clone().and_then(|escape| escape.into_string());
                negate_if(
                    *negated,
                    self.translate_like(
                        expr,
                        pattern,
                        escape.and_then(|text| text.chars().next()),
                    )?,
                )
            }
            Expr::Value(constant) if let ast::Value::Boolean(is_true) = constant.value => {
                negate_if(!is_true, Filter::And(Vec::new()))
            }
            _ => parse_column(expr).ok_or_else(|| unsupported_expression_error(expr))?.eq(true),
        })
    }

    /// Flattens `a OR b OR …` without recursion, as the parser nests one level per operand.
    fn translate_operands(&self, expr: &Expr, operator: &BinaryOperator) -> Result<Vec<Filter>> {
        flatten_operands(expr, operator)
            .into_iter()
            .map(|operand| self.translate(operand))
            .collect()
    }

    fn translate_comparison(
        &self,
        left: &Expr,
        comparison: Comparison,
        right: &Expr,
    ) -> Result<Filter> {
        if parse_column(left).is_none() && parse_column(right).is_some() {
            return self.translate_comparison(right, comparison.swapped(), left);
        }
        let ResolvedColumn { reference: column, field } = self.resolve_column(left)?;
        let operand = match parse_column(right) {
            Some(other) => {
                (self.resolve)(&other).map(|_| Operand::Column(other)).map_err(|error| {
                    let message =
                        format!("{} (string literals need 'single quotes')", error.message());
                    Error::new(error.kind(), message)
                        .with_column(error.column().unwrap_or_default())
                })?
            }
            None => Operand::Literal(literal::convert_literal(right, &field)?),
        };
        Ok(Filter::Compare(column, comparison, operand))
    }

    fn translate_like(
        &self,
        column: &Expr,
        pattern: &Expr,
        escape: Option<char>,
    ) -> Result<Filter> {
        let ResolvedColumn { reference: column, field } = self.resolve_column(column)?;
        let text = literal::extract_string(pattern)
            .ok_or_else(|| unsupported_expression_error(pattern))?;
        let mut prefix = String::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape
                    && let Some(escaped) = characters.next() =>
                {
                    prefix.push(escaped)
                }
                '%' if characters.clone().all(|character| character == '%') => {
                    return Ok(column.starts_with(literal::to_string_or_binary(&prefix, &field)));
                }
                _ if character == '%' || character == '_' || Some(character) == escape => {
                    return Err(Error::unsupported(format!(
                        "LIKE {pattern}: only a prefix can be matched, as in 'abc%'; \
                         to match _ or % itself, write 'a!_b%' ESCAPE '!'"
                    )));
                }
                _ => prefix.push(character),
            }
        }
        Ok(column.eq(literal::to_string_or_binary(&prefix, &field)))
    }

    fn resolve_column(&self, expr: &Expr) -> Result<ResolvedColumn> {
        let column = parse_column(expr).ok_or_else(|| {
            Error::unsupported(format!(
                "expected a column, found `{}`",
                abbreviate(&expr.to_string())
            ))
        })?;
        (self.resolve)(&column)
            .map(|resolved| ResolvedColumn { reference: column, field: resolved.field })
    }
}

fn parse_column(expr: &Expr) -> Option<ColumnRef> {
    let to_column = |name: &Ident| col(&name.value);
    match expr {
        Expr::Nested(inner) => parse_column(inner),
        Expr::Identifier(name) => Some(to_column(name)),
        Expr::CompoundIdentifier(names) => names.iter().map(to_column).reduce(ColumnRef::member),
        // The parser treats keywords such as `user` as function calls without parentheses.
        Expr::Function(call) if call.args == FunctionArguments::None => Some(col(call.to_string())),
        _ => None,
    }
}

fn parse_comparison(operator: &BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Eq => Comparison::Eq,
        BinaryOperator::NotEq => Comparison::Ne,
        BinaryOperator::Lt => Comparison::Lt,
        BinaryOperator::LtEq => Comparison::Le,
        BinaryOperator::Gt => Comparison::Gt,
        BinaryOperator::GtEq => Comparison::Ge,
        _ => return None,
    })
}
