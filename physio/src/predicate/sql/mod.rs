//! Translating a SQL condition to a filter.

mod error;
mod literal;
mod translate;

pub use translate::SqlCondition;
