//! The user's cache folder. What is kept there is code, so no other user may be able to write to it.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Makes the folder `name` in the user's cache or, where there is no home to write to, among the temporary files.
pub fn private_folder(name: &str) -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let is_private = |folder: &Path| {
        folder.symlink_metadata().is_ok_and(|found| found.uid() == user && found.mode() & 0o022 == 0)
    };
    let usual = dirs::cache_dir().map(|cache| cache.join("mrhost").join(name));
    let temporary = std::env::temp_dir().join(format!("mrhost-cache-{user}/{name}"));
    let mut made = usual
        .into_iter()
        .chain([temporary])
        .filter(|folder| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).is_ok());
    made.next().filter(|folder| folder.ancestors().take(2).all(is_private))
}
