//! A file that plugins may read.

use std::path::Path;

use super::find::{Found, find};
use super::source::Source;
use super::stream::{open_stream, stream_name};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

pub struct SideFile(pub Source);

impl SideFile {
    /// Opens `path`. What is not a local file is copied to `temp_dir`, since every task reads it in small pieces.
    pub fn open(path: &Path, temp_dir: &Path) -> Result<Self> {
        let name = stream_name(path);
        let input = match <[Found; 1]>::try_from(find(path)?) {
            Ok([Found::File(source)]) if !source.is_remote() => return Ok(Self(source)),
            Ok([Found::File(source)]) => source.read(0..source.size)?,
            Ok([Found::Stream(path)]) => Box::new(open_stream(&path)?),
            Err(_) => fail!(Call, "the side file {name} must be one file"),
        };
        spool(&name, input, temp_dir).map(Self)
    }

    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.0.read_bytes(offset..offset.saturating_add(length))
    }
}

/// Copies `content` to a temporary file.
pub fn spool(name: &str, mut content: impl std::io::Read, temp_dir: &Path) -> Result<Source> {
    let copy = tempfile::tempfile_in(temp_dir)
        .and_then(|mut file| Ok((std::io::copy(&mut content, &mut file)?, file)));
    let (size, file) = copy.or_error(ErrorKind::System, || format!("cannot copy {name}"))?;
    Ok(Source::spool(name, file, size))
}
