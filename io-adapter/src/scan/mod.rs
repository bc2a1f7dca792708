//! The read path. Its modules import in one direction:
//!
//! ```text
//! query <- context <- pruning <------------------+
//!             ^                                  |
//! planner <- row_group_reader <- decoder <- scheduler <- point_read <- source
//!                                                        sequential <-+  |
//!                                                            cursor <----+
//! ```

mod categories;
mod context;
mod cursor;
mod decoder;
mod describe;
mod headroom;
mod planner;
mod point_read;
mod pruning;
mod query;
mod row_group_reader;
mod scheduler;
mod sequential;
pub(crate) mod source;
