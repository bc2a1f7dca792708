//! The types that a column can be cast to, and their names.

use std::str::FromStr;

use io_api::{ColumnType, Error, Field, Result, Schema};
use io_metadata::{fields::insert_entry, keys};

use crate::options::{TIME_UNITS, parse_choice};

/// The type of a cast. It parses from the name that `physio schema` prints, or from `uuid`.
///
/// ```
/// use physio::{ColumnType, options::CastType};
///
/// let money = ColumnType::Decimal { precision: 9, scale: 2 };
/// assert_eq!("decimal(9,2)".parse::<CastType>()?, CastType::Plain(money));
/// # Ok::<(), physio::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CastType {
    /// A column type without an extension type.
    Plain(ColumnType),
    /// 16 bytes with the extension type `arrow.uuid`.
    Uuid,
}

impl CastType {
    /// Returns the column `field` of `schema` with this type.
    pub(super) fn apply_to(&self, schema: &Schema, field: &Field) -> Result<Field> {
        let is_uuid = io_text::is_uuid(field);
        match self {
            Self::Uuid if is_uuid => Ok(field.clone()),
            Self::Plain(to_type) if to_type == field.column_type() && !is_uuid => Ok(field.clone()),
            Self::Plain(to_type) => io_metadata::retype_field(schema, field, to_type.clone()),
            Self::Uuid => {
                let field = io_metadata::retype_field(schema, field, ColumnType::FixedBinary(16))?;
                Ok(insert_entry(field, keys::EXTENSION_NAME, "arrow.uuid"))
            }
        }
    }
}

impl FromStr for CastType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("uuid") {
            return Ok(Self::Uuid);
        }
        let column_type = parse_column_type(text.trim()).ok_or_else(|| {
            Error::invalid_request(format!(
                "{text:?} is not a type; expected boolean, int8 to int64, uint8 to uint64, float16 \
                 to float64, decimal(9,2), utf8, binary, binary(16), uuid, date, time(UNIT), \
                 timestamp(UNIT), timestamp(UNIT, ZONE) or duration(UNIT), where UNIT is s, ms, us \
                 or ns"
            ))
        })?;
        column_type.check().map(|()| Self::Plain(column_type))
    }
}

fn parse_column_type(text: &str) -> Option<ColumnType> {
    let (name, arguments) = match text.split_once('(') {
        Some((name, rest)) => (name, rest.strip_suffix(')')?.split(',').map(str::trim).collect()),
        None => (text, Vec::new()),
    };
    let parse_unit = |unit| parse_choice(unit, TIME_UNITS).ok();
    Some(match (name.trim().to_ascii_lowercase().as_str(), &arguments[..]) {
        ("boolean" | "bool", []) => ColumnType::Boolean,
        ("int8", []) => ColumnType::Int8,
        ("int16", []) => ColumnType::Int16,
        ("int32", []) => ColumnType::Int32,
        ("int64", []) => ColumnType::Int64,
        ("uint8", []) => ColumnType::UInt8,
        ("uint16", []) => ColumnType::UInt16,
        ("uint32", []) => ColumnType::UInt32,
        ("uint64", []) => ColumnType::UInt64,
        ("float16", []) => ColumnType::Float16,
        ("float32", []) => ColumnType::Float32,
        ("float64" | "double", []) => ColumnType::Float64,
        ("decimal", [precision, scale]) => {
            ColumnType::Decimal { precision: precision.parse().ok()?, scale: scale.parse().ok()? }
        }
        ("utf8" | "string" | "text", []) => ColumnType::Utf8,
        ("binary", []) => ColumnType::Binary,
        ("binary", [size]) => ColumnType::FixedBinary(size.parse().ok()?),
        ("date", []) => ColumnType::Date,
        ("time", [unit]) => ColumnType::Time(parse_unit(unit)?),
        ("timestamp", [unit]) => ColumnType::Timestamp(parse_unit(unit)?, None),
        ("timestamp", [unit, zone]) => {
            ColumnType::Timestamp(parse_unit(unit)?, Some((*zone).into()))
        }
        ("duration", [unit]) => ColumnType::Duration(parse_unit(unit)?),
        _ => return None,
    })
}
