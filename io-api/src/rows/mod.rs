//! Conversion between batches and Rust values, through serde.

mod deserialize;
mod error;
mod serialize;
mod trace;

use serde::{Serialize, de::DeserializeOwned};

use self::{deserialize::CellDeserializer, serialize::serialize_cell, trace::trace_field};
use crate::{
    batch::VectorRecordBatch,
    error::{Error, Result},
    schema::Schema,
    types::{ColumnType, Field},
    value::Value,
    vector::builder::VectorBuilder,
};

impl Schema {
    /// Derives the schema of the struct `T` from its `Deserialize` implementation. Requires the
    /// feature `serde`.
    ///
    /// | Rust | Column |
    /// |---|---|
    /// | `bool`, integers, floats | The same width; `i128` is `decimal(39,0)` |
    /// | `String`, `char`, an enum of unit variants | `utf8` |
    /// | Bytes, as from `serde_bytes` | `binary` (`Vec<u8>` is a list to serde) |
    /// | `Option<T>` | `T`, nullable |
    /// | A newtype | Its content |
    /// | A sequence, a map, a struct | A list, a map, a struct |
    /// | An array or tuple | A fixed list if all types are equal, and otherwise a struct |
    ///
    /// # Errors
    ///
    /// `Unsupported`, naming the field, for a type outside this table, a nested `Option`, a
    /// flattened or aliased field, or a type that parses its content. Write the schema by hand for
    /// those, and use [`VectorRecordBatch::from_rows_with_schema`]. `LimitExceeded` for a
    /// recursive type.
    pub fn from_type<T: DeserializeOwned>() -> Result<Self> {
        let row = trace_field::<T>()?;
        match row.column_type() {
            ColumnType::Struct(fields) if !row.is_nullable() => Ok(Self::new(fields.to_vec())),
            _ => Err(Error::unsupported(format!(
                "a row must be a struct, but {} is not",
                std::any::type_name::<T>()
            ))),
        }
    }
}

impl VectorRecordBatch {
    /// Creates a batch of `rows`, with the schema [of their type](Schema::from_type). Requires the
    /// feature `serde`.
    ///
    /// ```
    /// use io_api::VectorRecordBatch;
    ///
    /// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Person {
    ///     id: i64,
    ///     email: Option<String>,
    /// }
    ///
    /// let people = [Person { id: 7, email: None }];
    /// let batch = VectorRecordBatch::from_rows(&people)?;
    /// assert_eq!(batch.to_rows::<Person>()?, people);
    /// # Ok::<(), io_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Unsupported` or `LimitExceeded` if `T` has no schema; `SchemaMismatch`, naming the row and
    /// the field, for a value that the schema cannot hold.
    pub fn from_rows<'a, T: Serialize + DeserializeOwned + 'a>(
        rows: impl IntoIterator<Item = &'a T>,
    ) -> Result<Self> {
        Self::from_rows_with_schema(Schema::from_type::<T>()?, rows)
    }

    /// Creates a batch of `schema` from `rows`, matching fields by name. A field that a row omits
    /// is null. Requires the feature `serde`.
    ///
    /// A number fits any numeric column that holds it exactly. An integer also fits a date, time,
    /// timestamp or duration, as its number of days or time units, and a string also fits a
    /// decimal.
    ///
    /// # Errors
    ///
    /// `SchemaMismatch`, naming the row and the field, for a value that its column cannot hold
    /// exactly and for a field that `schema` lacks; `InvalidRequest` for an invalid `schema`;
    /// `LimitExceeded` if a column exceeds 2 GiB.
    pub fn from_rows_with_schema(
        schema: Schema,
        rows: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<Self> {
        schema.check()?;
        let row_field = build_row_field(&schema);
        let types = schema.fields().iter().map(|field| field.column_type().clone());
        let mut builders: Vec<_> = types.map(VectorBuilder::new).collect();
        let mut row_count = 0;
        for row in rows {
            let row = serialize_cell(&row, &row_field);
            let row = row.map_err(|error| error.0.with_context(format_args!("row {row_count}")))?;
            for (builder, cell) in builders.iter_mut().zip(row.as_struct().unwrap_or_default()) {
                builder.push(cell);
            }
            row_count += 1;
        }
        let mut columns = Vec::new();
        for (builder, field) in builders.into_iter().zip(schema.fields()) {
            columns.push(builder.finish().map_err(|error| error.with_parent_column(field.name()))?);
        }
        Self::with_row_count(schema, columns, row_count)
    }

    /// Converts each row to a `T`, matching fields by name. Columns that `T` lacks are ignored. The
    /// conversions of [`from_rows_with_schema`](Self::from_rows_with_schema) apply in reverse.
    /// Requires the feature `serde`.
    ///
    /// # Errors
    ///
    /// `SchemaMismatch`, naming the row and the field, for a value that `T` cannot hold exactly and
    /// for a required field of `T` that the batch lacks.
    pub fn to_rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let row_field = build_row_field(self.schema());
        let convert = |(index, cells)| {
            T::deserialize(CellDeserializer { value: Value::Struct(cells), field: &row_field })
                .map_err(|error| error.0.with_context(format_args!("row {index}")))
        };
        self.rows().enumerate().map(convert).collect()
    }
}

/// Returns the struct field whose values are the rows of `schema`.
fn build_row_field(schema: &Schema) -> Field {
    Field::required("row", ColumnType::struct_of(schema.fields().iter().cloned()))
}
