//! The limits that all tasks of a job use up together.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result, fail};
use crate::limits::Limits;
use crate::size;

/// Without `--max-emit`, a job may hold this much, and `GROWTH` times the job's input.
const FREE_OUTPUT: u64 = 4 << 30;
const GROWTH: u64 = 100;

/// Clones share what is used.
#[derive(Clone)]
pub struct Quotas {
    max_emit: Option<u64>,
    max_bad_records: u64,
    max_output_files: u64,
    used: Arc<Used>,
}

#[derive(Default)]
struct Used {
    consumed: AtomicU64,
    emitted: AtomicU64,
    bad_records: AtomicU64,
    output_files: AtomicU64,
}

impl Quotas {
    pub fn new(limits: &Limits) -> Self {
        Self {
            max_emit: limits.max_emit,
            max_bad_records: limits.max_bad_records,
            max_output_files: limits.max_output_files,
            used: Arc::default(),
        }
    }

    /// Starts the quotas of a stage. The bytes that the job has `held` on from earlier stages count as emitted.
    pub fn begin_stage(&self, held: u64) {
        self.used.emitted.store(held, Relaxed);
        self.used.output_files.store(0, Relaxed);
    }

    /// Raises the default quota of output for bytes of the job's own input.
    pub fn consume(&self, bytes: u64) {
        self.used.consumed.fetch_add(bytes, Relaxed);
    }

    pub fn consumed(&self) -> u64 {
        self.used.consumed.load(Relaxed)
    }

    /// Counts bytes that a plugin printed, or emitted to the shuffle or the output.
    pub fn emit(&self, bytes: u64) -> Result<()> {
        self.allow_emitted(self.used.emitted.fetch_add(bytes, Relaxed) + bytes)
    }

    /// Fails if `bytes` are more than the job may hold.
    pub fn allow_emitted(&self, bytes: u64) -> Result<()> {
        let earned = || self.consumed().saturating_mul(GROWTH).saturating_add(FREE_OUTPUT);
        let most = self.max_emit.unwrap_or_else(earned);
        if bytes > most {
            fail!(Limit, "more than {} was emitted; --max-emit raises that", size::show(most));
        }
        Ok(())
    }

    /// Takes back what a discarded attempt counted.
    pub fn refund(&self, consumed: u64, emitted: u64) {
        self.used.consumed.fetch_sub(consumed, Relaxed);
        self.used.emitted.fetch_sub(emitted, Relaxed);
    }

    /// Counts a bad record. `error` tells of it, should it be one too many.
    pub fn skip_bad_record(&self, error: impl FnOnce() -> Error) -> Result<()> {
        match self.max_bad_records {
            most if self.used.bad_records.fetch_add(1, Relaxed) < most => Ok(()),
            0 => Err(error().note("--max-bad-records N skips up to N such records")),
            most => {
                Err(error().note(format_args!("that is one more bad record than --max-bad-records {most}")))
            }
        }
    }

    /// Counts a file of a named output or a partition.
    pub fn add_output_file(&self) -> Result<()> {
        self.allow_output_file(self.used.output_files.fetch_add(1, Relaxed))
    }

    /// Fails unless there may be one more such file than `existing`.
    pub fn allow_output_file(&self, existing: u64) -> Result<()> {
        let most = self.max_output_files;
        if existing >= most {
            fail!(
                Limit,
                "the output needs more than {most} files, as each task writes one for each named output or \
                 partition that it has rows for; use fewer reducers (-r) or a larger --split-size, or raise \
                 --max-output-files"
            );
        }
        Ok(())
    }
}
