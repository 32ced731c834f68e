//! Finds a script's modules and packages without running it, by following the names that its source mentions.
//!
//! The script's folder may be a whole home, and the packages may be gigabytes, so neither is taken whole.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use walkdir::WalkDir;

use super::{PACKAGES, PROJECT, SourceFile, Sources};
use crate::python::environment::PackageFolder;
use crate::python::script::Script;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_base::size;

/// An import of either form, or a call of `import_module` or `__import__`.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r#"(?m-u)from[ \t]+([\w.]+)[ \t]+import\b[\w., \t]*|\bimport[ \t]+([\w., \t]+)|import(?:_module|__)\(\s*f?["'](\w+)"#;
    Regex::new(forms).expect("it is a constant")
});
/// A string that could name a module, as in a list of plugins. It counts only in the job's own modules.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)["'](\w+)["'.:]"#).expect("it is a constant"));

struct Finder<'a> {
    project: &'a Path,
    package_folders: &'a [PackageFolder],
    files: BTreeMap<String, SourceFile>,
    /// How many more bytes the job's own modules may have.
    room: u64,
    most_bytes: u64,
    seen: BTreeSet<String>,
    waiting: Vec<String>,
}

pub fn find(script: &Script, package_folders: &[PackageFolder], most_bytes: u64) -> Result<Sources> {
    let mut finder = Finder {
        project: &script.folder,
        package_folders,
        files: BTreeMap::new(),
        room: most_bytes,
        most_bytes,
        // The runtime has its own SDK.
        seen: BTreeSet::from(["mrhost".into()]),
        waiting: Vec::new(),
    };
    let path = script.folder.join(&script.file_name);
    if !finder.is_own(&path) {
        fail!(Call, "{} is no file, or a link that leaves its folder", path.display());
    }
    let source = finder.add_own(&path)?;
    finder.follow_own(&source);
    while let Some(name) = finder.waiting.pop() {
        finder.add_named(&name)?;
    }
    finder.add_other_modules()?;
    Ok(Sources { script: format!("{PROJECT}/{}", script.file_name), files: finder.files })
}

impl Finder<'_> {
    fn add_named(&mut self, name: &str) -> Result<()> {
        let own = files_of(self.project, name, false);
        for path in own.iter().filter(|path| has_suffix(path, "py")) {
            if self.is_own(path) {
                let source = self.add_own(path)?;
                self.follow_own(&source);
            }
        }
        // A namespace package can have a part in each folder.
        for folder in self.package_folders {
            self.add_package(folder, name);
        }
        Ok(())
    }

    /// Adds the modules and packages beside the script that nothing mentions, since a name can be computed.
    fn add_other_modules(&mut self) -> Result<()> {
        for entry in fs::read_dir(self.project).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_package = path.join("__init__.py").exists() && entry.file_name() != "mrhost";
            let paths = if is_package { files_below(&path, false) } else { vec![path] };
            for path in paths.iter().filter(|path| has_suffix(path, "py")) {
                let is_known = self.files.contains_key(&place(PROJECT, self.project, path));
                if !is_known && self.is_own(path) && fs::File::open(path).is_ok() {
                    self.add_own(path)?;
                }
            }
        }
        Ok(())
    }

    fn is_own(&self, path: &Path) -> bool {
        belongs_to(self.project, path)
    }

    fn add_own(&mut self, path: &Path) -> Result<Vec<u8>> {
        let failed = || format!("cannot read {}", path.display());
        let size = path.metadata().or_error(ErrorKind::Call, failed)?.len();
        let Some(room) = self.room.checked_sub(size) else {
            let (folder, most) = (self.project.display(), size::show(self.most_bytes));
            fail!(
                Limit,
                "the Python modules in {folder} are larger than {most}; --max-plugin-size raises that"
            );
        };
        self.room = room;
        let source = fs::read(path).or_error(ErrorKind::Call, failed)?;
        self.files.insert(place(PROJECT, self.project, path), SourceFile::Read(source.clone()));
        Ok(source)
    }

    /// Adds a package with its data. Of one that has native code, only the modules can be of use, if any.
    fn add_package(&mut self, folder: &PackageFolder, name: &str) {
        let PackageFolder { path: folder, is_installed } = folder;
        let mut paths = files_of(folder, name, *is_installed);
        if paths.is_empty() {
            return;
        }
        let is_native = paths.iter().any(|path| has_suffix(path, "so"));
        // A folder of PYTHONPATH can hold anything, so only a true package shows its data.
        let marks = paths.iter().filter(|path| path.ends_with("__init__.py"));
        let packages: BTreeSet<PathBuf> = marks.filter_map(|mark| mark.parent()).map(PathBuf::from).collect();
        let is_data = |path: &Path| !is_native && path.ancestors().any(|above| packages.contains(above));
        paths.retain(|path| has_suffix(path, "py") || is_data(path));
        paths.extend(metadata_of(folder, name));
        // Installers such as uv and Nix make links of their own.
        paths.retain(|path| *is_installed || belongs_to(folder, path));
        for path in paths {
            if !is_native && has_suffix(&path, "py") {
                self.follow(&IMPORT, &fs::read(&path).unwrap_or_default());
            }
            self.files.entry(place(PACKAGES, folder, &path)).or_insert(SourceFile::Installed(path));
        }
    }

    fn follow_own(&mut self, source: &[u8]) {
        self.follow(&IMPORT, source);
        self.follow(&QUOTED, source);
    }

    fn follow(&mut self, pattern: &Regex, source: &[u8]) {
        for name in mentions(pattern, source) {
            if self.seen.insert(name.clone()) {
                self.waiting.push(name);
            }
        }
    }
}

/// The outermost name of each module that `pattern` finds.
fn mentions(pattern: &Regex, source: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for found in pattern.captures_iter(source) {
        let modules = found.iter().skip(1).flatten().next().map_or(&[][..], |group| group.as_bytes());
        for module in String::from_utf8_lossy(modules).split(',') {
            let outermost = module.trim().split(['.', ' ', '\t']).next();
            names.extend(outermost.filter(|name| !name.is_empty()).map(String::from));
        }
    }
    names
}

/// A link in a stranger's folder must not show it any other file.
fn belongs_to(folder: &Path, path: &Path) -> bool {
    let is_inside = |real: PathBuf| real == path || (real.starts_with(folder) && has_suffix(&real, "py"));
    path.is_file() && path.canonicalize().is_ok_and(is_inside)
}

/// The files of the module or package `name` in `folder`.
fn files_of(folder: &Path, name: &str, may_be_link: bool) -> Vec<PathBuf> {
    let module = Some(folder.join(format!("{name}.py"))).filter(|path| path.is_file());
    let package = Some(folder.join(name)).filter(|path| path.is_dir());
    module.into_iter().chain(package.iter().flat_map(|package| files_below(package, may_be_link))).collect()
}

/// It follows no link to a folder below, so no file is met twice.
fn files_below(folder: &Path, may_be_link: bool) -> Vec<PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && name != "__pycache__")
    };
    let entries =
        WalkDir::new(folder).follow_root_links(may_be_link).into_iter().filter_entry(is_wanted).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// What `importlib.metadata` reads, from which many packages take their version.
fn metadata_of(folder: &Path, name: &str) -> Option<PathBuf> {
    let prefix = format!("{}-", name.to_lowercase());
    let entries = fs::read_dir(folder).ok()?.flatten();
    let named =
        entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with(&prefix));
    named.map(|entry| entry.path().join("METADATA")).find(|path| path.is_file())
}

/// The path in the sandbox of a file below `folder`, which is there called `root`.
fn place(root: &str, folder: &Path, path: &Path) -> String {
    format!("{root}/{}", path.strip_prefix(folder).unwrap_or(path).display())
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension().is_some_and(|found| found == suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_import_is_a_mention() {
        let source = b"import a, b.c as d\r\n  from e.f import g, h\nfrom . import i\nif 1: import j\n\
            importlib.import_module(f'k.{name}'); __import__(\"l\")";
        assert_eq!(mentions(&IMPORT, source), ["a", "b", "e", "j", "k", "l"]);
    }
}
