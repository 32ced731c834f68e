//! The flags of `mrhost stream`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::flags::{SharedFlags, assignment};

const HADOOP: &str = "Hadoop's flags (one dash is enough, as in -input)";

#[derive(Args)]
#[command(args_override_self = true, next_help_heading = HADOOP)]
pub struct StreamFlags {
    /// Files, folders, globs, or addresses such as hdfs:// [default: standard input]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub input: Vec<String>,

    /// Write part files to this new folder, which may be in hdfs:// or s3:// [default: standard output]
    #[arg(long, value_name = "DIR")]
    pub output: Option<PathBuf>,

    /// A Python script, a WASI command or cat, with its arguments; any program with --unsandboxed
    #[arg(long, value_name = "COMMAND")]
    pub mapper: Option<String>,

    /// A command that combines the mapper's lines
    #[arg(long, value_name = "COMMAND")]
    pub combiner: Option<String>,

    /// A command, aggregate, or NONE for a map-only job [default: the sorted lines]
    #[arg(long, value_name = "COMMAND")]
    pub reducer: Option<String>,

    /// The number of reducers [default: 1]
    #[arg(long = "numReduceTasks", value_name = "N")]
    pub reducers: Option<String>,

    /// Files and folders for the commands to read; PATH#NAME renames one
    #[arg(long, aliases = ["file", "cacheFile"], value_name = "PATH,…", num_args = 1.., value_delimiter = ',')]
    pub files: Vec<String>,

    /// Archives of zip or tar, each unpacked as a folder of its name; PATH#NAME renames one
    #[arg(long, alias = "cacheArchive", value_name = "PATH,…", num_args = 1.., value_delimiter = ',')]
    pub archives: Vec<String>,

    /// A variable for the commands
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub cmdenv: Vec<(String, String)>,

    /// One of Hadoop's settings, by its old or new name
    #[arg(short = 'D', long, value_name = "NAME=VALUE", num_args = 1.., value_parser = assignment)]
    pub jobconf: Vec<(String, String)>,

    /// An XML file of settings, over which -D wins
    #[arg(long, value_name = "FILE")]
    pub conf: Vec<String>,

    /// KeyFieldBasedPartitioner
    #[arg(long, value_name = "CLASS")]
    pub partitioner: Option<String>,

    /// KeyValueTextInputFormat, NLineInputFormat or SequenceFileAsTextInputFormat [default: lines]
    #[arg(long, value_name = "CLASS")]
    pub inputformat: Option<String>,

    /// SequenceFileOutputFormat [default: lines]
    #[arg(long, value_name = "CLASS")]
    pub outputformat: Option<String>,

    /// Write no empty parts
    #[arg(long = "lazyOutput")]
    pub lazy_output: bool,

    /// Flags that matter only to a cluster, and are ignored.
    #[arg(long, aliases = ["libjars", "mapdebug", "reducedebug"], hide = true)]
    pub jt: Vec<String>,

    #[command(flatten, next_help_heading = None)]
    pub shared: SharedFlags,
}
