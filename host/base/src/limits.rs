//! What a job may use. Each default is well above honest use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::size;

/// Each is set by the flag of its name, whose help says what it bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub plugin_memory: u64,
    pub timeout: Duration,
    pub max_time: Option<Duration>,
    pub max_emit: Option<u64>,
    pub max_record_size: Option<u64>,
    pub max_unpacked: Option<u64>,
    pub max_plugin_size: u64,
    pub max_log: u64,
    pub max_type_depth: u32,
    pub max_counters: usize,
    pub max_reducers: u32,
    pub max_output_files: u64,
    pub max_bad_records: u64,
    /// Whether no warning is allowed.
    pub strict: bool,
}

/// The least that `--max-record-size` defaults to.
const SMALL_RECORD_LIMIT: u64 = 16 << 20;

impl Default for Limits {
    fn default() -> Self {
        Self {
            plugin_memory: 1 << 30,
            timeout: Duration::from_secs(30),
            max_time: None,
            max_emit: None,
            max_record_size: None,
            max_unpacked: None,
            max_plugin_size: 64 << 20,
            max_log: 1 << 20,
            max_type_depth: 16,
            max_counters: 1000,
            max_reducers: 10_000,
            max_output_files: 100_000,
            max_bad_records: 0,
            strict: false,
        }
    }
}

impl Limits {
    /// Settles the defaults that follow from the memory budget.
    pub fn with_memory(mut self, memory: u64) -> Self {
        self.max_record_size.get_or_insert((memory / 8).clamp(SMALL_RECORD_LIMIT, 256 << 20));
        self
    }

    pub fn record_size(&self) -> usize {
        self.max_record_size.unwrap_or(SMALL_RECORD_LIMIT) as usize
    }

    /// The largest batch that a guest may emit: one record of the largest size, after an ordinary batch of others.
    pub fn batch_size(&self) -> usize {
        self.record_size() + (1 << 20)
    }

    /// The most that the host may make of one block of input or one emitted record.
    pub fn expanded_size(&self) -> usize {
        2 * self.record_size() + (16 << 20)
    }
}

/// The error for a record above `limit`.
pub fn oversized(limit: usize) -> crate::error::Error {
    crate::error::error!(
        Limit,
        "a record is larger than {}; --max-record-size raises that",
        size::show(limit as u64)
    )
}
