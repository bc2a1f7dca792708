//! `physio convert` and `physio concat`.

mod command;
mod concat;
mod options;
mod summary;
mod transfer;

pub use command::Convert;
pub use concat::Concat;
