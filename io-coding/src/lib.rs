//! Slice kernels that physio's Parquet and ORC adapters share.

pub mod bounds;
pub mod calendar;
pub mod codec;
pub mod compact;
mod config;
pub mod dictionary;
pub mod expand;
pub mod gather;
pub mod prefetch;
pub mod sampling;
pub mod spark;
pub mod string_copy;
mod strings;
pub mod text;
pub mod time_zone;
pub mod varint;
pub mod views;

pub use strings::{IndexedStrings, StringBuffer, Strings};
