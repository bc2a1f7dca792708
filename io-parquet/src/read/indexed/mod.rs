//! Point reads: random access to a few rows. On its first read, a page is converted to an in-memory
//! random-access form (an indexed page, unrelated to Parquet's page index) and cached, so that
//! later reads find any of its rows in constant time, whatever its encoding.

pub(crate) mod config;
mod integers;
mod levels;
pub(crate) mod page;
mod reservation;
mod span;
pub(crate) mod values;
