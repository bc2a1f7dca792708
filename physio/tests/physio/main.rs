//! Integration tests of the `Physio` type and the `physio` binary.

#![allow(clippy::unwrap_used)]

mod cat;
mod concat;
mod convert;
mod datasets;
mod describe;
mod diff;
mod directory;
mod edits;
mod extension_types;
mod facade;
mod filter;
mod indexes;
mod layouts;
mod limits;
mod logical_types;
mod manual;
mod pipes;
mod registry;
mod stats;
mod support;
mod swap;
mod table_formats;
mod targets;
#[cfg(target_os = "linux")]
mod terminal;
mod text;
