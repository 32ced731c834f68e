//! What the tasks of one round of a stage share.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::table::Prepared;
use super::{Budget, Ledger};
use crate::plan::{Span, Stage};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, error};
use mrhost_guests::guest::{Assignment, Fault, Guest, Role, RoleKind, Surroundings};
use mrhost_shuffle::Store;
use mrhost_storage::Source;

/// What sets one round of one stage apart, beyond what the plan says.
#[derive(Clone, Serialize, Deserialize)]
pub struct RoundId {
    /// The last of its span.
    pub stage: usize,
    pub span: Span,
    /// Counted from 1.
    pub number: u32,
    pub seed: u64,
    /// The side files that earlier stages made.
    pub side_files: BTreeMap<String, Source>,
}

#[derive(Clone)]
pub struct Round<'s> {
    pub id: Arc<RoundId>,
    pub stage: &'s Stage,
    /// Where each task is entered when it has finished.
    pub ledger: Arc<Ledger>,
    pub surroundings: Arc<Surroundings>,
    pub store: Arc<Store>,
    pub budget: Budget,
    /// How many keys to sample from the mappers' output.
    pub sample_size: usize,
    /// The named outputs that later stages read.
    pub names_read: Vec<String>,
    /// Why no other named output can be written, if none can.
    pub refuses_names: Option<String>,
    /// As in the job's settings.
    pub lazy_output: bool,
    /// For a stage of a table.
    pub prepared: Arc<Prepared>,
}

impl Round<'_> {
    pub fn control(&self) -> &Control {
        &self.surroundings.control
    }

    pub fn start<'r>(&self, role: &'r Role, plays: RoleKind, seed: u64) -> Result<Guest<'r>> {
        Guest::start(role, &self.surroundings, Assignment::new(plays, seed))
    }

    /// The same work for a task that has timed out. `--timeout` is for one record, and the host cannot see how far
    /// a guest is in a batch, so such a task runs again with one record to a batch.
    pub fn slowed(&self) -> Self {
        let surroundings = Surroundings { is_slow: true, ..Surroundings::clone(&self.surroundings) };
        Self { surroundings: Arc::new(surroundings), ..self.clone() }
    }

    pub fn is_slow(&self) -> bool {
        self.surroundings.is_slow
    }

    /// The size at which a batch for a reducer is sent.
    pub fn batch_size(&self) -> usize {
        if self.is_slow() { 1 } else { mrhost_wire::batch::SIZE }
    }

    /// Whether the mapper may fold pairs itself: it has the combiner's code, and nothing must see each pair first.
    /// A slow one may not, since each role is due a `--timeout` of its own.
    pub fn may_fold(&self) -> bool {
        let (Some(mapper), Some(combiner)) = (&self.stage.mapper, &self.stage.combiner) else { return false };
        let is_own = combiner.kind == RoleKind::Combiner && combiner.digest == mapper.digest;
        is_own && self.stage.partitioner.is_none() && !self.stage.cuts_by_sample() && !self.is_slow()
    }

    /// Checks the name of an output that the stage's last role emits to.
    pub fn check_output(&self, name: &str) -> Result<(), Fault> {
        mrhost_formats::output::check_name(name).map_err(|why| Fault::rule(&why))?;
        match &self.refuses_names {
            Some(why) if !name.is_empty() && !self.names_read.iter().any(|read| read == name) => {
                Err(Fault::broke(error!(Call, "it wrote to the named output `{name}`, {why}")))
            }
            _ => Ok(()),
        }
    }

    /// Checks that no pair of a batch is too large.
    pub fn check_sizes(&self, batch: &[u8]) -> Result<(), Fault> {
        let most = self.control().limits.record_size();
        if batch.len() <= most {
            return Ok(());
        }
        mrhost_wire::batch::each_pair(batch, |key, value| {
            if key.len() + value.len() > most {
                return Err(Fault::broke(mrhost_base::limits::oversized(most)));
            }
            Ok(())
        })
    }
}
