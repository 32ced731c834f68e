//! `mrhost new` and `mrhost build`.

mod new;
mod python;
mod rust;

use std::io::Write;
use std::path::Path;

pub use new::create;

/// Builds the plugins of the project in `folder`. `cargo` are further arguments for a Rust project's build.
pub fn build(folder: &Path, out_dir: Option<&Path>, cargo: &[String]) -> anyhow::Result<()> {
    let built = match folder.join("Cargo.toml").exists() {
        true => rust::build(folder, out_dir.unwrap_or(folder), cargo)?,
        false => vec![python::build(folder, out_dir)?],
    };
    for plugin in built {
        _ = writeln!(std::io::stderr(), "built {}", plugin.strip_prefix(".").unwrap_or(&plugin).display());
    }
    Ok(())
}
