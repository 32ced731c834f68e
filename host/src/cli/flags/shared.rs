//! The flags that `mrhost run`, `mrhost stream` and `mrhost mrjob` share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::limits::LimitFlags;
use super::section::{assignment, set};
use mrhost_base::size;
use mrhost_engine::plan::Settings;
use mrhost_storage::Mode;

#[derive(Args)]
pub struct SharedFlags {
    /// Replace an earlier job's output, once this job has succeeded
    #[arg(long)]
    overwrite: bool,

    /// Add files to the output, and touch no old one
    #[arg(long, conflicts_with = "overwrite")]
    append: bool,

    /// Replace only the folders of --partition-by that this job writes
    #[arg(long, conflicts_with_all = ["overwrite", "append"])]
    overwrite_partitions: bool,

    /// Cut each part into files of at most about this size
    #[arg(long, value_name = "SIZE", value_parser = some_bytes)]
    max_file_size: Option<u64>,

    /// Run Python in your own interpreter, and any Streaming command, with all your rights
    #[arg(long)]
    pub unsandboxed: bool,

    /// Let Python import from this folder, and read all its files
    #[arg(long, value_name = "DIR", value_parser = local_path())]
    pub python_path: Vec<PathBuf>,

    /// Try the job on the first N records of each input
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    /// Fail on any warning, and leave no output
    #[arg(long)]
    strict: bool,

    /// Write a report to FILE.json or FILE.html, also if the job fails
    #[arg(long, value_name = "FILE", value_parser = local_path())]
    report: Vec<PathBuf>,

    /// The most threads to use [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Resources")]
    threads: Option<u16>,

    /// The memory budget, from 32M up [default: a quarter of the machine's or container's; 512M for a task on Spark]
    #[arg(long, value_name = "SIZE", value_parser = memory, help_heading = "Resources")]
    memory: Option<u64>,

    /// The most input for one mapper [default: 64M, and two splits from 4M up]
    #[arg(long, value_name = "SIZE", value_parser = some_bytes, help_heading = "Resources")]
    split_size: Option<u64>,

    /// Where spills and the output of inner stages go [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR", value_parser = local_path(), help_heading = "Resources")]
    temp_dir: Option<PathBuf>,

    /// Keep finished map output here, and reuse what earlier jobs kept
    #[arg(long, value_name = "DIR", value_parser = local_path(), help_heading = "Resources")]
    work_dir: Option<PathBuf>,

    /// Run on Spark, through the spark-submit on PATH
    #[arg(long, value_name = "MASTER", help_heading = "Resources")]
    spark: Option<String>,

    /// A setting for spark-submit
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = "Resources")]
    spark_conf: Vec<(String, String)>,

    #[command(flatten)]
    limits: LimitFlags,
}

impl SharedFlags {
    /// Changes `settings`, which has its stages, by the flags that were given.
    pub fn apply(&self, settings: &mut Settings) {
        let modes = [
            (self.overwrite, Mode::Overwrite),
            (self.append, Mode::Append),
            (self.overwrite_partitions, Mode::OverwritePartitions),
        ];
        if let Some((_, mode)) = modes.into_iter().find(|(is_given, _)| *is_given) {
            settings.mode = mode;
        }
        set(&mut settings.max_file_size, &self.max_file_size);
        settings.unsandboxed |= self.unsandboxed;
        for stage in &mut settings.stages {
            for code in stage.roles.iter_mut().map(|(_, code)| code).chain([&mut stage.plugin]) {
                self.python_path.iter().for_each(|folder| code.add_python_path(folder));
            }
        }
        set(&mut settings.limit, &self.limit);
        settings.limits.strict |= self.strict;
        settings.reports.extend(self.report.clone());
        set(&mut settings.threads, &self.threads);
        set(&mut settings.memory, &self.memory);
        set(&mut settings.split_size, &self.split_size);
        set(&mut settings.temp_dir, &self.temp_dir);
        set(&mut settings.work_dir, &self.work_dir);
        set(&mut settings.spark, &self.spark);
        settings.spark_conf.extend(self.spark_conf.clone());
        self.limits.apply(&mut settings.limits);
    }
}

fn memory(text: &str) -> Result<u64, String> {
    Some(size::parse(text)?).filter(|&size| size >= 32 << 20).ok_or("the least is 32M".into())
}

fn some_bytes(text: &str) -> Result<u64, String> {
    Some(size::parse(text)?).filter(|&size| size > 0).ok_or("the least is 1".into())
}

/// An address would be taken for a folder with a name like `s3:`.
fn local_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match mrhost_storage::is_url(&path.to_string_lossy()) {
        true => Err("it must be a path, not an address"),
        false => Ok(path),
    })
}
