//! Parses and prints scalar values, which CSV and JSON represent in the same way.

pub(crate) mod candidates;
pub(crate) mod number;
pub(crate) mod primitive;
pub(crate) mod print;
pub(crate) mod uuid;
