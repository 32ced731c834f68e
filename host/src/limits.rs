//! What a job may use. Each default is well above honest use.

use std::time::Duration;

use crate::size;

#[derive(Clone, Debug, clap::Parser)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Memory of one plugin instance, all its memories and tables together
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = size::parse)]
    pub plugin_memory: u64,

    /// How long a plugin may run without taking input or emitting output: 30, 500ms, 2m
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    pub timeout: Duration,

    /// How long the whole job may take
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,

    /// Bytes that the plugins of a stage may emit and print [default: 4G and 100 times the input]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub max_emit: Option<u64>,

    /// Size of one record, read or emitted, up to 1G [default: an eighth of --memory, from 16M to 256M]
    #[arg(long, value_name = "SIZE", value_parser = record_size)]
    pub max_record_size: Option<u64>,

    /// Size of a plugin's file
    #[arg(long, value_name = "SIZE", default_value = "64M", value_parser = size::parse)]
    pub max_plugin_size: u64,

    /// Bytes of log to keep; the rest is dropped
    #[arg(long, value_name = "SIZE", default_value = "1M", value_parser = size::parse)]
    pub max_log: u64,

    /// How deeply a plugin's types may nest, up to 64
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=64))]
    pub max_type_depth: u32,

    /// Counters that the plugins of a stage may create
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub max_counters: usize,

    /// Reducers that a plugin may declare as its default
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_reducers: u32,

    /// Files of named outputs that a stage may write
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_output_files: u64,

    /// Records to skip and save, in the whole job, that do not parse or that make the mapper fail
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub max_bad_records: u64,
}

/// The least that `--max-record-size` defaults to.
const SMALL_RECORD_LIMIT: u64 = 16 << 20;

impl Default for Limits {
    fn default() -> Self {
        clap::Parser::parse_from(["mrhost"])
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

    /// The most that the host may make of one block of input or one emitted record.
    pub fn expanded_size(&self) -> usize {
        2 * self.record_size() + (16 << 20)
    }
}

/// The error for a record above `limit`.
pub fn oversized(limit: usize) -> crate::Error {
    crate::error::error!(
        Limit,
        "a record is larger than {}; --max-record-size raises that",
        size::show(limit as u64)
    )
}

fn record_size(text: &str) -> Result<u64, String> {
    // Batches index their records with 32 bits.
    Some(size::parse(text)?)
        .filter(|size| (1..=1 << 30).contains(size))
        .ok_or("it must be from 1 to 1G".into())
}

fn duration(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero()).ok_or("write a time above zero, as 30, 500ms or 2m".into())
}
