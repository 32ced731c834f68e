//! A plan whose code is loaded and whose side files are open, on the machine that runs its tasks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::plan::{Output, Plan, Resources, Span, Stage};
use crate::task::{Budget, Round, RoundId};
use mrhost_base::control::Control;
use mrhost_base::error::Result;
use mrhost_base::memory::Reservation;
use mrhost_formats::input::Input;
use mrhost_formats::output::Layout;
use mrhost_guests::guest::Surroundings;
use mrhost_guests::plugin::Loader;
use mrhost_shuffle::Store;
use mrhost_storage::SideFile;

/// Arrow's arrays come and go too fast to be reserved one by one, and leave gaps in the heap. So a job with tables
/// sets a quarter of its pool aside for them, up to this.
const FOR_ARRAYS: u64 = 64 << 20;

pub struct LoadedPlan {
    pub plan: Plan,
    pub control: Control,
    pub resources: Resources,
    /// One for each of the plan's readings.
    pub inputs: Vec<Arc<Input>>,
    /// The user's side files.
    pub files: BTreeMap<String, Arc<SideFile>>,
    loader: Mutex<Loader>,
    pub temp_dir: PathBuf,
    pub store: Arc<Store>,
    _for_arrays: Reservation,
    /// As in a [`Layout`], once the inputs are found.
    pub(crate) has_local_times: OnceLock<bool>,
}

impl LoadedPlan {
    pub fn new(plan: Plan, loader: Loader, resources: Resources) -> Result<Self> {
        let control = loader.control.clone();
        let temp_dir = plan.settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let mut files = BTreeMap::new();
        for (name, path) in &plan.settings.files {
            files.insert(name.clone(), Arc::new(SideFile::open(loader.locate(path), &temp_dir)?));
        }
        let store = Store::new(temp_dir.clone(), resources.memory);
        let has_tables = plan.stages.iter().any(|stage| stage.table.is_some());
        let for_arrays = if has_tables { FOR_ARRAYS.min(resources.memory / 4) } else { 0 };
        let inputs = plan.readings.iter().enumerate().map(|(number, reading)| Input {
            number,
            earns_quota: reading.is_users,
            pool: Some(store.pool().clone()),
            ..Input::new(reading.of.clone(), reading.options.clone(), &control)
        });
        Ok(Self {
            inputs: inputs.map(Arc::new).collect(),
            _for_arrays: store.pool().reserve(for_arrays as usize)?,
            store,
            has_local_times: OnceLock::new(),
            loader: Mutex::new(loader),
            plan,
            control,
            resources,
            files,
            temp_dir,
        })
    }

    /// A stage with its roles loaded.
    pub fn stage(&self, span: &Span) -> Result<Stage> {
        self.plan.stage_of(span).with_roles(|name| name.load(&mut self.loader.lock()))
    }

    /// How an output is written, given what the inputs hold.
    pub(crate) fn layout(&self, output: &Output) -> Result<Layout> {
        let mut layout = self.plan.layout(output)?;
        layout.has_local_times = self.has_local_times.get() == Some(&true);
        Ok(layout)
    }

    /// The files that its code was loaded from: what the job calls each, and where it is.
    pub fn code_files(&self) -> BTreeMap<PathBuf, PathBuf> {
        let loader = self.loader.lock();
        loader.files().map(|name| (name.clone(), loader.locate(name).into())).collect()
    }

    /// What the tasks of a round share. `stage` is its stage, with the roles loaded.
    pub(crate) fn round<'s>(&self, stage: &'s Stage, id: RoundId) -> Round<'s> {
        let mut files = self.files.clone();
        for (name, source) in &id.side_files {
            files.insert(name.clone(), Arc::new(SideFile(source.clone())));
        }
        let surroundings = Surroundings {
            control: self.control.clone(),
            parameters: stage.parameters.clone(),
            files,
            properties: vec![("reducers", stage.reducers.to_string()), ("round", id.number.to_string())],
            // Which stage a function runs in depends on the memory, so its seed must not.
            seed: if stage.table.is_some() { 0 } else { id.seed },
            is_slow: false,
        };
        Round {
            stage,
            surroundings: Arc::new(surroundings),
            store: self.store.clone(),
            budget: Budget::new(self.resources.memory, self.resources.threads, stage),
            sample_size: self.sample_size(stage),
            names_read: self.plan.names_read(id.stage),
            refuses_names: self.why_no_names(id.stage).map(String::from),
            lazy_output: self.plan.settings.lazy_output,
            id: Arc::new(id),
            ledger: Arc::default(),
            prepared: Arc::default(),
        }
    }

    fn sample_size(&self, stage: &Stage) -> usize {
        match stage.reducers {
            // A few hundred keys to a part balance it within some percent.
            _ if stage.cuts_by_sample() => (500 * stage.reducers as usize).clamp(16_384, 100_000),
            1.. if !self.plan.settings.reports.is_empty() && stage.table.is_none() => 4096,
            _ => 0,
        }
    }

    fn why_no_names(&self, index: usize) -> Option<&'static str> {
        match self.plan.settings.output {
            _ if !self.plan.publishes_names(index) => Some("which only the last stage can do"),
            None => Some("which needs a folder; add -o DIR"),
            Some(_) => None,
        }
    }
}
