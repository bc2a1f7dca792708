//! ORC's encodings and compression, from stored bytes to integers and bits and back.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
pub(crate) mod bit_packing;
pub(crate) mod bloom_filter;
pub(crate) mod boolean_rle;
pub(crate) mod byte_rle;
pub(crate) mod compressor;
pub(crate) mod decompressor;
pub(crate) mod epoch;
pub(crate) mod input_stream;
pub(crate) mod integer_rle_v1;
pub(crate) mod integer_rle_v2;
pub(crate) mod output_stream;
pub(crate) mod rle_decoder;
pub(crate) mod run;
pub(crate) mod run_dispatch;
pub(crate) mod span;
pub(crate) mod varint_decoder;
