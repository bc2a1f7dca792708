//! The native module of the Python package `physio_io`. It converts arguments, results and errors,
//! and leaves all else to the `physio` crate. `physio_io/_native.pyi` has its Python signatures.

#[path = "../../physio/src/bin/physio/allocator.rs"]
mod allocator;
mod arguments;
mod capsule;
mod error;
mod interrupt;
mod options;
mod process;
mod source;
mod stream;
mod table;
mod write;

#[global_allocator]
static ALLOCATOR: allocator::CollectingAllocator = allocator::CollectingAllocator;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        source::{Source, open, read, take},
        stream::{BatchIterator, Stream},
        table::{Batch, Schema, Table},
        write::{WriteReport, convert, write},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
