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
        let pipeline = loaded.exports.contains(&Export::Pipeline).then(|| asker.graph()).transpose()?;
        let roles = match &pipeline {
            Some(graph) => asker.roles_of_stages(graph)?,
            None => asker.roles()?,
        };
        if roles.is_empty() {
            fail!(
                Plugin,
                "{name} exports no mapper, combiner, partitioner or reducer; name its roles with `export!`"
            );
        }
        Ok(Self { roles, pipeline, imports: loaded.imports, contract: loaded.contract, files: loaded.files })
    }

    /// A role of `stage`, which is none unless the plugin is a pipeline.
    pub fn role(&self, stage: Option<&str>, kind: RoleKind) -> Option<&Role> {
        self.roles.iter().find(|role| role.kind == kind && role.stage.as_deref() == stage)
    }
}

struct Asker<'a> {
    name: &'a str,
    loaded: &'a Loaded,
    surroundings: Arc<Surroundings>,
}

impl Asker<'_> {
    fn graph(&self) -> Result<Graph> {
        let session = Session::new(self.surroundings.clone(), Assignment::default());
        let ask = || graph::parse(&self.loaded.program.start(Export::Pipeline, session)?.describe()?);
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

    fn role(&self, kind: RoleKind, stage: Option<&Stage>, read: usize) -> Result<Role> {
        let mut role = Role {
            kind,
            path: self.name.into(),
            stage: stage.map(|stage| stage.name.clone()),
            digest: self.loaded.digest,
            description: Description::default(),
            memory: 0,
            program: self.loaded.program.clone(),
        };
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
