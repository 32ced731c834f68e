//! Builds Rust plugins with cargo alone, and makes components of its modules.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

const TARGET: &str = "wasm32-unknown-unknown";

/// What cargo says of each thing that it built.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Artifact {
    /// The package's own name, which unlike its file's may have hyphens. An ID ends in `/NAME#1.0` or `#NAME@1.0`.
    fn name(&self) -> &str {
        if self.target.kind == ["example"] {
            return &self.target.name;
        }
        let (place, fragment) = self.package_id.rsplit_once('#').unwrap_or_default();
        fragment
            .split_once('@')
            .map_or_else(|| place.rsplit('/').next().unwrap_or_default(), |(name, _)| name)
    }
}

pub fn build(folder: &Path, out_dir: &Path, arguments: &[String], quiet: bool) -> Result<Vec<PathBuf>> {
    check_target(folder)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    cargo.args(quiet.then_some("--quiet")).args(arguments);
    let profile = named_profile(arguments);
    if profile.is_none() && !arguments.iter().any(|argument| argument == "--release") {
        cargo.arg("--release");
    }
    cargo.args(overflow_checks(profile.unwrap_or("release")));
    let output = cargo.current_dir(folder).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");

    let mut built = Vec::new();
    for artifact in output
        .stdout
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
    {
        let Some(module) =
            artifact.filenames.iter().find(|file| file.extension().is_some_and(|suffix| suffix == "wasm"))
        else {
            continue;
        };
        let component = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(&std::fs::read(module)?)
            .and_then(|mut encoder| encoder.encode());
        let component =
            component.with_context(|| format!("cannot make a component of {}", module.display()))?;
        let path = out_dir.join(format!("{}.wasm", artifact.name()));
        std::fs::create_dir_all(out_dir)
            .and_then(|()| std::fs::write(&path, component))
            .with_context(|| format!("cannot write {}", path.display()))?;
        built.push(path);
    }
    ensure!(
        !built.is_empty(),
        "cargo built no module; a plugin's Cargo.toml needs `crate-type = [\"cdylib\"]` under [lib]"
    );
    Ok(built)
}

fn named_profile(arguments: &[String]) -> Option<&str> {
    let mut arguments = arguments.iter();
    let flag = arguments.find(|argument| argument.starts_with("--profile"))?;
    flag.strip_prefix("--profile=").or(arguments.next().map(String::as_str))
}

/// Has overflow panic, whatever the project's profile says: a sum that wrapped would be a wrong answer. The SDK
/// checks where it needs to.
fn overflow_checks(profile: &str) -> [String; 3] {
    [
        format!("--config=profile.{profile}.overflow-checks=true"),
        format!("--config=profile.{profile}.package.mrhost-sdk.overflow-checks=false"),
        format!("--config=profile.{profile}.package.mrhost-wire.overflow-checks=false"),
    ]
}

fn check_target(folder: &Path) -> Result<()> {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let asked = Command::new(rustc)
        .args(["--print", "target-libdir", "--target", TARGET])
        .current_dir(folder)
        .stderr(Stdio::inherit())
        .output();
    let answer = asked.context("cannot run rustc; install Rust from https://rustup.rs")?;
    ensure!(answer.status.success(), "rustc failed");
    if !Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir() {
        bail!(
            "this Rust toolchain has no {TARGET} target. Add it with\n    rustup target add {TARGET}\n\
             or, without rustup, make a toolchain that has it and put it first on PATH:\n    \
             micromamba create -p ~/rust-wasm -c conda-forge rust rust-std-{TARGET}\n    export PATH=~/rust-wasm/bin:$PATH"
        );
    }
    Ok(())
}
