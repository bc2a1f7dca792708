//! Marks fields that hold raw JSON text, and checks that field names are unique JSON keys.

use std::collections::HashSet;

use io_api::{Bytes, ColumnType, Error, Field, Metadata, Result};

/// The metadata key of a text field whose values are JSON, so that `1` and `"1"` stay distinct.
const RAW_JSON_KEY: &str = "physio.raw_json";
const RAW_JSON_VERSION: &[u8] = b"1";

pub(crate) fn create_raw_json_field(name: &str) -> Field {
    let metadata = Metadata::from([(RAW_JSON_KEY.into(), Bytes::from_static(RAW_JSON_VERSION))]);
    Field::optional(name, ColumnType::Utf8).with_metadata(metadata)
}

pub(crate) fn is_raw_json(field: &Field) -> bool {
    *field.column_type() == ColumnType::Utf8
        && field.metadata().get(RAW_JSON_KEY).is_some_and(|version| version == RAW_JSON_VERSION)
}

/// Rejects fields, at any depth, that would be duplicate keys of one object.
pub(crate) fn check_unique_names(fields: &[Field]) -> Result<()> {
    let mut names = HashSet::new();
    for field in fields {
        let result = if names.insert(field.name()) {
            check_unique_names(field.column_type().children())
        } else {
            Err(Error::unsupported("a JSON object cannot have this name twice"))
        };
        result.map_err(|error| error.with_parent_column(field.name()))?;
    }
    Ok(())
}
