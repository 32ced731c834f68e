//! Chooses the files that a script gets, by following its imports.
//!
//! In the sandbox those are the modules that it imports from beside it, the installed distributions that they import,
//! and the folders that the operator names. Outside, a script can read anything, and the choice only decides its
//! digest and what Spark ships; so it is wider there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::distributions::{self, Distribution};
use super::files::{files_below, has_suffix, is_inside};
use super::imports::imported_by;
use super::{PACKAGES, PROJECT};
use crate::python::environment::{PackageFolder, package_folders};
use crate::python::script::Script;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_base::size;

/// Where an unsandboxed job's modules of `PYTHONPATH` are kept. Spark's executors have their own.
const ELSEWHERE: &str = "elsewhere";
/// What a file counts for at least, since links to folders can give a small module countless names.
const LEAST_BYTES: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Search<'s> {
    /// The folders of `--python-path`.
    pub python_path: &'s [PathBuf],
    pub unsandboxed: bool,
}

#[derive(Default)]
pub struct Selection {
    /// The files that no installer has copied, by their paths among the sources.
    pub(super) own: BTreeMap<String, PathBuf>,
    pub(super) distributions: Vec<Distribution>,
}

impl Selection {
    /// What `script` and the modules called `names` need. The own files may have `most_bytes` together.
    pub fn find(
        script: Option<&Script>,
        names: &BTreeSet<String>,
        search: Search,
        most_bytes: u64,
    ) -> Result<Self> {
        let mut finder = Finder {
            search,
            project: script.map(|script| script.folder.clone()),
            package_folders: package_folders(),
            installed: None,
            chosen: BTreeSet::new(),
            own: BTreeMap::new(),
            bytes: 0,
            most_bytes,
            seen: names.clone(),
            waiting: names.iter().cloned().collect(),
        };
        if let Some(script) = script {
            finder.add_script(script)?;
        }
        for folder in search.python_path {
            finder.add_folder(folder)?;
        }
        while let Some(name) = finder.waiting.pop() {
            finder.add_named(&name)?;
        }
        let mut distributions = finder.installed.unwrap_or_default();
        distributions.retain(|distribution| finder.chosen.contains(&distribution.name));
        Ok(Self { own: finder.own, distributions })
    }

    /// The script and its modules from beside it, each with its path from the script's folder.
    pub fn project_files(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        self.own
            .iter()
            .filter_map(|(place, path)| Some((place.strip_prefix(PROJECT)?.strip_prefix('/')?, path)))
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.own.values().cloned().chain(self.installed_paths())
    }

    pub(super) fn installed_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.distributions.iter().flat_map(|each| each.files.iter().map(|file| each.folder.join(file)))
    }
}

struct Finder<'s> {
    search: Search<'s>,
    project: Option<PathBuf>,
    package_folders: Vec<PackageFolder>,
    /// Read once a name is found in one of `package_folders`.
    installed: Option<Vec<Distribution>>,
    chosen: BTreeSet<String>,
    own: BTreeMap<String, PathBuf>,
    bytes: u64,
    most_bytes: u64,
    seen: BTreeSet<String>,
    waiting: Vec<String>,
}

impl Finder<'_> {
    fn add_script(&mut self, Script { folder, file_name }: &Script) -> Result<()> {
        if !self.add_file(PROJECT, folder, Path::new(file_name))? {
            fail!(Call, "{} is no file, or a link that leaves its folder", folder.join(file_name).display());
        }
        if !self.search.unsandboxed {
            return Ok(());
        }
        // Outside the sandbox, an import can have a computed name.
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_package = path.join("__init__.py").exists() && entry.file_name() != "mrhost";
            let paths = if is_package { files_below(&path) } else { vec![path] };
            for path in paths.iter().filter(|path| has_suffix(path, "py") && fs::File::open(path).is_ok()) {
                self.add_file(PROJECT, folder, path.strip_prefix(folder).unwrap_or(path))?;
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        if !folder.is_dir() {
            fail!(Call, "--python-path {} is not a folder", folder.display());
        }
        for path in files_below(folder) {
            self.add_file(PACKAGES, folder, path.strip_prefix(folder).unwrap_or(&path))?;
        }
        Ok(())
    }

    fn add_named(&mut self, name: &str) -> Result<()> {
        let top = name.split('.').next().unwrap_or_default();
        let has_top = |folder: &Path| folder.join(top).exists() || folder.join(format!("{top}.py")).exists();
        // The runtime has its own SDK.
        if top == "mrhost" {
            return Ok(());
        }
        if let Some(project) = self.project.clone()
            && self.add_module(PROJECT, &project, name)?
        {
            return Ok(());
        }
        let folders = self.package_folders.iter().map(|folder| folder.path.clone());
        let folders: Vec<PathBuf> = folders.filter(|folder| has_top(folder)).collect();
        if folders.is_empty() {
            return Ok(());
        }
        let installed = self.installed.get_or_insert_with(|| distributions::installed(&self.package_folders));
        let is_recorded = |each: &Distribution| stems(name).any(|stem| each.has_module(&stem));
        let is_editable =
            |each: &Distribution| !each.projects.is_empty() && each.top_level.iter().any(|own| own == top);
        let providers: Vec<_> =
            installed.iter().filter(|each| is_recorded(each) || is_editable(each)).collect();
        // Only an editable install's modules are its own: its project's folder may hold anything.
        let (place, mut roots) = match self.search.unsandboxed {
            true => (ELSEWHERE, folders),
            false => (PACKAGES, providers.iter().flat_map(|each| each.projects.clone()).collect()),
        };
        roots.retain(|root| !providers.iter().any(|each| each.folder == *root && is_recorded(each)));
        let mut needed: Vec<&String> = providers.iter().map(|each| &each.name).collect();
        while let Some(name) = needed.pop() {
            if name != "mrhost" && self.chosen.insert(name.clone()) {
                needed.extend(
                    installed.iter().filter(|each| each.name == *name).flat_map(|each| &each.requires),
                );
            }
        }
        roots.iter().try_for_each(|root| self.add_module(place, root, name).map(drop))
    }

    /// Adds the module `name` of `folder`, with the packages above it, and says whether there was any.
    fn add_module(&mut self, place: &str, folder: &Path, name: &str) -> Result<bool> {
        let mut is_found = false;
        for stem in stems(name) {
            if let Some(package) = stem.strip_suffix("/*") {
                // `__all__` may name any module of the package.
                let entries = fs::read_dir(folder.join(package)).into_iter().flatten().flatten();
                for entry in entries.filter(|entry| has_suffix(&entry.path(), "py")) {
                    self.add_file(place, folder, &Path::new(package).join(entry.file_name()))?;
                }
            } else {
                is_found |= self.add_file(place, folder, &Path::new(&stem).join("__init__.py"))?
                    || self.add_file(place, folder, Path::new(&format!("{stem}.py")))?;
            }
        }
        Ok(is_found)
    }

    /// Adds a file of `folder` below `place`, if the script may have it, and follows its imports.
    fn add_file(&mut self, place: &str, folder: &Path, relative: &Path) -> Result<bool> {
        let path = folder.join(relative);
        let failed = || format!("cannot read {}", path.display());
        let key = format!("{place}/{}", relative.display());
        if self.own.contains_key(&key) {
            return Ok(true);
        }
        let is_allowed =
            || self.search.unsandboxed || folder.canonicalize().is_ok_and(|real| is_inside(&real, relative));
        if !path.is_file() || !is_allowed() {
            return Ok(false);
        }
        self.bytes += path.metadata().or_error(ErrorKind::Call, failed)?.len().max(LEAST_BYTES);
        if self.bytes > self.most_bytes {
            let (folder, most) = (folder.display(), size::show(self.most_bytes));
            fail!(
                Limit,
                "the job's files from {folder} are larger than {most}; --max-plugin-size raises that"
            );
        }
        if has_suffix(&path, "py") {
            let package = relative.parent().unwrap_or(relative).to_string_lossy().replace('/', ".");
            for name in imported_by(&fs::read(&path).or_error(ErrorKind::Call, failed)?, &package) {
                if self.seen.insert(name.clone()) {
                    self.waiting.push(name);
                }
            }
        }
        self.own.insert(key, std::path::absolute(&path).or_error(ErrorKind::Call, failed)?);
        Ok(true)
    }
}

/// For `a.b`, the paths `a` and `a/b`.
fn stems(name: &str) -> impl Iterator<Item = String> {
    let ends = name.match_indices('.').map(|(dot, _)| dot).chain([name.len()]);
    ends.map(|end| name[..end].replace('.', "/"))
}
