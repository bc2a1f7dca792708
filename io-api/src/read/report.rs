//! Reader capabilities and read metrics.

/// The pushdowns that an adapter supports. Each pushdown must reduce the data read, and must not
/// change the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReadCapabilities {
    /// Columns and struct members that are not requested are not read.
    pub projection: bool,
    /// Selected row ranges and row indices are read without scanning the preceding rows.
    pub row_selection: bool,
    /// Statistics prune parts of a file.
    pub filter: bool,
    /// Bloom filters prune parts of a file.
    pub bloom_filters: bool,
    /// Reading stops at the limit.
    pub limit: bool,
    /// Counting rows reads no data.
    pub row_count: bool,
}

impl ReadCapabilities {
    /// All capabilities.
    pub const ALL: Self = Self {
        projection: true,
        row_selection: true,
        filter: true,
        bloom_filters: true,
        limit: true,
        row_count: true,
    };
}

/// The parts of a request that were pushed down to skip work, rather than only applied to decoded
/// rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Pushdown {
    /// The projection.
    pub projection: bool,
    /// The selection of row ranges or row indices.
    pub row_selection: bool,
    /// The filter, in whole or in part.
    pub filter: bool,
    /// The limit.
    pub limit: bool,
}

/// The metrics of one read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ReadReport {
    /// The parts of the request that were pushed down.
    pub pushed_down: Pushdown,
    /// Bytes fetched from storage, excluding cache hits.
    pub bytes_read: u64,
    /// The number of byte ranges requested from storage.
    pub requests: u64,
    /// Rows of which any column was decoded into a vector.
    pub rows_decoded: u64,
    /// The peak of the read's reserved memory in bytes, or 0 if the adapter does not track it.
    pub peak_memory_bytes: u64,
}
