//! Reading datasets.
//!
//! `reader` lists the files and `file_set` opens them. `merge` derives the dataset's schema. For a
//! read, `planner` chooses one task per file, `plan` translates the request to that file's schema,
//! and `scan` runs the tasks.

mod cache;
mod file_batches;
mod file_set;
pub(super) mod fill;
mod indexes;
mod merge;
mod plan;
mod planner;
mod predicate;
pub(super) mod reader;
pub(super) mod reshape;
mod scan;
mod select;
pub(super) mod source;
mod state;
pub(super) mod widen;
