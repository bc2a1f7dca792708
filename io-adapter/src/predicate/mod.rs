//! Filters, in one form that is evaluated on rows and on statistics.

mod compile;
mod dictionary;
mod evaluate;
mod key;
mod key_set;
mod prune;
mod tuple_set;

pub(crate) use compile::Predicate;
pub(crate) use key_set::KeySet;
pub(crate) use prune::{PruningStatistics, ZoneMap};
