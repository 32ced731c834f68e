//! Gives a new folder the permissions of the one that it stands in for.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

/// Copies the group, the access control lists and the mode, which passes through `adjust`.
pub fn copy_access(from: &Path, to: &Path, adjust: impl Fn(u32) -> u32) -> std::io::Result<()> {
    let (old, new) = (from.metadata()?, to.metadata()?);
    let mut mode = adjust(old.mode() & 0o7777);
    if old.gid() != new.gid() && chown(to, None, Some(old.gid())).is_err() {
        // Our own group gets no more than all others had.
        mode &= !0o070 | (mode & 0o007) << 3;
    }
    #[cfg(target_os = "linux")]
    for name in ["system.posix_acl_access", "system.posix_acl_default"] {
        let mut list = vec![0; 64 << 10];
        match rustix::fs::getxattr(from, name, &mut list[..]) {
            Ok(length) => rustix::fs::setxattr(to, name, &list[..length], rustix::fs::XattrFlags::empty())?,
            Err(_) => _ = rustix::fs::removexattr(to, name),
        }
    }
    // Some network file systems refuse any change of mode.
    if to.metadata()?.mode() & 0o7777 != mode {
        set_permissions(to, Permissions::from_mode(mode))?;
    }
    // Only root can give a folder away.
    _ = chown(to, Some(old.uid()), None);
    Ok(())
}
