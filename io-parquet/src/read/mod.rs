//! The read path: `file` creates a `column` reader, which assembles nested values from its `leaf`
//! readers. Each leaf reader decodes the pages of a `page_reader` into one of the `values`
//! builders.

pub(crate) mod categories;
pub(crate) mod column;
pub(crate) mod decompress;
pub(crate) mod file;
mod indexed;
pub(crate) mod layout;
pub(crate) mod leaf;
pub(crate) mod level_buffer;
pub(crate) mod levels;
pub(crate) mod offset_index;
pub(crate) mod page;
pub(crate) mod page_reader;
pub(crate) mod page_source;
mod sort_order;
pub(crate) mod statistics;
pub(crate) mod values;
pub(crate) mod verify;
