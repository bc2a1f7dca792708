//! Decoding one column of one stripe.

pub(crate) mod builder;
pub(crate) mod decimals;
pub(crate) mod field_reader;
pub(crate) mod nested;
pub(crate) mod offsets;
mod preallocation;
pub(crate) mod primitive;
pub(crate) mod reader;
pub(crate) mod strings;
pub(crate) mod timestamps;
