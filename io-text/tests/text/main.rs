//! Tests beyond the conformance suite: notations, inference, dialects, memory and error messages.

#![allow(clippy::unwrap_used)]

mod chunks;
mod compression;
mod dialects;
mod encodings;
mod excel;
mod headers;
mod inference;
mod json;
mod json_arrays;
mod maps;
mod memory;
mod quotes;
mod support;
mod target_names;
mod values;
mod writing;
