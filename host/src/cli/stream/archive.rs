//! Unpacks an archive of `-archives`. Its files are kept under numbers, so no name in it reaches the file system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::shipped::MOST_IN_A_FOLDER;
use mrhost_base::error::excerpt;

const MOST_BYTES: u64 = 4 << 30;
const ADVICE: &str = "unpack it yourself, and name its folder in -files";

/// Gives each file's name in the archive, and its copy in `folder`. As in Hadoop, the suffix tells the format.
pub fn unpack(archive: &Path, folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let name = archive.to_string_lossy().to_lowercase();
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let file = BufReader::new(File::open(archive)?);
    let mut unpacker = Unpacker { folder, files: BTreeMap::new(), count: 0, room: MOST_BYTES };
    if has_suffix(&[".zip", ".jar"]) {
        unpacker.zip(file)?;
    } else if has_suffix(&[".tar.gz", ".tgz"]) {
        unpacker.tar(flate2::bufread::MultiGzDecoder::new(file))?;
    } else if has_suffix(&[".tar"]) {
        unpacker.tar(file)?;
    } else {
        bail!("an archive's name ends in .zip, .jar, .tar, .tar.gz or .tgz");
    }
    Ok(unpacker.files)
}

struct Unpacker<'f> {
    folder: &'f Path,
    files: BTreeMap<String, PathBuf>,
    count: usize,
    room: u64,
}

impl Unpacker<'_> {
    fn zip(&mut self, file: BufReader<File>) -> Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            ensure!(!entry.is_symlink(), "{} is a link; {ADVICE}", excerpt(&name));
            if !entry.is_dir() {
                self.add(Path::new(&name), entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, input: impl Read) -> Result<()> {
        let mut archive = tar::Archive::new(input);
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            let kind = entry.header().entry_type();
            if kind.is_file() {
                self.add(&name, entry)?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                bail!("{} is a link or a special file; {ADVICE}", excerpt(name.display().to_string()));
            }
        }
        // The checksum of gzip comes after the last entry.
        io::copy(&mut archive.into_inner().take(self.room), &mut io::sink())?;
        Ok(())
    }

    fn add(&mut self, name: &Path, content: impl Read) -> Result<()> {
        let mut parts = Vec::new();
        for part in name.components() {
            match part {
                Component::Normal(part) => parts.push(part.to_string_lossy()),
                Component::CurDir => {}
                _ => bail!("{} lies outside the archive's folder", excerpt(name.display().to_string())),
            }
        }
        self.count += 1;
        ensure!(self.count <= MOST_IN_A_FOLDER, "it holds more than {MOST_IN_A_FOLDER} files");
        let copy = self.folder.join(self.count.to_string());
        let size = io::copy(&mut content.take(self.room + 1), &mut File::create(&copy)?)?;
        ensure!(size <= self.room, "it holds more than 4G; {ADVICE}");
        self.room -= size;
        self.files.insert(parts.join("/"), copy);
        Ok(())
    }
}
