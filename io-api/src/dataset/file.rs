//! The description of one file of a dataset.

use crate::{storage::Version, uri::location::Uri};

/// A file of a [`Dataset`](super::Dataset), and what is known about it before it is opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DatasetFile {
    /// The location of the file.
    pub uri: Uri,
    /// The size in bytes, if a listing reported it.
    pub size: Option<u64>,
    /// The number of rows. If it is known for every file, a read of row ranges opens only the files
    /// that hold its rows. Opening a file with another count fails with `Corrupt`.
    pub row_count: Option<u64>,
    /// The version that the file must have. Opening another version fails with `Conflict`.
    pub version: Option<Version>,
    /// The `key=value` directories above the file, outermost first.
    pub partition_values: Vec<PartitionValue>,
}

impl DatasetFile {
    /// Describes a file of which only the location is known.
    pub fn new(uri: impl Into<Uri>) -> Self {
        let uri = uri.into();
        Self { uri, size: None, row_count: None, version: None, partition_values: Vec::new() }
    }

    /// Sets [`row_count`](Self::row_count).
    #[must_use]
    pub fn with_row_count(self, row_count: u64) -> Self {
        Self { row_count: Some(row_count), ..self }
    }

    pub(super) fn find_partition_value(&self, key: &str) -> Option<&PartitionValue> {
        self.partition_values.iter().find(|value| value.key == key)
    }
}

/// The content of a `key=value` directory name, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionValue {
    /// The column name.
    pub key: String,
    /// The value as text, or `None` for null.
    pub text: Option<String>,
}
