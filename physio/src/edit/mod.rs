//! Dropping, casting and renaming the columns of a read.

mod cast;
mod cast_type;
mod cursor;
mod options;
mod plan;
mod read;

pub use cast_type::CastType;
pub use options::{ColumnCast, ColumnEdits, ColumnRename};
