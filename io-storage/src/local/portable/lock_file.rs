//! An exclusive lock on an empty file, which exists only while the lock is held.
//!
//! If the holder is killed, the system releases the lock, and the next holder removes the file.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::retry::{is_busy, retry_while_busy};

pub(super) struct LockFile {
    path: PathBuf,
    handle: Handle,
}

impl LockFile {
    /// Blocks until it holds the lock.
    pub(super) fn acquire(path: &Path) -> io::Result<Self> {
        loop {
            let file = open_or_create(path)?;
            match file.lock() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                result => result?,
            }
            if let Some(lock) = Self::from_locked_file(path, file)? {
                return Ok(lock);
            }
        }
    }

    /// Returns `None` if the lock is held, or was held during the call.
    pub(super) fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = open_or_create(path)?;
        match file.try_lock() {
            Ok(()) => Self::from_locked_file(path, file),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Returns `None` if the previous holder removed `file` from `path`.
    fn from_locked_file(path: &Path, file: File) -> io::Result<Option<Self>> {
        let handle = Handle::from_file(file)?;
        let is_current = match Handle::from_path(path) {
            Ok(current_handle) => current_handle == handle,
            Err(error) if error.kind() == ErrorKind::NotFound || is_busy(&error) => false,
            Err(error) => return Err(error),
        };
        Ok(is_current.then(|| Self { path: path.to_owned(), handle }))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // Remove the file before unlocking it. Afterwards, `path` could be the next holder's lock
        // file.
        let _ = fs::remove_file(&self.path);
        // Windows may release the lock of a closed file only after a delay.
        let _ = self.handle.as_file().unlock();
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    retry_while_busy(|| File::options().write(true).create(true).truncate(false).open(path))
}
