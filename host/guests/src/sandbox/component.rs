//! Compiles a component, and links it to the contract.

use std::collections::BTreeMap;
use std::sync::Arc;

use semver::Version;
use wasmtime::component::{InstancePre, Linker};

use super::instance::Running;
use super::state::State;
use super::wasi::preview2;
use super::{bzip2, cache, engine, imports};
use crate::guest::{Export, Fault, Files, Instance, Invocation, Program, Session};
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};

/// The version of the WIT package that this host implements. The contract only grows, so it also runs the earlier
/// versions of its series.
pub const CONTRACT: Version = Version::new(0, 1, 1);
const PACKAGE: &str = "mrhost:plugin/";

#[derive(Clone)]
pub struct Component {
    pub imports: Vec<String>,
    /// The newest version of the contract that it names.
    pub contract: String,
    pub(super) interfaces: Vec<String>,
    pub(super) linked: InstancePre<State>,
    pub(super) files: Option<Arc<Files>>,
    invocation: Invocation,
}

impl Component {
    pub fn compile(bytes: &[u8]) -> Result<Self> {
        let engine = engine::engine()?;
        let component: wasmtime::component::Component = cache::compile(engine, bytes)?;
        let shape = component.component_type();
        let imports: Vec<String> = shape.imports(engine).map(|(name, _)| name.into()).collect();
        let interfaces: Vec<String> = shape.exports(engine).map(|(name, _)| name.into()).collect();
        let contract = newest_contract(imports.iter().chain(&interfaces))?;

        let is_host = |name: &str| name.starts_with(&format!("{PACKAGE}host@"));
        let is_offered =
            |name: &str| is_host(name) || preview2::is_standard(name) || name == bzip2::INTERFACE;
        if let Some(name) = imports.iter().find(|name| !is_offered(name)) {
            fail!(Plugin, "it imports `{}`, which the sandbox does not offer", excerpt(name));
        }
        let link = || {
            let mut linker = Linker::new(engine);
            for host in imports.iter().filter(|name| is_host(name)) {
                imports::define(&mut linker.instance(host)?)?;
            }
            if imports.iter().any(|name| name == bzip2::INTERFACE) {
                bzip2::define(&mut linker.instance(bzip2::INTERFACE)?)?;
            }
            preview2::define(&mut linker, &component)?;
            linker.instantiate_pre(&component)
        };
        let linked = link().or_error(ErrorKind::Plugin, || "its imports do not fit the contract")?;
        Ok(Self {
            imports,
            contract: contract.to_string(),
            interfaces,
            linked,
            files: None,
            invocation: Invocation::default(),
        })
    }

    /// The same code, whose instances see `files` as their root folder, and have `variables`.
    pub fn showing(&self, files: Files, variables: BTreeMap<String, String>) -> Self {
        let invocation = Invocation { arguments: Vec::new(), variables };
        Self { files: Some(Arc::new(files)), invocation, ..self.clone() }
    }

    pub fn exports(&self) -> Vec<Export> {
        Export::ALL.into_iter().filter(|export| self.interface(*export).is_some()).collect()
    }

    fn interface(&self, export: Export) -> Option<&str> {
        let prefix = format!("{PACKAGE}{}@", export.name());
        self.interfaces.iter().map(String::as_str).find(|name| name.starts_with(&prefix))
    }
}

impl Program for Component {
    fn start(&self, export: Export, session: Session) -> Result<Box<dyn Instance>, Fault> {
        let Some(interface) = self.interface(export) else {
            return Err(Fault::rule(&format!("it exports no {}", export.name())));
        };
        let mut store = State::store(self.linked.engine(), session, self.files.clone());
        store.data_mut().system.invoke(self.invocation.clone())?;
        Ok(Box::new(Running::start(&self.linked, interface, store)?))
    }
}

/// The newest version of the contract among the names of interfaces, if this host runs them all.
fn newest_contract<'n>(names: impl Iterator<Item = &'n String>) -> Result<Version> {
    let first = Version { patch: 0, ..CONTRACT };
    let mut newest = first.clone();
    for name in names.filter(|name| name.starts_with(PACKAGE)) {
        let text = name.split_once('@').map_or("none", |(_, version)| version);
        match text.parse() {
            Ok(version) if first <= version && version <= CONTRACT => newest = newest.max(version),
            _ => fail!(
                Plugin,
                "it was built for version {text} of the contract, and this mrhost has {CONTRACT}; \
                upgrade mrhost, or build the plugin with this version's SDK"
            ),
        }
    }
    Ok(newest)
}
