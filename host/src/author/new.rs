//! `mrhost new`: a working project, with its own copy of the SDK, which is on no registry.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};

// These are links into the workspace. They lead past the manifests, as `cargo package` leaves out any folder
// that holds a Cargo.toml.
static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/sdk");
static DERIVE: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/derive");
static WIRE: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/wire");
const LICENSE: &str = include_str!("../../embedded/LICENSE");

/// Makes the folder `name` in the current one, and prints what to do next.
pub fn create(name: &str, python: bool) -> Result<()> {
    check_name(name, python)?;
    let folder = Path::new(name);
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("`{name}` already exists; choose another name, or remove it")
        }
        other => other.with_context(|| format!("cannot make the folder `{name}`"))?,
    }
    let written = if python { write_python(folder) } else { write_rust(folder, name) };
    // Half a project would only stand in the way of the next try.
    written.inspect_err(|_| _ = fs::remove_dir_all(folder))?;

    let (source, steps) = match python {
        true => ("job.py", "python3 -m unittest\n    mrhost run job.py".into()),
        false => ("src/lib.rs", format!("cargo test\n    mrhost build\n    mrhost run {name}.wasm")),
    };
    // The project is made whether or not anyone reads this.
    _ = writeln!(
        std::io::stdout(),
        "Made a word count in {name}/{source}. Next:\n\n    cd {name}\n    {steps} {source}"
    );
    Ok(())
}

fn check_name(name: &str, python: bool) -> Result<()> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    ensure!(
        name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_plain),
        "{name:?} cannot name a project: start with a letter, and use only ASCII letters, digits, - and _"
    );
    let is_taken = ["mrhost-sdk", "mrhost-sdk-derive", "mrhost-wire"].contains(&&*name.replace('_', "-"));
    ensure!(python || !is_taken, "{name:?} cannot name a project: a crate of the SDK has that name");
    Ok(())
}

fn write_rust(folder: &Path, name: &str) -> Result<()> {
    let manifest = include_str!("../../templates/rust/project.toml").replace("{name}", name);
    let workspace = include_str!("../../templates/rust/sdk-workspace.toml")
        .replace("{version}", env!("CARGO_PKG_VERSION"))
        .replace("{rust-version}", env!("CARGO_PKG_RUST_VERSION"));
    let files = [
        ("Cargo.toml", manifest.as_str()),
        (".gitignore", include_str!("../../templates/rust/gitignore")),
        (".cargo/config.toml", include_str!("../../templates/rust/config.toml")),
        ("src/lib.rs", include_str!("../../templates/rust/lib.rs")),
        ("sdk/Cargo.toml", &workspace),
        ("sdk/LICENSE", LICENSE),
        ("sdk/guest-sdk/Cargo.toml", include_str!("../../embedded/sdk.toml")),
        ("sdk/guest-sdk/plugin.wit", mrhost_wire::WIT),
        ("sdk/guest-sdk/derive/Cargo.toml", include_str!("../../embedded/derive.toml")),
        ("sdk/wit/Cargo.toml", include_str!("../../embedded/wire.toml")),
        ("sdk/wit/plugin.wit", mrhost_wire::WIT),
    ];
    write_files(folder, &files)?;
    for (path, sources) in [("guest-sdk/src", &SDK), ("guest-sdk/derive/src", &DERIVE), ("wit/src", &WIRE)] {
        let path = folder.join("sdk").join(path);
        fs::create_dir(&path)
            .and_then(|()| sources.extract(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn write_python(folder: &Path) -> Result<()> {
    let files = [
        (".gitignore", include_str!("../../templates/python/gitignore")),
        ("job.py", include_str!("../../templates/python/job.py")),
        ("test_job.py", include_str!("../../templates/python/test_job.py")),
        ("mrhost/LICENSE", LICENSE),
    ];
    write_files(folder, &files)?;
    write_files(folder, mrhost_guests::python::SDK)
}

fn write_files(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    mrhost_guests::python::write_files(folder, files)
        .with_context(|| format!("cannot write in {}", folder.display()))
}
