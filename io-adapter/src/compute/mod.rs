//! Kernels on vectors.

pub(crate) mod cast;
pub(crate) mod chunked_vector;
pub(crate) mod fixed_list;
pub(crate) mod numeric;
