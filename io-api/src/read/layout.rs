//! A format-neutral description of how a file is stored.

use std::cmp::Ordering;

use crate::{
    error::{Error, Result},
    value::Value,
};

/// Statistics of a range of rows of one column. `None` means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// A lower bound of the values other than null and NaN. The bound need not occur in the data.
    pub min: Option<Value>,
    /// An upper bound of the values other than null and NaN. The bound need not occur in the data.
    pub max: Option<Value>,
    /// The number of nulls.
    pub null_count: Option<u64>,
    /// The number of NaNs.
    pub nan_count: Option<u64>,
}

impl Statistics {
    /// Combines the statistics of disjoint ranges of one column, each given with its row count.
    pub fn merge(parts: impl IntoIterator<Item = (u64, Self)>) -> Self {
        let add = |left: Option<u64>, right: Option<u64>| left?.checked_add(right?);
        let mut merged = Self { null_count: Some(0), nan_count: Some(0), ..Self::default() };
        let mut has_values = false;
        for (row_count, part) in parts.into_iter().filter(|(row_count, _)| *row_count > 0) {
            merged.null_count = add(merged.null_count, part.null_count);
            if part.null_count == Some(row_count) {
                continue;
            }
            merged.nan_count = add(merged.nan_count, part.nan_count);
            if has_values {
                merged.min = select_bound(merged.min, part.min, Ordering::Less);
                merged.max = select_bound(merged.max, part.max, Ordering::Greater);
            } else {
                merged.min = part.min;
                merged.max = part.max;
            }
            has_values = true;
        }
        merged
    }

    /// Checks the `row_group` argument of [`Source::statistics`](crate::Source::statistics).
    ///
    /// # Errors
    ///
    /// `InvalidRequest` unless `row_group` is `None` or less than `row_group_count`.
    pub fn check_row_group(row_group: Option<usize>, row_group_count: usize) -> Result<()> {
        match row_group {
            Some(index) if index >= row_group_count => Err(Error::invalid_request(format!(
                "row group {index} does not exist: the source has {row_group_count} row groups"
            ))),
            _ => Ok(()),
        }
    }
}

/// Returns the smaller bound if `direction` is `Less`, the larger if it is `Greater`, or `None` if
/// either is unknown.
fn select_bound(left: Option<Value>, right: Option<Value>, direction: Ordering) -> Option<Value> {
    let (left, right) = left.zip(right)?;
    Some(if right.compare(&left)? == direction { right } else { left })
}

/// The physical layout of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileLayout {
    /// File-level properties by name, such as the writer and the format version.
    pub properties: Vec<(String, String)>,
    /// The row groups or stripes.
    pub groups: Vec<GroupLayout>,
}

/// The physical layout of one row group or stripe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GroupLayout {
    /// The number of rows.
    pub rows: u64,
    /// The column chunks, including those of nested columns.
    pub chunks: Vec<ChunkLayout>,
}

/// The physical layout of one column in one row group or stripe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkLayout {
    /// The names of the schema's fields from the top-level column down, joined with dots.
    pub column: String,
    /// The encodings, as the format names them.
    pub encodings: Vec<String>,
    /// The compression codec, as the format names it.
    pub codec: String,
    /// The size in the file, in bytes.
    pub stored_bytes: u64,
    /// The uncompressed size in bytes, if the file records it.
    pub uncompressed_bytes: Option<u64>,
    /// The statistics of the chunk, as [`Source::statistics`](crate::Source::statistics) defines
    /// them.
    pub statistics: Statistics,
    /// The indexes and bloom filters, as the format names them.
    pub indexes: Vec<String>,
}
