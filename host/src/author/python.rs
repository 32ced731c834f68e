//! Builds a Python project into a component, with componentize-py.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use mrhost_guests::python::{self, COMPONENTIZE_PY, SDK, Script, Search, Sources};

const ROLES: [&str; 5] = ["mapper", "combiner", "partitioner", "reducer", "pipeline"];
/// The custom section, at the end of a component, that holds a hash of all that it was built from.
const STAMP_SECTION: &str = "mrhost-sources-1";

/// Builds the `job.py` in `folder`. The component has the folder's name, and goes there or into `out_dir`.
/// One that was built from the same files is left as it is; otherwise `on_start` is called.
pub fn build(folder: &Path, out_dir: Option<&Path>, on_start: impl FnOnce()) -> Result<PathBuf> {
    let job = folder.join("job.py");
    ensure!(
        job.is_file(),
        "there is no Cargo.toml or job.py in {}; `mrhost new NAME` makes a project",
        folder.display()
    );
    let source = fs::read(&job).with_context(|| format!("cannot read {}", job.display()))?;
    let project = folder.canonicalize()?;
    let out_dir = out_dir.unwrap_or(folder);
    let mut name = project.file_name().unwrap_or("job".as_ref()).to_owned();
    name.push(".wasm");
    let component = out_dir.join(name);
    let stamp = stamp_section(&project)?;
    if fs::read(&component).is_ok_and(|built| built.ends_with(&stamp)) {
        return Ok(component);
    }

    on_start();
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    python::write_files(&scratch.path().join("sdk"), SDK).context("cannot write to a temporary folder")?;

    // The world must be fixed before the job's code runs, and only that code knows its roles for sure.
    let mut output = componentize(&project, scratch.path(), &guess_roles(&String::from_utf8_lossy(&source)))?;
    if let Some(roles) = message(&output, "roles") {
        output = componentize(&project, scratch.path(), &roles.split(' ').collect::<Vec<_>>())?;
    }
    if let Some(error) = message(&output, "error") {
        bail!("cannot load {}:\n{error}", job.display());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "componentize-py failed (mrhost needs {COMPONENTIZE_PY}):\n{}",
        errors.trim()
    );

    let built = fs::read(scratch.path().join("job.wasm")).context("componentize-py made no component")?;
    fs::create_dir_all(out_dir)
        .and_then(|()| fs::write(&component, [built, stamp].concat()))
        .with_context(|| format!("cannot write {}", component.display()))?;
    Ok(component)
}

fn stamp_section(project: &Path) -> Result<Vec<u8>> {
    let search = Search { python_path: &[], unsandboxed: true };
    let mut hasher = Sources::of_job(&Script::find(project)?, search, u64::MAX)?.digest();
    hasher.update(python::fingerprint(&[SDK, &[("wit", mrhost_wire::WIT)]].concat()).as_bytes());
    // The top level of the job runs during the build, and may read any file of the project.
    let entries =
        WalkDir::new(project).min_depth(1).sort_by_file_name().into_iter().filter_entry(may_be_read);
    for entry in entries.flatten().filter(|entry| entry.path().is_file()) {
        hasher.update(entry.path().as_os_str().as_encoded_bytes());
        if entry.path().extension().is_some_and(|suffix| suffix == "py") {
            hasher.update(&fs::read(entry.path()).unwrap_or_default());
        } else {
            hasher.update(&python::stamp(entry.path()));
        }
    }
    // Both lengths are below 128, so each takes one byte.
    let content =
        [&[STAMP_SECTION.len() as u8], STAMP_SECTION.as_bytes(), hasher.finalize().as_bytes()].concat();
    Ok([&[0, content.len() as u8], &content[..]].concat())
}

/// Leaves out what tools and jobs put in a project.
fn may_be_read(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_made = name.starts_with('.') || name.ends_with(".wasm") || name == "__pycache__";
    !is_made && !["_SUCCESS", "pyvenv.cfg"].iter().any(|mark| entry.path().join(mark).exists())
}

/// The roles that the decorators in `source` name. A wrong guess costs a second build.
fn guess_roles(source: &str) -> Vec<&'static str> {
    let decorators = source.lines().filter_map(|line| line.strip_prefix('@')?.split('(').next());
    let is_named = |role: &&str| decorators.clone().any(|name| name.trim_end().ends_with(role));
    // The roles of a pipeline need no decorators, but its methods name them.
    let is_called = |role: &&str| {
        let method =
            ["map", "combine", "partition", "reduce"].into_iter().find(|verb| role.starts_with(verb));
        is_named(&"pipeline") && method.is_some_and(|method| source.contains(&format!(".{method}(")))
    };
    ROLES.into_iter().filter(|role| is_named(role) || is_called(role)).collect()
}

fn componentize(project: &Path, scratch: &Path, roles: &[&str]) -> Result<Output> {
    let exports: String = roles.iter().map(|role| format!("export {role}; ")).collect();
    fs::write(
        scratch.join("job.wit"),
        format!("{}\nworld job {{ import host; {exports}}}\n", mrhost_wire::WIT),
    )?;
    let mut command = python::componentize_py()?;
    command.args(["--world", "job", "--wit-path"]).arg(scratch.join("job.wit"));
    command.args(["componentize", "mrhost._component", "--output"]).arg(scratch.join("job.wasm"));
    // This binary's SDK comes before the project's copy, so that the two sides of `message` always agree.
    command.arg("--python-path").arg(scratch.join("sdk")).arg("--python-path").arg(project);
    command.output().context("cannot run componentize-py")
}

/// What the SDK said when it stopped the build, if it did so for the reason `kind`.
fn message(output: &Output, kind: &str) -> Option<String> {
    let errors = String::from_utf8_lossy(&output.stderr);
    let (_, rest) = errors.split_once(&format!("<mrhost-{kind}>"))?;
    Some(rest.split_once(&format!("</mrhost-{kind}>"))?.0.to_owned())
}
