//! What a writer may use of its job.

use std::path::PathBuf;
use std::sync::Arc;

use mrhost_base::control::Control;
use mrhost_base::memory::Pool;

#[derive(Clone)]
pub struct Workspace {
    pub control: Control,
    /// What it holds back counts against this, if there is a job.
    pub pool: Option<Arc<Pool>>,
    /// Where rows wait until all columns are known.
    pub temp_dir: PathBuf,
}
