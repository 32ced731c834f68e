//! The flags of a whole job.

use std::path::PathBuf;

use clap::{ArgMatches, Args};

use super::input::{self, InputFlags};
use super::section::{Section, assignment, set};
use super::shared::SharedFlags;
use super::stage::StageFlags;
use mrhost_engine::plan::Settings;
use mrhost_formats::{Codec, FormatName};
use mrhost_guests::plugin::Code;

#[derive(Args)]
pub struct RunFlags {
    /// The job: a WebAssembly component, a Python script or a Python project's folder
    plugin: PathBuf,

    #[command(flatten)]
    job: JobFlags,
}

impl RunFlags {
    pub fn settings(&self, matches: &ArgMatches) -> Settings {
        let mut settings = Settings::new(Code::File(self.plugin.clone()));
        self.job.apply(matches, &mut settings);
        settings
    }
}

#[derive(Args)]
#[command(args_override_self = true)]
pub struct JobFlags {
    /// Files, folders, archives, globs, or addresses such as s3:// and hdfs://; standard input if there is none, or for -
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Write part files to this folder, which may be in s3://, az:// or hdfs://, not to standard output
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// text, csv, tsv, excel, jsonl, parquet, avro, sequence, records or fixed:BYTES [default: by the suffix of -o, else text]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<FormatName>,

    /// gzip, zstd, bzip2, deflate, Hadoop's snappy or lz4, or none [default: by the suffix of -o, else none; Snappy for Parquet]
    #[arg(long, value_name = "CODEC")]
    compress: Option<Codec>,

    /// Write a folder COLUMN=VALUE for each value of a column, as Hive and Spark do; several nest
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,

    /// Set a parameter in every stage that declares it
    #[arg(short = 'D', long = "define", alias = "parameter", value_name = "KEY=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,

    /// Let the plugins read this side file
    #[arg(long = "file", value_name = "NAME=PATH", value_parser = assignment)]
    files: Vec<(String, String)>,

    #[command(flatten)]
    shared: SharedFlags,

    #[command(flatten)]
    stages: StageFlags,

    /// A path of the input of that name
    #[arg(long, value_name = "NAME=PATH", value_parser = named_input, help_heading = input::HEADING)]
    input: Vec<(String, String)>,

    #[command(flatten)]
    reading: InputFlags,
}

impl JobFlags {
    /// Changes `settings` by the flags that were given.
    pub fn apply(&self, matches: &ArgMatches, settings: &mut Settings) {
        set(&mut settings.output, &self.output);
        set(&mut settings.output_format, &self.output_format);
        set(&mut settings.compress, &self.compress);
        settings.partition_by.extend(self.partition_by.clone());
        settings.parameters.extend(self.parameters.clone());
        settings.files.extend(self.files.iter().map(|(name, path)| (name.clone(), path.into())));
        self.stages.apply(matches, settings);
        self.shared.apply(settings);
        self.apply_inputs(matches, settings);
    }

    fn apply_inputs(&self, matches: &ArgMatches, settings: &mut Settings) {
        for index in 0..=self.input.len() {
            if let Some((name, path)) = index.checked_sub(1).map(|before| &self.input[before]) {
                settings.add_named_path(name, path.into());
            }
            let section = Section { matches, anchor: "input", index };
            self.reading.apply(&section, settings.last_input());
            for path in section.all("inputs", &self.inputs) {
                settings.add_path(path);
            }
        }
    }
}

fn named_input(text: &str) -> Result<(String, String), String> {
    assignment(text).map_err(|why| why + "; a job with one input takes its paths with no flag")
}
