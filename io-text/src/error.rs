//! Error message formatting that CSV and JSON share.

use crate::config::MAX_EXCERPT_BYTES;

/// Quotes a prefix of `text` for an error message.
pub(crate) fn format_excerpt(text: &[u8]) -> String {
    let prefix = String::from_utf8_lossy(&text[..text.len().min(MAX_EXCERPT_BYTES)]);
    format!("{prefix:?}{}", if text.len() > MAX_EXCERPT_BYTES { "…" } else { "" })
}
