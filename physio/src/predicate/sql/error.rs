//! The error for SQL that a filter cannot express.

use sqlparser::ast::Expr;

use crate::{Error, abbreviate::abbreviate};

pub fn unsupported_expression_error(expr: &Expr) -> Error {
    Error::unsupported(format!(
        "--where cannot evaluate `{}`; it supports columns and literals with = != < <= > >=, \
         BETWEEN, IN, IS NULL, LIKE 'prefix%', AND, OR and NOT",
        abbreviate(&expr.to_string())
    ))
}
