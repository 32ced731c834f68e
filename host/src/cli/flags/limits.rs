//! The flags that raise or lower a limit.

use std::time::Duration;

use super::section::set;
use mrhost_base::limits::Limits;
use mrhost_base::size;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Memory of one plugin instance, all its memories and tables together [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    plugin_memory: Option<u64>,

    /// Processor time that a plugin may spend on one record without emitting: 30, 500ms, 2m [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// How long the whole job may take
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,

    /// Bytes that a stage may print, shuffle and write, with all that the job still holds [default: 4G and 100 times the input]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    max_emit: Option<u64>,

    /// Size of one record, read or emitted, up to 1G [default: an eighth of --memory, from 16M to 256M]
    #[arg(long, value_name = "SIZE", value_parser = record_size)]
    max_record_size: Option<u64>,

    /// Bytes that the zip and tar archives of an input may expand to [default: 1G and 100 times their size]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    max_unpacked: Option<u64>,

    /// Size of a plugin's file [default: 64M]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    max_plugin_size: Option<u64>,

    /// Bytes of log to keep; the rest is dropped [default: 1M]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    max_log: Option<u64>,

    /// How deeply a plugin's types may nest, up to 64 [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    max_type_depth: Option<u32>,

    /// Counters that the plugins of a stage may create [default: 1000]
    #[arg(long, value_name = "N")]
    max_counters: Option<usize>,

    /// Reducers that a plugin may declare as its default [default: 10000]
    #[arg(long, value_name = "N")]
    max_reducers: Option<u32>,

    /// Files that a stage may write for named outputs and partitions, one for each in each task [default: 100000]
    #[arg(long, value_name = "N")]
    max_output_files: Option<u64>,

    /// Records to skip and save, in the whole job, that do not parse or that make the mapper fail [default: 0]
    #[arg(long, value_name = "N")]
    max_bad_records: Option<u64>,
}

impl LimitFlags {
    pub fn apply(&self, limits: &mut Limits) {
        set(&mut limits.plugin_memory, &self.plugin_memory);
        set(&mut limits.timeout, &self.timeout);
        set(&mut limits.max_time, &self.max_time);
        set(&mut limits.max_emit, &self.max_emit);
        set(&mut limits.max_record_size, &self.max_record_size);
        set(&mut limits.max_unpacked, &self.max_unpacked);
        set(&mut limits.max_plugin_size, &self.max_plugin_size);
        set(&mut limits.max_log, &self.max_log);
        set(&mut limits.max_type_depth, &self.max_type_depth);
        set(&mut limits.max_counters, &self.max_counters);
        set(&mut limits.max_reducers, &self.max_reducers);
        set(&mut limits.max_output_files, &self.max_output_files);
        set(&mut limits.max_bad_records, &self.max_bad_records);
    }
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

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_help_gives_the_true_defaults() {
        let command = LimitFlags::augment_args(Command::new("limits").no_binary_name(true));
        let stated = |flag: &clap::Arg| {
            let help = flag.get_help()?.to_string();
            let default = help.split_once("[default: ")?.1.strip_suffix(']')?;
            (!default.contains(' ')).then(|| format!("--{}={default}", flag.get_long().unwrap()))
        };
        let arguments: Vec<String> = command.get_arguments().filter_map(stated).collect();
        assert!(arguments.len() >= 9, "{arguments:?}");
        let mut limits = Limits::default();
        LimitFlags::from_arg_matches(&command.get_matches_from(arguments)).unwrap().apply(&mut limits);
        assert_eq!(limits, Limits::default());
    }
}
