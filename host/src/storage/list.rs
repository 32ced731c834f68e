//! Finds the files that an argument names.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Source, s3};
use crate::error::{ErrorKind, OrError, Result, fail};

pub enum Found {
    File(Source),
    /// Standard input, `-`, or a pipe: it can be read only once.
    Stream(PathBuf),
}

impl Found {
    pub fn name(&self) -> String {
        match self {
            Self::File(source) => source.name.clone(),
            Self::Stream(path) => path.display().to_string(),
        }
    }
}

pub fn open_stream(path: &Path) -> Result<File> {
    let file = if path == "-" {
        std::io::stdin().as_fd().try_clone_to_owned().map(File::from)
    } else {
        File::open(path)
    };
    file.or_error(ErrorKind::Input, || format!("cannot read {}", path.display()))
}

/// Standard output, without the standard library's buffering by lines.
pub fn standard_output() -> Result<File> {
    std::io::stdout()
        .as_fd()
        .try_clone_to_owned()
        .map(File::from)
        .or_error(ErrorKind::System, || "cannot write to standard output")
}

/// Hadoop's rule for what a folder or glob leaves out.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    matches!(name.first(), Some(b'_' | b'.'))
}

/// The patterns that `pattern` stands for, once each `{a,b}` is spelled out.
pub(super) fn alternatives(pattern: &str) -> Result<Vec<String>> {
    const MOST: usize = 10_000;
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(next) = open.pop() {
        match next.split_once('}').and_then(|(front, after)| Some((front.rsplit_once('{')?, after))) {
            Some(((before, choices), after)) => {
                open.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")))
            }
            None => done.push(next),
        }
        if open.len() + done.len() > MOST {
            fail!(Call, "the braces in {pattern} stand for more than {MOST} patterns");
        }
    }
    Ok(done)
}

/// The files that a path, folder, glob or S3 address names, in the order of their paths' bytes.
pub fn find(argument: &Path) -> Result<Vec<Found>> {
    let name = argument.display();
    if let Some(url) = argument.to_str().filter(|url| s3::is_url(url)) {
        return Ok(s3::find(url)?.into_iter().map(Found::File).collect());
    }
    let mut roots = vec![argument.to_owned()];
    match argument.metadata() {
        _ if argument == "-" => return Ok(vec![Found::Stream(argument.into())]),
        Ok(metadata) if !metadata.is_dir() && !metadata.is_file() => {
            return Ok(vec![Found::Stream(argument.into())]);
        }
        Ok(_) => {}
        Err(_)
            if let Some(pattern) = argument.to_str().filter(|text| text.contains(['*', '?', '[', '{'])) =>
        {
            roots = matches(pattern)?;
            if roots.is_empty() {
                fail!(Call, "no file matches {name}");
            }
        }
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            fail!(Call, "the input {name} does not exist")
        }
        Err(cause) => fail!(Input, "cannot read {name}: {cause}"),
    }
    let mut files = Vec::new();
    for root in roots {
        let visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name().as_bytes());
        for entry in walkdir::WalkDir::new(root).follow_links(true).into_iter().filter_entry(visible) {
            let path = entry.or_error(ErrorKind::Input, || format!("cannot read {name}"))?.into_path();
            let metadata =
                path.metadata().or_error(ErrorKind::Input, || format!("cannot read {}", path.display()))?;
            if metadata.is_file() {
                files.push((path, metadata));
            }
        }
    }
    files.sort_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
    files.dedup_by(|(one, _), (other, _)| one == other);
    Ok(files.iter().map(|(path, metadata)| Found::File(Source::file(path, metadata))).collect())
}

fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for pattern in alternatives(pattern)? {
        // A hidden name counts only where the pattern spells it out.
        let spelled = |name: &std::ffi::OsStr| Path::new(&pattern).iter().any(|part| part == name);
        for path in
            glob::glob(&pattern).or_error(ErrorKind::Call, || format!("{pattern} is not a valid glob"))?
        {
            let path = path.or_error(ErrorKind::Input, || format!("cannot search for {pattern}"))?;
            if path.iter().all(|name| !is_hidden(name.as_bytes()) || spelled(name)) {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}
