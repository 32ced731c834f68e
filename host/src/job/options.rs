//! The flags of a job, which the command line and the library share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction::Append, ArgMatches, Args, FromArgMatches};
use encoding_rs::Encoding;

use crate::error::{Result, error};
use crate::formats::{Codec, FormatName};
use crate::input::{DateOrder, DecimalMark, InputOptions};
use crate::limits::Limits;
use crate::size;

const STAGE: &str = "Stages (each flag applies to the plugin that it follows)";
const INPUT: &str = "Input (each flag applies to the --input that it follows, or else to all)";

#[derive(Clone, Debug, Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// The job: a WebAssembly component
    pub plugin: PathBuf,

    /// Files, folders, globs or s3:// addresses; standard input if there is none, or for -
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Write part files to this new folder or s3:// prefix, not to standard output
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,

    /// Replace an earlier job's output, once this job has succeeded
    #[arg(long, requires = "output")]
    pub overwrite: bool,

    /// text, csv, tsv, excel, jsonl, parquet, sequence, records or fixed:BYTES [default: by the suffix of -o, else text]
    #[arg(long, value_name = "FORMAT")]
    pub output_format: Option<FormatName>,

    /// gzip, zstd, bzip2 or none [default: by the suffix of -o, else none; Snappy for Parquet]
    #[arg(long, value_name = "CODEC")]
    pub compress: Option<Codec>,

    /// Set a parameter in every stage that declares it
    #[arg(short = 'D', long = "define", alias = "parameter", value_name = "KEY=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,

    /// Let the plugins read this side file
    #[arg(long = "file", value_name = "NAME=PATH", value_parser = assignment)]
    pub files: Vec<(String, String)>,

    /// Try the job on the first N records of each input
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,

    /// Write a report to FILE.json or FILE.html, also if the job fails
    #[arg(long, value_name = "FILE")]
    pub report: Vec<PathBuf>,

    /// The most threads to use [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Resources")]
    pub threads: Option<u16>,

    /// The memory budget, from 32M up [default: a quarter of the machine's or container's; 512M for a task on Spark]
    #[arg(long, value_name = "SIZE", value_parser = memory, help_heading = "Resources")]
    pub memory: Option<u64>,

    /// The most input for one mapper [default: 64M, and two splits from 4M up]
    #[arg(long, value_name = "SIZE", value_parser = split_size, help_heading = "Resources")]
    pub split_size: Option<u64>,

    /// Where spills and the output of inner stages go [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub temp_dir: Option<PathBuf>,

    /// Keep finished map output here, and reuse what earlier jobs kept
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub work_dir: Option<PathBuf>,

    /// Run on Spark, through the spark-submit on PATH
    #[arg(long, value_name = "MASTER", help_heading = "Resources")]
    pub spark: Option<String>,

    /// A setting for spark-submit
    #[arg(long, value_name = "KEY=VALUE", requires = "spark", value_parser = assignment, help_heading = "Resources")]
    pub spark_conf: Vec<(String, String)>,

    /// Add a stage that takes the output of the one before
    #[arg(long, value_name = "PLUGIN", help_heading = STAGE)]
    pub then: Vec<PathBuf>,

    /// The number of reducers; 0 for map-only [default: as the plugin declares, else 1]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000), help_heading = STAGE)]
    reducers: Vec<u32>,

    /// Partition by ranges of keys, so that the parts, joined, are sorted
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append, help_heading = STAGE)]
    total_order: Vec<bool>,

    /// Take the mapper from another plugin
    #[arg(long, value_name = "PLUGIN", help_heading = STAGE)]
    mapper: Vec<PathBuf>,

    /// Take the combiner from another plugin, or else its reducer
    #[arg(long, value_name = "PLUGIN", help_heading = STAGE)]
    combiner: Vec<PathBuf>,

    /// Take the partitioner from another plugin
    #[arg(long, value_name = "PLUGIN", help_heading = STAGE)]
    partitioner: Vec<PathBuf>,

    /// Take the reducer from another plugin
    #[arg(long, value_name = "PLUGIN", help_heading = STAGE)]
    reducer: Vec<PathBuf>,

    /// Run no combiner
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append, help_heading = STAGE)]
    no_combiner: Vec<bool>,

    /// Run the stage up to N times, each on the output of the last [default: 1; 100 with --until-zero]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = STAGE)]
    repeat: Vec<u32>,

    /// Stop repeating after a round in which this counter is zero
    #[arg(long, value_name = "COUNTER", help_heading = STAGE)]
    until_zero: Vec<String>,

    /// A path of the mapper's input of that name
    #[arg(long, value_name = "NAME=PATH", value_parser = named_input, help_heading = INPUT)]
    pub input: Vec<(String, String)>,

    /// text, whole, fixed:BYTES, csv, tsv, jsonl, parquet, sequence or records; add .gz, .zst or .bz2 for a codec [default: by suffix]
    #[arg(long, value_name = "FORMAT", help_heading = INPUT)]
    format: Vec<FormatName>,

    /// The encoding of text, by any WHATWG label [default: UTF-8, or UTF-16 with a byte order mark]
    #[arg(long, value_name = "LABEL", value_parser = encoding, help_heading = INPUT)]
    encoding: Vec<&'static Encoding>,

    /// Read bytes that are not valid text as U+FFFD, and count such records
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append, help_heading = INPUT)]
    replace_invalid: Vec<bool>,

    /// What parts the cells of CSV: a character, or `tab` [default: comma, semicolon or tab, as the file shows]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = INPUT)]
    delimiter: Vec<u8>,

    /// The CSV has a header, even if its names are not the fields'
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append, help_heading = INPUT)]
    header: Vec<bool>,

    /// The CSV has no header
    #[arg(long, num_args = 0, default_missing_value = "false", action = Append, help_heading = INPUT)]
    no_header: Vec<bool>,

    /// Read a field from the column of another name
    #[arg(long, value_name = "FIELD=HEADER", value_parser = assignment, help_heading = INPUT)]
    column: Vec<(String, String)>,

    /// Read a cell with this text as empty
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = INPUT)]
    null: Vec<String>,

    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", ignore_case = true, help_heading = INPUT)]
    date_order: Vec<DateOrder>,

    /// How to read a number such as 1,234
    #[arg(long, value_name = "MARK", ignore_case = true, help_heading = INPUT)]
    decimal_mark: Vec<DecimalMark>,

    #[command(flatten)]
    pub limits: Limits,

    /// Where each flag stood, which says what it applies to.
    #[arg(skip)]
    matches: ArgMatches,
}

/// The flags of one stage.
pub struct StageOptions {
    pub plugin: PathBuf,
    /// The plugins that the role flags name, in the order of `RoleKind`.
    pub roles: [Option<PathBuf>; 4],
    pub no_combiner: bool,
    pub reducers: Option<u32>,
    pub total_order: bool,
    pub repeat: Option<u32>,
    pub until_zero: Option<String>,
}

/// The values of the flag `$flag` that stand after the `$section`th `$anchor` and before the next.
macro_rules! scoped {
    ($options:expr, $flag:ident, $anchor:literal, $section:expr) => {
        $options
            .$flag
            .iter()
            .zip($options.sections(stringify!($flag), $anchor))
            .filter(|(_, section)| *section == $section)
            .map(|(value, _)| value.clone())
    };
}

impl Options {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let command =
            Self::augment_args(clap::Command::new("mrhost run").no_binary_name(true).disable_help_flag(true));
        // An executor gets the arguments of `mrhost run` as they were typed.
        let messages = [("quiet", 'q'), ("verbose", 'v')].map(|(name, letter)| {
            clap::Arg::new(name).long(name).short(letter).action(clap::ArgAction::SetTrue)
        });
        let options = command
            .args(messages)
            .try_get_matches_from(arguments)
            .and_then(|matches| Self::from_matches(&matches));
        options.map_err(|cause| {
            error!(
                Call,
                "{}",
                cause
                    .to_string()
                    .trim_start_matches("error: ")
                    .split("\n\nUsage")
                    .next()
                    .unwrap_or_default()
                    .trim()
            )
        })
    }

    pub fn from_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { matches: matches.clone(), ..Self::from_arg_matches(matches)? })
    }

    /// For each use of `flag`, how many uses of `anchor` precede it.
    fn sections(&self, flag: &str, anchor: &str) -> Vec<usize> {
        let places = |id| self.matches.indices_of(id).into_iter().flatten();
        places(flag).map(|place| places(anchor).filter(|&other| other < place).count()).collect()
    }

    pub fn stages(&self) -> Vec<StageOptions> {
        let stage = |(index, plugin): (usize, &PathBuf)| {
            macro_rules! last {
                ($flag:ident) => {
                    scoped!(self, $flag, "then", index).next_back()
                };
            }
            StageOptions {
                plugin: plugin.clone(),
                roles: [last!(mapper), last!(combiner), last!(partitioner), last!(reducer)],
                no_combiner: last!(no_combiner).is_some(),
                reducers: last!(reducers),
                total_order: last!(total_order).is_some(),
                repeat: last!(repeat),
                until_zero: last!(until_zero),
            }
        };
        std::iter::once(&self.plugin).chain(&self.then).enumerate().map(stage).collect()
    }

    /// The paths of all inputs in the order given, each with its number for [`Self::input_options`].
    pub fn arguments(&self) -> Vec<(usize, &Path)> {
        let plain = self
            .inputs
            .iter()
            .zip(self.sections("inputs", "input"))
            .map(|(path, after)| ((after, 1), 0, path.as_path()));
        let mut all: Vec<_> = plain
            .chain((1..).zip(&self.input).map(|(number, (_, path))| ((number, 0), number, Path::new(path))))
            .collect();
        all.sort_by_key(|&(place, ..)| place);
        all.into_iter().map(|(_, number, path)| (number, path)).collect()
    }

    /// How to read the `section`th `--input`, or for 0 the other inputs.
    pub fn input_options(&self, section: usize) -> InputOptions {
        macro_rules! all {
            ($flag:ident) => {
                scoped!(self, $flag, "input", 0).chain(scoped!(self, $flag, "input", section))
            };
        }
        let header = |section| {
            scoped!(self, header, "input", section)
                .chain(scoped!(self, no_header, "input", section))
                .next_back()
        };
        InputOptions {
            format: all!(format).next_back().unwrap_or_default(),
            default_format: FormatName::default(),
            encoding: all!(encoding).next_back(),
            replace_invalid: all!(replace_invalid).next().is_some(),
            delimiter: all!(delimiter).next_back(),
            header: header(section).or(header(0)),
            columns: all!(column).collect(),
            nulls: all!(null).collect(),
            date_order: all!(date_order).next_back(),
            decimal_mark: all!(decimal_mark).next_back(),
        }
    }
}

fn named_input(text: &str) -> Result<(String, String), String> {
    assignment(text).map_err(|why| why + "; a job with one input takes its paths with no flag")
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write a name, then =, then its value")?;
    Ok((name.into(), value.into()))
}

fn memory(text: &str) -> Result<u64, String> {
    Some(size::parse(text)?).filter(|&size| size >= 32 << 20).ok_or("the least is 32M".into())
}

fn split_size(text: &str) -> Result<u64, String> {
    Some(size::parse(text)?).filter(|&size| size > 0).ok_or("the least is 1".into())
}

fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("that is no WHATWG label; examples are utf-8, windows-1252, gbk and shift_jis".into())
}

fn delimiter(text: &str) -> Result<u8, String> {
    match (&*text.to_lowercase(), text.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("comma", _) => Ok(b','),
        ("semicolon", _) => Ok(b';'),
        (_, &[byte]) if !b"\"\r\n\0".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote or a line break, or `tab`".into()),
    }
}
