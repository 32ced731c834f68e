//! `mrhost build`.

use std::path::Path;

use super::console::Console;
use mrhost_base::control::{Canceller, Control};
use mrhost_base::error::{Error, Result, error};
use mrhost_base::limits::Limits;
use mrhost_guests::guest::RoleKind;
use mrhost_guests::plugin::{Code, Loader};

pub fn build(folder: &Path, out_dir: Option<&Path>, cargo: &[String], console: &Console) -> Result<()> {
    let failed = |error: anyhow::Error| -> Error {
        error.downcast().unwrap_or_else(|error| error!(System, "{error:#}"))
    };
    let is_rust = folder.join("Cargo.toml").exists();
    let built = match is_rust {
        true => crate::author::build_rust(folder, out_dir.unwrap_or(folder), cargo, console.is_quiet()),
        false => {
            let on_start = || console.line("building with componentize-py");
            crate::author::build_python(folder, out_dir, on_start).map(|plugin| vec![plugin])
        }
    };
    for path in built.map_err(failed)? {
        let path = path.strip_prefix(".").unwrap_or(&path);
        // A Python job takes long to compile, and its SDK has looked at its roles.
        if is_rust {
            try_roles(path, console)?;
        }
        console.line(&format!("built {}", path.display()));
    }
    Ok(())
}

/// Fails for a plugin that does not load. Roles that do not fit each other may still serve in other jobs.
fn try_roles(path: &Path, console: &Console) -> Result<()> {
    let control = Control::new(Limits::default(), Canceller::default(), None);
    let plugin = Loader::new(&control).load(&Code::File(path.into()))?;
    let emitted = plugin.role(None, RoleKind::Mapper).map(|mapper| &mapper.description.inputs[0].emits);
    if let Some((emitted, reducer)) = emitted.zip(plugin.role(None, RoleKind::Reducer))
        && let Some(difference) = emitted.difference(&reducer.description.takes())
    {
        console.line(&format!("warning: the mapper does not fit {reducer}: {difference}"));
    }
    Ok(())
}
