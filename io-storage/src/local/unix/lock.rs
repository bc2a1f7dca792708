//! Locking a file with `flock`, which does not affect its readers.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::local::path::ignore_not_found;

/// Opens `path` read-only with `O_NONBLOCK`, so that opening a FIFO does not block.
pub(super) fn open_nonblocking(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::io::retry_on_intr(|| rustix::fs::open(path, flags, Mode::empty()))?.into())
}

/// Whether `path` currently refers to the inode that `metadata` describes.
pub(super) fn is_same_file(path: &Path, metadata: &Metadata) -> io::Result<bool> {
    let current_metadata = ignore_not_found(fs::metadata(path))?;
    Ok(current_metadata.is_some_and(|current_metadata| {
        (current_metadata.dev(), current_metadata.ino()) == (metadata.dev(), metadata.ino())
    }))
}

/// Blocks until it holds an exclusive lock on the file at `path`. The lock is released when the
/// returned file is closed. Returns `None` if the file does not exist.
pub(super) fn lock_path(path: &Path) -> io::Result<Option<File>> {
    while let Some(file) = ignore_not_found(open_locked(path))? {
        // The previous lock holder may have replaced the file.
        if is_same_file(path, &file.metadata()?)? {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

fn open_locked(path: &Path) -> io::Result<File> {
    let lock_file = |file: File| loop {
        match file.lock() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.map(|()| file),
        }
    };
    match lock_file(open_nonblocking(path)?) {
        // NFS grants the lock only on a file that is open for writing.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::BADF) => {
            lock_file(OpenOptions::new().read(true).write(true).open(path)?)
        }
        result => result,
    }
}
