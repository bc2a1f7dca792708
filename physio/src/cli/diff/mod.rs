//! `physio diff`.

mod command;
mod rows;
mod schemas;

pub use command::Diff;
