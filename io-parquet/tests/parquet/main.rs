//! Tests of the Parquet adapter through the public API.

#![cfg(test)]

// The tests use the version of the parquet crate that matches the workspace's Arrow version.
extern crate parquet_arrow as parquet;

mod index_checksums;
mod logical_types;
mod memory_limit;
mod raw_file;
mod read_alp;
mod read_arrow_hint;
mod read_corruption;
mod read_dictionary_cache;
mod read_differential;
mod read_footer;
mod read_helpers;
mod read_long_lists;
mod read_nesting;
mod read_points;
mod read_pruning;
mod read_spark_times;
mod read_types;
mod verify;
mod write_append;
mod write_bit_flips;
mod write_column_orders;
mod write_helpers;
mod write_layout;
mod write_pages;
mod write_pandas;
mod write_profiles;
mod write_types;
