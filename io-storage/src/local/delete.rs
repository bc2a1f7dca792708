//! Durable deletion of a local file.

use std::fs;
use std::path::Path;

use io_api::{Error, Result};

use super::file::check_regular_file;
use super::file_system::FileSystem;
use super::path::{get_parent_directory, ignore_missing_path};

/// Deletes the regular file or symbolic link at `path`, if there is one.
pub(super) fn delete_file(
    file_system: &dyn FileSystem,
    path: &Path,
    should_sync: bool,
) -> Result<()> {
    let path = std::path::absolute(path)?;
    let directory = file_system.open_directory(get_parent_directory(&path));
    let Some(directory) = ignore_missing_path(directory)? else {
        return Ok(());
    };
    match ignore_missing_path(fs::symlink_metadata(&path))? {
        None => {}
        Some(metadata) if metadata.is_symlink() => remove_file(file_system, &path)?,
        Some(metadata) => {
            check_regular_file(&metadata)?;
            // Without the lock, an append that has already checked its precondition would restore
            // the deleted rows.
            if let Some(_lock) = file_system.lock_path(&path)? {
                remove_file(file_system, &path)?;
            }
        }
    }
    // Sync even if the file was already absent, since this call may repeat a delete whose sync
    // failed.
    if should_sync && let Some(directory) = directory {
        directory.sync_all().map_err(|cause| {
            Error::outcome_unknown("the file was deleted, but syncing its directory failed")
                .with_cause(cause)
        })?;
    }
    Ok(())
}

fn remove_file(file_system: &dyn FileSystem, path: &Path) -> Result<()> {
    ignore_missing_path(file_system.remove_file(path))
        .map_err(|cause| Error::io("cannot delete the file").with_cause(cause))?;
    Ok(())
}
