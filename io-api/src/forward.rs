//! Implementations of the traits for `Arc` and `Box`, which forward every method.

// A provided method that is not forwarded would bypass the inner type's override.
#![deny(clippy::missing_trait_methods)]

use std::{ops::Range, sync::Arc};

use bytes::Bytes;

use crate::{
    batch::VectorRecordBatch,
    column::{Column, ColumnRef},
    cursor::BatchCursor,
    error::Result,
    read::layout::{FileLayout, Statistics},
    read::reader::{PhysicalReader, Source},
    read::report::{ReadCapabilities, ReadReport},
    read::request::ReadRequest,
    read::take::RangeRows,
    read::verify::VerifyReport,
    schema::Schema,
    sort::SortOrder,
    storage::{Entry, Precondition, StagedFile, Storage, StorageProfile, StoredFile, Version},
    uri::location::Uri,
    write::options::{WriteCapabilities, WriteFeatures},
    write::request::WriteRequest,
    write::writer::{PhysicalWriter, Sink, WriteReport},
};

macro_rules! forward_trait {
    ($name:ident $methods:tt) => {
        forward_trait!(Arc, $name $methods);
        forward_trait!(Box, $name $methods);
    };
    ($pointer:ident, $name:ident {
        $(fn $method:ident(&self $(, $argument:ident: $argument_type:ty)*) -> $result:ty;)*
    }) => {
        impl<T: $name + ?Sized> $name for $pointer<T> {
            $(fn $method(&self $(, $argument: $argument_type)*) -> $result {
                T::$method(self $(, $argument)*)
            })*
        }
    };
}

forward_trait!(Storage {
    fn profile(&self, uri: &Uri) -> StorageProfile;
    fn open(&self, uri: &Uri, tail_bytes: u64) -> Result<(Arc<dyn StoredFile>, Bytes)>;
    fn list(&self, directory: &Uri) -> Result<Vec<Entry>>;
    fn stage(&self, uri: &Uri, condition: Precondition) -> Result<Box<dyn StagedFile>>;
    fn get(&self, uri: &Uri) -> Result<Bytes>;
    fn put(&self, uri: &Uri, bytes: &[u8], condition: Precondition) -> Result<()>;
    fn exists(&self, uri: &Uri) -> Result<bool>;
    fn delete(&self, uri: &Uri) -> Result<()>;
});

forward_trait!(PhysicalReader {
    fn read_capabilities(&self) -> ReadCapabilities;
    fn open(&self, uri: &Uri) -> Result<Arc<dyn Source>>;
    fn read(&self, uri: &Uri, request: &ReadRequest) -> Result<Box<dyn BatchCursor>>;
});

forward_trait!(Source {
    fn schema(&self) -> Result<Schema>;
    fn read(&self, request: &ReadRequest) -> Result<Box<dyn BatchCursor>>;
    fn take(&self, positions: &[u64], request: &ReadRequest) -> Result<VectorRecordBatch>;
    fn take_ranges(&self, ranges: &[Range<u64>], request: &ReadRequest) -> Result<RangeRows>;
    fn version(&self) -> Option<Version>;
    fn row_count(&self) -> Result<u64>;
    fn row_groups(&self) -> Option<Vec<Range<u64>>>;
    fn sort_order(&self) -> Result<Option<SortOrder>>;
    fn bloom_filter_columns(&self) -> Result<Vec<Column>>;
    fn statistics(&self, column: &ColumnRef, row_group: Option<usize>) -> Result<Statistics>;
    fn layout(&self) -> Result<FileLayout>;
    fn verify(&self, request: &ReadRequest) -> Result<VerifyReport>;
    fn is_in_memory(&self) -> bool;
    fn open_report(&self) -> ReadReport;
});

forward_trait!(PhysicalWriter {
    fn write_capabilities(&self) -> WriteCapabilities;
    fn write_features(&self) -> WriteFeatures;
    fn check_schema(&self, schema: &Schema) -> Result<()>;
    fn begin(&self, request: &WriteRequest) -> Result<Box<dyn Sink>>;
    fn write(&self, request: &WriteRequest, batches: Box<dyn BatchCursor>) -> Result<WriteReport>;
});
