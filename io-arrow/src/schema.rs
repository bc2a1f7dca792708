//! Conversion of types, fields and schemas.

use std::{collections::HashMap, sync::Arc};

use arrow_schema::{self as arrow, DataType};
use io_api::{ColumnType, Error, Field, Metadata, Result, Schema, TimeUnit, escape};

/// Converts `schema` to an Arrow schema. Metadata that is not text is [escaped](escape).
///
/// # Errors
///
/// `Unsupported` for an unsupported type, `InvalidRequest` for invalid type parameters, and
/// `LimitExceeded` for excessive nesting.
pub fn schema_to_arrow(schema: &Schema) -> Result<arrow::Schema> {
    let fields = schema.fields().iter().map(field_to_arrow).collect::<Result<Vec<_>>>()?;
    Ok(arrow::Schema::new_with_metadata(fields, metadata_to_arrow(schema.metadata())))
}

/// Converts an Arrow schema; see [`type_from_arrow`].
pub fn schema_from_arrow(schema: &arrow::Schema) -> Schema {
    Schema::new(schema.fields().iter().map(|field| field_from_arrow(field)))
        .with_metadata(metadata_from_arrow(schema.metadata()))
}

/// Converts `field` to an Arrow field.
///
/// # Errors
///
/// `Unsupported` for an unsupported type, `InvalidRequest` for invalid type parameters, and
/// `LimitExceeded` for excessive nesting.
pub fn field_to_arrow(field: &Field) -> Result<arrow::Field> {
    let data_type = type_to_arrow(field.column_type())
        .map_err(|error| error.with_parent_column(field.name()))?;
    Ok(arrow::Field::new(field.name(), data_type, field.is_nullable())
        .with_metadata(metadata_to_arrow(field.metadata())))
}

/// Converts an Arrow field; see [`type_from_arrow`].
pub fn field_from_arrow(field: &arrow::Field) -> Field {
    Field::new(field.name().as_str(), type_from_arrow(field.data_type()), field.is_nullable())
        .with_metadata(metadata_from_arrow(field.metadata()))
}

macro_rules! define_type_conversions {
    ($($variant:ident),*) => {
        /// Returns the Arrow type that has the same memory layout as `column_type`.
        ///
        /// # Errors
        ///
        /// `Unsupported` for an unsupported type, `InvalidRequest` for invalid type parameters, and
        /// `LimitExceeded` for excessive nesting.
        pub fn type_to_arrow(column_type: &ColumnType) -> Result<DataType> {
            match column_type {
                $(ColumnType::$variant => Ok(DataType::$variant),)*
                other => other.check().and_then(|()| parameterized_type_to_arrow(other)),
            }
        }

        /// Returns the logical type of an Arrow type. Unions, intervals and decimals with a scale
        /// outside their precision are [`ColumnType::Unsupported`].
        pub fn type_from_arrow(data_type: &DataType) -> ColumnType {
            match data_type {
                $(DataType::$variant => ColumnType::$variant,)*
                other => parameterized_type_from_arrow(other)
                    .unwrap_or_else(|| ColumnType::Unsupported(other.to_string().into())),
            }
        }
    };
}

define_type_conversions!(
    Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32,
    Float64, Utf8, Binary
);

fn parameterized_type_to_arrow(column_type: &ColumnType) -> Result<DataType> {
    let convert_child = |field: &Field| field_to_arrow(field).map(Arc::new);
    Ok(match column_type {
        ColumnType::Decimal { precision: precision @ ..=38, scale } => {
            DataType::Decimal128(*precision, *scale as i8)
        }
        ColumnType::Decimal { precision, scale } => DataType::Decimal256(*precision, *scale as i8),
        ColumnType::FixedBinary(size) => DataType::FixedSizeBinary(*size as i32),
        ColumnType::Date => DataType::Date32,
        ColumnType::Time(unit @ (TimeUnit::Second | TimeUnit::Millisecond)) => {
            DataType::Time32(unit_to_arrow(unit))
        }
        ColumnType::Time(unit) => DataType::Time64(unit_to_arrow(unit)),
        ColumnType::Timestamp(unit, zone) => DataType::Timestamp(unit_to_arrow(unit), zone.clone()),
        ColumnType::Duration(unit) => DataType::Duration(unit_to_arrow(unit)),
        ColumnType::List(item) => DataType::List(convert_child(item)?),
        ColumnType::FixedList(item, size) => {
            DataType::FixedSizeList(convert_child(item)?, *size as i32)
        }
        ColumnType::Struct(members) => {
            DataType::Struct(members.iter().map(convert_child).collect::<Result<_>>()?)
        }
        ColumnType::Map { entries, keys_sorted } => {
            DataType::Map(convert_child(entries)?, *keys_sorted)
        }
        other => return Err(Error::unsupported(format!("Arrow has no type for {other}"))),
    })
}

fn parameterized_type_from_arrow(data_type: &DataType) -> Option<ColumnType> {
    Some(match data_type {
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale) => {
            let decimal =
                ColumnType::Decimal { precision: *precision, scale: u8::try_from(*scale).ok()? };
            decimal.check().is_ok().then_some(decimal)?
        }
        DataType::LargeUtf8 | DataType::Utf8View => ColumnType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => ColumnType::Binary,
        DataType::FixedSizeBinary(size) => ColumnType::FixedBinary(usize::try_from(*size).ok()?),
        DataType::Date32 | DataType::Date64 => ColumnType::Date,
        DataType::Time32(unit) | DataType::Time64(unit) => ColumnType::Time(unit_from_arrow(unit)),
        DataType::Timestamp(unit, zone) => ColumnType::Timestamp(
            unit_from_arrow(unit),
            zone.clone().filter(|zone| !zone.is_empty()),
        ),
        DataType::Duration(unit) => ColumnType::Duration(unit_from_arrow(unit)),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => ColumnType::list(field_from_arrow(item)),
        DataType::FixedSizeList(item, size) => {
            ColumnType::fixed_list(field_from_arrow(item), usize::try_from(*size).ok()?)
        }
        DataType::Struct(members) => {
            ColumnType::struct_of(members.iter().map(|member| field_from_arrow(member)))
        }
        DataType::Map(entries, keys_sorted) => ColumnType::Map {
            entries: Arc::new(field_from_arrow(entries)),
            keys_sorted: *keys_sorted,
        },
        DataType::Dictionary(_, values) => type_from_arrow(values),
        DataType::RunEndEncoded(_, values) => type_from_arrow(values.data_type()),
        _ => return None,
    })
}

fn unit_to_arrow(unit: &TimeUnit) -> arrow::TimeUnit {
    match unit {
        TimeUnit::Second => arrow::TimeUnit::Second,
        TimeUnit::Millisecond => arrow::TimeUnit::Millisecond,
        TimeUnit::Microsecond => arrow::TimeUnit::Microsecond,
        TimeUnit::Nanosecond => arrow::TimeUnit::Nanosecond,
    }
}

fn unit_from_arrow(unit: &arrow::TimeUnit) -> TimeUnit {
    match unit {
        arrow::TimeUnit::Second => TimeUnit::Second,
        arrow::TimeUnit::Millisecond => TimeUnit::Millisecond,
        arrow::TimeUnit::Microsecond => TimeUnit::Microsecond,
        arrow::TimeUnit::Nanosecond => TimeUnit::Nanosecond,
    }
}

fn metadata_to_arrow(metadata: &Metadata) -> HashMap<String, String> {
    metadata.iter().map(|(key, value)| (key.clone(), escape::to_text(value))).collect()
}

fn metadata_from_arrow(metadata: &HashMap<String, String>) -> Metadata {
    metadata.iter().map(|(key, value)| (key.clone(), escape::from_text(value))).collect()
}
