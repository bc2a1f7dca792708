//! JSON Lines, and JSON files that hold an array of objects.

mod file;
pub(crate) mod format;
mod infer;
mod read;
mod shape;
mod write;
