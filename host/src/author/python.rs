//! Builds a Python project into a component, with componentize-py.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};

const ROLES: [&str; 4] = ["mapper", "combiner", "partitioner", "reducer"];
/// The version that the SDK is tested with.
const REQUIREMENT: &str = "componentize-py==0.25.1";

/// Builds the `job.py` in `folder`. The component has the folder's name, and goes there or into `out_dir`.
pub fn build(folder: &Path, out_dir: Option<&Path>) -> Result<PathBuf> {
    let job = folder.join("job.py");
    ensure!(
        job.is_file(),
        "there is no Cargo.toml or job.py in {}; `mrhost new NAME` makes a project",
        folder.display()
    );
    let source = fs::read(&job).with_context(|| format!("cannot read {}", job.display()))?;
    let project = folder.canonicalize()?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    super::new::write_python_sdk(&scratch.path().join("sdk"))?;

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
        "componentize-py failed (mrhost needs {REQUIREMENT}):\n{}",
        errors.trim()
    );

    let out_dir = out_dir.unwrap_or(folder);
    let mut name = project.file_name().unwrap_or("job".as_ref()).to_owned();
    name.push(".wasm");
    let component = out_dir.join(name);
    fs::create_dir_all(out_dir)
        .and_then(|()| fs::copy(scratch.path().join("job.wasm"), &component))
        .with_context(|| format!("cannot write {}", component.display()))?;
    Ok(component)
}

/// The roles that the decorators in `source` name. A wrong guess costs a second build.
fn guess_roles(source: &str) -> Vec<&'static str> {
    let decorators = source.lines().filter_map(|line| line.strip_prefix('@')?.split('(').next());
    let is_named = |role: &&str| decorators.clone().any(|name| name.trim_end().ends_with(role));
    ROLES.into_iter().filter(is_named).collect()
}

fn componentize(project: &Path, scratch: &Path, roles: &[&str]) -> Result<Output> {
    let exports: String = roles.iter().map(|role| format!("export {role}; ")).collect();
    fs::write(
        scratch.join("job.wit"),
        format!("{}\nworld job {{ import host; {exports}}}\n", mrhost_wire::WIT),
    )?;
    let mut command = Command::new("componentize-py");
    command.args(["--quiet", "--world", "job", "--wit-path"]).arg(scratch.join("job.wit"));
    command.args(["componentize", "mrhost._component", "--output"]).arg(scratch.join("job.wasm"));
    // This binary's SDK comes before the project's copy, so that the two sides of `message` always agree.
    command.arg("--python-path").arg(scratch.join("sdk")).arg("--python-path").arg(project);
    match command.env("RUST_BACKTRACE", "0").output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "a Python job is built with componentize-py, which is not on PATH; install it with \
             `pip install {REQUIREMENT}` in an active virtual environment, or `pipx install {REQUIREMENT}`"
        ),
        other => other.context("cannot run componentize-py"),
    }
}

/// What the SDK said when it stopped the build, if it did so for the reason `kind`.
fn message(output: &Output, kind: &str) -> Option<String> {
    let errors = String::from_utf8_lossy(&output.stderr);
    let (_, rest) = errors.split_once(&format!("<mrhost-{kind}>"))?;
    Some(rest.split_once(&format!("</mrhost-{kind}>"))?.0.to_owned())
}
