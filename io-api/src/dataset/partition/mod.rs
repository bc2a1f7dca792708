//! Hive-style partitions: columns whose values are `key=value` directory names.

pub(super) mod columns;
pub(super) mod folding;
pub(super) mod path;
pub(super) mod text;
