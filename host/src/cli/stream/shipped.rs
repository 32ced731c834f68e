//! The files that a Streaming job ships to its commands, as side files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::archive;
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_guests::python::imported_by;
use mrhost_storage::{Scratch, SideFile, is_url};

/// Links to folders can make a few files into countless paths.
pub const MOST_IN_A_FOLDER: usize = 100_000;
/// A larger script or module is not searched for its imports.
const LARGEST_SOURCE: u64 = 16 << 20;

pub struct Shipped {
    /// Each path, by the name that commands know it by.
    pub files: BTreeMap<String, PathBuf>,
    /// Whether the operator wrote the commands, so that a file which one names may be shipped for it.
    pub takes_programs: bool,
    /// The names of the Python scripts that commands run.
    pub scripts: BTreeSet<String>,
    temp_dir: PathBuf,
    /// The folders of unpacked archives and of mrhost's own files. They must outlive the job.
    temporary: Vec<Scratch>,
}

/// A path as Hadoop takes it, which may be a `file:` address.
pub fn local(path: &str) -> PathBuf {
    path.strip_prefix("file://").or(path.strip_prefix("file:")).unwrap_or(path).into()
}

/// Splits `PATH#NAME`, or `PATH` alone, into the path and the name to ship it as.
pub fn path_and_name(given: &str) -> Result<(PathBuf, &str)> {
    let (path, name) = match given.rsplit_once('#') {
        Some((path, name)) if !Path::new(given).exists() => (path, name),
        _ => (given, given.trim_end_matches('/').rsplit('/').next().unwrap_or_default()),
    };
    if matches!(name, "" | "." | "..") || name.contains('/') {
        fail!(Call, "`{}` cannot name a shipped file; write {}#NAME", excerpt(name), excerpt(path));
    }
    Ok((local(path), name))
}

impl Shipped {
    pub fn new(temp_dir: PathBuf) -> Self {
        Self {
            files: BTreeMap::new(),
            takes_programs: true,
            scripts: BTreeSet::new(),
            temp_dir,
            temporary: Vec::new(),
        }
    }

    /// Adds a file or folder, given as `PATH` or `PATH#NAME`, and returns its name.
    pub fn add(&mut self, given: &str) -> Result<String> {
        let (path, name) = path_and_name(given)?;
        match path.is_dir() {
            true => self.add_folder(name, &path)?,
            false if path.exists() || is_url(given) => self.insert(name.into(), path)?,
            false => fail!(Call, "the shipped file {} does not exist", path.display()),
        }
        Ok(name.into())
    }

    /// Adds the files of an archive, as a folder that has its name.
    pub fn add_archive(&mut self, given: &str) -> Result<()> {
        let (path, name) = path_and_name(given)?;
        let scratch = Scratch::new(&self.temp_dir, 0o700)?;
        let files = archive::unpack(&path, scratch.path());
        self.temporary.push(scratch);
        let files = files.or_error(ErrorKind::Call, || format!("cannot unpack {}", path.display()))?;
        files.into_iter().try_for_each(|(inside, copy)| self.insert(format!("{name}/{inside}"), copy))
    }

    /// Adds a file of mrhost's own.
    pub fn add_text(&mut self, name: &str, text: &str) -> Result<()> {
        let scratch = Scratch::new(&self.temp_dir, 0o700)?;
        let path = scratch.path().join(name);
        self.temporary.push(scratch);
        std::fs::write(&path, text)
            .or_error(ErrorKind::System, || format!("cannot write {}", path.display()))?;
        self.insert(name.into(), path)
    }

    /// The modules that the shipped Python code imports.
    pub fn imports(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for (name, path) in &self.files {
            if name.ends_with(".py") || self.scripts.contains(name) {
                let source = SideFile::open(path, &self.temp_dir)?.read(0, LARGEST_SOURCE)?;
                names.extend(imported_by(&source, ""));
            }
        }
        let is_shipped = |top: &str| {
            [".py", "/__init__.py"].iter().any(|end| self.files.contains_key(&format!("{top}{end}")))
        };
        names.retain(|name| !is_shipped(name.split('.').next().unwrap_or_default()));
        Ok(names)
    }

    /// Whoever made the folder must not get other files through it, so a link has to stay inside.
    fn add_folder(&mut self, name: &str, folder: &Path) -> Result<()> {
        let failed = || format!("cannot ship {}", folder.display());
        let root = folder.canonicalize().or_error(ErrorKind::Call, failed)?;
        for (count, entry) in WalkDir::new(folder).follow_links(true).into_iter().enumerate() {
            if count > MOST_IN_A_FOLDER {
                fail!(Call, "{}: it holds more than {MOST_IN_A_FOLDER} files and folders", failed());
            }
            let entry = entry.or_error(ErrorKind::Call, failed)?;
            let path = entry.path();
            if entry.path_is_symlink() && !path.canonicalize().is_ok_and(|target| target.starts_with(&root)) {
                fail!(
                    Call,
                    "{}: the link {} leads out of the folder; ship it by itself",
                    failed(),
                    path.display()
                );
            }
            if entry.file_type().is_file() {
                let inside = path.strip_prefix(folder).unwrap_or(path);
                self.insert(format!("{name}/{}", inside.display()), path.into())?;
            }
        }
        Ok(())
    }

    pub fn insert(&mut self, name: String, path: PathBuf) -> Result<()> {
        let known = self.files.entry(name.clone()).or_insert_with(|| path.clone());
        if *known != path
            && known.canonicalize().ok().is_none_or(|known| path.canonicalize().ok() != Some(known))
        {
            fail!(
                Call,
                "{} and {} would both be shipped as {name}; PATH#NAME renames one",
                known.display(),
                path.display()
            );
        }
        Ok(())
    }

    /// The name of the shipped file that a command's `word` means. One that is here and not yet shipped is added.
    pub fn program(&mut self, word: &str, unsandboxed: bool) -> Result<Option<String>> {
        let name = word.trim_start_matches("./");
        if self.files.contains_key(name) {
            return Ok(Some(name.into()));
        }
        if !self.takes_programs {
            return Ok(None);
        }
        if !unsandboxed && Path::new(word).is_symlink() {
            fail!(
                Call,
                "{} is a link; to let the commands read what it leads to, name it in -files",
                excerpt(word)
            );
        }
        Path::new(word).is_file().then(|| self.add(word)).transpose()
    }
}
