//! The distributions that are installed in the user's Python, as their metadata describes them.
//!
//! The formats are those of the Python Packaging Authority's "Recording installed projects".

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{files_below, has_suffix, is_inside};
use crate::python::environment::PackageFolder;

pub struct Distribution {
    /// As [`normalized`] gives it.
    pub name: String,
    pub version: String,
    pub folder: PathBuf,
    /// What its installer put below `folder`.
    pub files: BTreeSet<String>,
    /// The names of those that it needs, whatever its extras.
    pub requires: Vec<String>,
    /// For an editable install: its project's folders, and the names of its packages there.
    pub projects: Vec<PathBuf>,
    pub top_level: Vec<String>,
    is_installed: bool,
}

/// All in `folders`. Of two with one name, Python finds the first.
pub fn installed(folders: &[PackageFolder]) -> Vec<Distribution> {
    let mut all: Vec<Distribution> = Vec::new();
    for folder in folders {
        let entries = fs::read_dir(&folder.path).into_iter().flatten().flatten();
        let paths: BTreeSet<PathBuf> = entries.map(|entry| entry.path()).collect();
        for found in paths.iter().filter_map(|path| Distribution::read(folder, path)) {
            if all.iter().all(|known| known.name != found.name) {
                all.push(found);
            }
        }
    }
    all
}

impl Distribution {
    fn read(folder: &PackageFolder, metadata: &Path) -> Option<Self> {
        let about = match metadata.extension()?.to_str()? {
            "dist-info" => "METADATA",
            "egg-info" => "PKG-INFO",
            _ => return None,
        };
        let read = |name: &str| fs::read_to_string(metadata.join(name)).unwrap_or_default();
        let text = read(about);
        let headers = |name| {
            text.lines().take_while(|line| !line.is_empty()).filter_map(move |line| line.strip_prefix(name))
        };
        let name = normalized(headers("Name:").next()?);
        let mut top_level: Vec<String> = read("top_level.txt").split_whitespace().map(String::from).collect();
        if top_level.is_empty() {
            top_level.push(name.clone());
        }
        let egg_requires = read("requires.txt");
        let requires = headers("Requires-Dist:")
            .filter(|line| line.split_once(';').is_none_or(|(_, marker)| !marker.contains("extra")))
            .chain(egg_requires.lines().take_while(|line| !line.starts_with('[')));
        let mut found = Self {
            name,
            version: headers("Version:").next().unwrap_or_default().trim().into(),
            folder: folder.path.clone(),
            files: read("RECORD").lines().filter_map(recorded_path).collect(),
            requires: requires.map(normalized).collect(),
            projects: Vec::new(),
            top_level,
            is_installed: folder.is_installed,
        };
        if found.files.is_empty() {
            found.add_unrecorded(&metadata.join(about));
        } else if folder.is_installed {
            found.add_projects();
        }
        Some(found)
    }

    /// Debian installs with no RECORD. Outside a folder of packages, such metadata is what a build left in a project.
    fn add_unrecorded(&mut self, about: &Path) {
        if !(self.is_installed
            && (self.folder.ends_with("site-packages") || self.folder.ends_with("dist-packages")))
        {
            return self.projects.push(self.folder.clone());
        }
        let mut paths = vec![about.to_owned()];
        for name in &self.top_level {
            paths.push(self.folder.join(format!("{name}.py")));
            paths.extend(files_below(&self.folder.join(name)));
        }
        let relative = paths.iter().filter_map(|path| path.strip_prefix(&self.folder).ok()?.to_str());
        self.files = relative.filter(|path| is_plain(path)).map(String::from).collect();
    }

    /// An editable install names its project in a `.pth` file.
    fn add_projects(&mut self) {
        for file in self.files.iter().filter(|file| file.ends_with(".pth")) {
            let text = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            self.projects.extend(text.lines().map(PathBuf::from).filter(|path| path.is_absolute()));
        }
    }

    /// Whether it has the module whose path, less the suffix, is `stem`.
    pub fn has_module(&self, stem: &str) -> bool {
        let module = format!("{stem}.");
        self.files.contains(&format!("{stem}/__init__.py"))
            || self.files.range(module.clone()..).next().is_some_and(|file| file.starts_with(&module))
    }

    /// What the sandbox can use, each with its name. Of a distribution with native code, that is only the modules.
    pub fn usable_files(&self) -> impl Iterator<Item = (&String, PathBuf)> {
        let is_native = self.files.iter().any(|file| file.ends_with(".so"));
        let real_folder = self.folder.canonicalize().unwrap_or_default();
        self.files.iter().filter_map(move |name| {
            let path = self.folder.join(name);
            let is_usable = !is_native || has_suffix(&path, "py") || path.ends_with("METADATA");
            // Installers such as uv and Nix make links of their own.
            let is_safe =
                || if self.is_installed { path.is_file() } else { is_inside(&real_folder, Path::new(name)) };
            (is_usable && is_safe()).then_some((name, path))
        })
    }
}

/// The name with which a requirement starts, in one spelling.
fn normalized(requirement: &str) -> String {
    let is_of_name = |character: &char| character.is_ascii_alphanumeric() || "-_.".contains(*character);
    let name: String = requirement.trim().chars().take_while(is_of_name).collect();
    name.to_lowercase().replace(['-', '.'], "_")
}

/// The path of a line of RECORD, which is CSV of a path, a hash and a size.
fn recorded_path(line: &str) -> Option<String> {
    let path = line.rsplitn(3, ',').nth(2)?.trim_matches('"');
    // The second names an editable install's project, which is no concern of the job's.
    let is_wanted = !path.ends_with(".pyc") && !path.ends_with("/direct_url.json");
    (is_wanted && is_plain(path)).then(|| path.into())
}

/// Whether a path stays below its folder, and has no hidden part.
fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
}
