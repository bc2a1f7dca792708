//! Copies the ownership, permissions and extended attributes of a file to its replacement.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, flistxattr, fremovexattr, fsetxattr, getxattr, listxattr};
use rustix::io::Errno;

/// Linux's limit on an attribute value and on the list of names.
const MAX_XATTR_BYTES: usize = 64 << 10;
const POSIX_ACL: &[u8] = b"system.posix_acl_access";
const GROUP_BITS: u32 = 0o070;

pub(super) fn copy_permissions(
    old_path: &Path,
    old_metadata: &Metadata,
    new_file: &File,
) -> io::Result<()> {
    // Only root can change the owner, but any member of the group can keep the group.
    let chown_result = fchown(new_file, Some(old_metadata.uid()), Some(old_metadata.gid()))
        .or_else(|_| fchown(new_file, None, Some(old_metadata.gid())));
    let mut mode = old_metadata.mode();
    if let Err(error) = chown_result
        && new_file.metadata()?.gid() != old_metadata.gid()
    {
        tracing::debug!(%error, "the new file belongs to the writer's group");
        // The writer's group must not gain access that only the old group had, so keep only the
        // group bits that other users have too.
        mode &= !GROUP_BITS | (mode << 3);
    }
    copy_xattrs(old_path, new_file)?;
    new_file.set_permissions(Permissions::from_mode(mode))
}

/// Copies the extended attributes, including the POSIX ACL. The group bits of a file with an ACL
/// hold the ACL mask, so without the ACL they would grant that mask to the owning group.
fn copy_xattrs(old_path: &Path, new_file: &File) -> io::Result<()> {
    // The new file may have inherited the default ACL of its directory.
    if list_xattr_names(|buffer| flistxattr(new_file, buffer))?.iter().any(|name| name == POSIX_ACL)
    {
        fremovexattr(new_file, POSIX_ACL)?;
    }
    let mut names = list_xattr_names(|buffer| listxattr(old_path, buffer))?;
    // Skip `security.*` attributes: the kernel assigns them, and some are digests of the old
    // content.
    names.retain(|name| !name.starts_with(b"security."));
    if names.is_empty() {
        return Ok(());
    }
    // Setting an attribute needs write permission, which the ACL may remove, so the ACL is set
    // last.
    new_file.set_permissions(Permissions::from_mode(0o600))?;
    names.sort_by_key(|name| name == POSIX_ACL);
    let mut value = vec![0; MAX_XATTR_BYTES];
    for name in names {
        let length = getxattr(old_path, name.as_slice(), &mut value[..])?;
        fsetxattr(new_file, name.as_slice(), &value[..length], XattrFlags::empty())?;
    }
    Ok(())
}

fn list_xattr_names(list: impl Fn(&mut [u8]) -> Result<usize, Errno>) -> io::Result<Vec<Vec<u8>>> {
    let mut buffer = vec![0; MAX_XATTR_BYTES];
    let length = match list(&mut buffer) {
        Err(Errno::NOTSUP) => 0,
        result => result?,
    };
    let names = buffer[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(Vec::from).collect())
}
