//! Names of the temporary files that a write creates beside its target. Listings omit them.

use std::fmt::Display;

const PREFIX: &str = ".physio-";
const SUFFIX: &str = ".tmp";

/// Formats the name of temporary file `id`. The leading dot also hides the file from Spark,
/// Hive, pyarrow and the shell.
pub(crate) fn format_temp_name(id: impl Display) -> String {
    format!("{PREFIX}{id}{SUFFIX}")
}

pub(crate) fn is_temp_name(name: &[u8]) -> bool {
    name.starts_with(PREFIX.as_bytes()) && name.ends_with(SUFFIX.as_bytes())
}
