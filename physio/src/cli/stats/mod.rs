//! `physio stats`.

mod bounds;
mod command;
mod table_stats;

pub use command::Stats;
