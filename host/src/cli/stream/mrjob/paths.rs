//! Decides which of the paths that an mrjob script asks for it gets.

use std::path::{Path, PathBuf};

use crate::cli::stream::shipped::{Shipped, path_and_name};
use mrhost_base::error::{Result, excerpt, fail};

pub struct Paths<'p> {
    /// The script's, as a canonical path.
    pub folder: &'p Path,
    /// The arguments that the operator gave the script.
    pub words: &'p [String],
    pub unsandboxed: bool,
}

impl Paths<'_> {
    /// Whether the operator wrote `path`: as a word, as the value of an option, or in a list.
    fn is_named(&self, path: &str) -> bool {
        self.words.iter().any(|word| {
            let attached =
                word.strip_prefix("--").and_then(|long| long.split_once('=')).map(|(_, value)| value);
            let value = attached.or(word.strip_prefix("-o")).unwrap_or(word);
            value == path || value.split(',').any(|item| item == path)
        })
    }

    /// An input or the output, which only the operator can name.
    pub fn check(&self, path: &str) -> Result<()> {
        if !self.unsandboxed && !self.is_named(path) {
            fail!(Call, "the script asks for {}, which is not among its arguments", excerpt(path));
        }
        Ok(())
    }

    /// Where a file to ship is, as `PATH#NAME`. What the script itself names must lie in its folder.
    pub fn locate(&self, given: &str) -> Result<String> {
        if self.is_named(given) {
            return Ok(given.into());
        }
        let (path, name) = path_and_name(given)?;
        let path = self.folder.join(path);
        if !self.unsandboxed && !self.is_own(&path) {
            fail!(
                Call,
                "the script asks for {}, which is missing, hidden or outside its folder; \
                to ship it, give the script `--files {0}`",
                excerpt(given)
            );
        }
        Ok(format!("{}#{name}", path.display()))
    }

    /// Ships a file or folder, and gives its name.
    pub fn ship(&self, given: &str, shipped: &mut Shipped) -> Result<String> {
        if self.is_named(given) {
            return shipped.add(given);
        }
        let (path, name) = path_and_name(given)?;
        let is_shipped_by_operator =
            shipped.files.contains_key(name) && !self.is_own(&self.folder.join(path));
        if !is_shipped_by_operator {
            shipped.add(&self.locate(given)?)?;
            let below = format!("{name}/");
            shipped
                .files
                .retain(|inside, path| self.unsandboxed || !inside.starts_with(&below) || self.is_own(path));
        }
        Ok(name.into())
    }

    fn is_own(&self, path: &Path) -> bool {
        let inside =
            path.canonicalize().ok().and_then(|real| real.strip_prefix(self.folder).ok().map(PathBuf::from));
        inside.is_some_and(|inside| inside.iter().all(|part| !part.as_encoded_bytes().starts_with(b".")))
    }
}
