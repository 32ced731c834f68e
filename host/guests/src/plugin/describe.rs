//! Asks loaded code for its roles, or for its pipeline and the roles of each stage.

use std::path::PathBuf;
use std::sync::Arc;

use crate::guest::graph::{self, Graph, Stage};
use crate::guest::{
    Assignment, Description, Export, Guest, Program, Role, RoleKind, Session, Surroundings, description,
};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, fail};

/// Code that can run, and has not yet said what it is.
pub struct Loaded {
    pub program: Arc<dyn Program>,
    pub exports: Vec<Export>,
    pub digest: blake3::Hash,
    pub imports: Vec<String>,
    pub contract: String,
    pub files: Vec<PathBuf>,
}

pub struct Plugin {
    /// The roles of its one stage, or of every stage of its pipeline.
    pub roles: Vec<Role>,
    pub pipeline: Option<Graph>,
    /// A component's interfaces, or the files, distributions and variables that a sandboxed script can see.
    pub imports: Vec<String>,
    /// The version of the contract that it was built for.
    pub contract: String,
    /// The files that it was loaded from, as the job names them.
    pub files: Vec<PathBuf>,
}

impl Plugin {
    pub(super) fn describe(name: &str, loaded: Loaded, control: &Control) -> Result<Self> {
        let asker = Asker { name, loaded: &loaded, surroundings: Surroundings::bare(control.clone()) };
        let mut pipeline = None;
        let roles = if loaded.exports.contains(&Export::Pipeline) {
            let (graph, memory) = asker.graph()?;
            let mut roles = asker.roles_of_stages(&graph)?;
            if graph.steps.iter().any(|step| !step.functions().is_empty()) {
                roles.push(Role {
                    memory,
                    ..asker.undescribed(RoleKind::Mapper, Some(Role::FUNCTIONS.into()))
                });
            }
            pipeline = Some(graph);
            roles
        } else {
            asker.roles()?
        };
        if roles.is_empty() && pipeline.as_ref().is_none_or(|graph| graph.steps.is_empty()) {
            fail!(
                Plugin,
                "{name} exports no mapper, combiner, partitioner or reducer; name its roles with `export!`"
            );
        }
        Ok(Self { roles, pipeline, imports: loaded.imports, contract: loaded.contract, files: loaded.files })
    }

    /// A pipeline of steps that need no code.
    pub(super) fn of_steps(json: &str) -> Result<Self> {
        let pipeline = Some(graph::parse(json)?);
        Ok(Self {
            roles: Vec::new(),
            pipeline,
            imports: Vec::new(),
            contract: String::new(),
            files: Vec::new(),
        })
    }

    /// A role of `stage`, which is none unless the plugin is a pipeline.
    pub fn role(&self, stage: Option<&str>, kind: RoleKind) -> Option<&Role> {
        self.roles.iter().find(|role| role.kind == kind && role.stage.as_deref() == stage)
    }
}

/// A component has only the random bytes that it imports. Scripts and commands always have some.
fn draws_random(imports: &[String]) -> bool {
    let is_component = imports.iter().any(|name| name.starts_with("mrhost:plugin/host"));
    // That seed is only for hash tables.
    let is_random = |name: &String| name.starts_with("wasi:random/") && !name.contains("insecure-seed");
    !is_component || imports.iter().any(is_random)
}

struct Asker<'a> {
    name: &'a str,
    loaded: &'a Loaded,
    surroundings: Arc<Surroundings>,
}

impl Asker<'_> {
    /// With the memory of an instance that has made it.
    fn graph(&self) -> Result<(Graph, u64)> {
        let session = Session::new(self.surroundings.clone(), Assignment::default());
        let ask = || -> Result<_> {
            let mut instance = self.loaded.program.start(Export::Pipeline, session)?;
            Ok((graph::parse(&instance.describe()?)?, instance.memory()))
        };
        ask().map_err(|error| error.within(format_args!("the pipeline of {}", self.name)))
    }

    fn roles(&self) -> Result<Vec<Role>> {
        let exported =
            RoleKind::ALL.into_iter().filter(|kind| self.loaded.exports.contains(&Export::Role(*kind)));
        exported.map(|kind| self.role(kind, None, 0)).collect()
    }

    fn roles_of_stages(&self, graph: &Graph) -> Result<Vec<Role>> {
        let mut roles = Vec::new();
        for stage in &graph.stages {
            for kind in RoleKind::ALL.into_iter().filter(|kind| stage.has(*kind)) {
                roles.push(match kind {
                    RoleKind::Mapper => self.mapper_of_all_reads(stage)?,
                    _ => self.role(kind, Some(stage), 0)?,
                });
            }
        }
        Ok(roles)
    }

    /// A stage has a mapper for each dataset that it reads. To tasks they are one mapper with so many inputs.
    fn mapper_of_all_reads(&self, stage: &Stage) -> Result<Role> {
        let mut all = self.role(RoleKind::Mapper, Some(stage), 0)?;
        for read in 1..stage.reads.len() {
            let Description { inputs, parameters, .. } =
                self.role(RoleKind::Mapper, Some(stage), read)?.description;
            all.description.inputs.extend(inputs);
            all.description.parameters.extend(parameters);
        }
        if all.description.inputs.len() != stage.reads.len() {
            fail!(Plugin, "{all} must describe one input for each dataset that the stage reads");
        }
        Ok(all)
    }

    fn undescribed(&self, kind: RoleKind, stage: Option<String>) -> Role {
        Role {
            kind,
            path: self.name.into(),
            stage,
            digest: self.loaded.digest,
            description: Description::default(),
            memory: 0,
            draws_random: draws_random(&self.loaded.imports),
            program: self.loaded.program.clone(),
        }
    }

    fn role(&self, kind: RoleKind, stage: Option<&Stage>, read: usize) -> Result<Role> {
        let mut role = self.undescribed(kind, stage.map(|stage| stage.name.clone()));
        let mut guest = Guest::start(&role, &self.surroundings, Assignment::new(kind, 0).with("read", read))?;
        let json = guest.describe()?;
        let memory = guest.memory();
        drop(guest);
        let limits = &self.surroundings.control.limits;
        role.description = description::parse(&json, kind, limits).map_err(|error| error.within(&role))?;
        role.memory = memory;
        Ok(role)
    }
}
