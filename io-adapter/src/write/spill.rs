//! A temporary file that holds encoded rows until they are committed.

use std::{
    io::{Read, Seek, SeekFrom, Write},
    ops::Range,
    sync::{Arc, Mutex},
};

use io_api::{Bytes, Error, Result, StagedFile, StoredFile, Version};
use tempfile::SpooledTempFile;

use crate::{
    config::SPILL_THRESHOLD_BYTES,
    runtime::{
        memory_pool::{Charge, MemoryPool, Reservation},
        sync::lock,
    },
};

/// A temporary file that is written completely and then read. It stays in memory while it is small.
/// Clones share the bytes.
#[derive(Clone)]
pub(super) struct SpillFile(Arc<Mutex<State>>);

struct State {
    file: SpooledTempFile,
    size: u64,
    _reservation: Reservation,
}

impl SpillFile {
    pub(super) fn new(pool: &MemoryPool) -> Self {
        let threshold = SPILL_THRESHOLD_BYTES.min(pool.limit() / 16);
        let reservation = pool.reserve_up_to(threshold, Charge::LimitOnly);
        let file = SpooledTempFile::new(reservation.size());
        Self(Arc::new(Mutex::new(State { file, size: 0, _reservation: reservation })))
    }
}

impl StagedFile for SpillFile {
    fn keep_prefix(&mut self, _: u64) -> Result<()> {
        Err(Error::invalid_request("keep_prefix is valid only in a splice"))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut state = lock(&self.0);
        state.size += bytes.len() as u64;
        let result = state.file.write_all(bytes);
        result.map_err(|cause| Error::io("cannot write rows to a temporary file").with_cause(cause))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl StoredFile for SpillFile {
    fn size(&self) -> u64 {
        lock(&self.0).size
    }

    fn version(&self) -> Version {
        Version(String::new())
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let file = &mut lock(&self.0).file;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
