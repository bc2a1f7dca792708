//! The engine's scheduling, memory accounting and requests, on a minimal columnar format.
#![cfg(test)]

mod cache;
mod cancellation;
mod decoder_errors;
mod memory;
mod point_reads;
mod reads;
mod requests;
mod take;
mod test_format;
mod writes;
