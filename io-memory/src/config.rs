//! Tuning constants.

/// Maximum rows per batch, which amortises the per-batch overhead of consumers.
pub(crate) const BATCH_ROWS: usize = 8192;
/// Size in bytes at which a batch is complete, so that large rows do not produce large batches.
pub(crate) const BATCH_BYTES: usize = 8 << 20;
