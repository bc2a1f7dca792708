//! JSON syntax, for JSON files and for nested values in CSV.

pub(crate) mod fields;
pub(crate) mod framing;
pub(crate) mod keys;
pub(crate) mod lexer;
pub(crate) mod string;
