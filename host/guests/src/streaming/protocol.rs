//! How pairs turn into lines and back, as a job's settings say.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::configuration::{Configuration, both_names};
use super::fields::{KeyFields, KeySpec};
use super::lines::Cut;
use mrhost_base::error::{ErrorKind, OrError, Result, error, excerpt, fail};

/// Where it is set, Hadoop swallows the input that a command leaves.
pub const MAY_STOP_EARLY: &str = "stream.minRecWrittenToEnableSkip_";

/// What a mapper reads for each line of the input.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum InputFormat {
    /// The line.
    Text,
    /// Its key and value.
    KeyValue(Cut),
    /// Its offset and itself, with so many lines for each mapper.
    NLine(u32),
    /// The key and value of a SequenceFile's record, as text.
    Sequence,
    /// A whole file, for each mapper.
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum OutputFormat {
    /// With this between key and value.
    Text(String),
    Sequence,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Protocol {
    pub input_format: InputFormat,
    pub record_delimiter: Option<String>,
    /// Whether a mapper reads only the values of its records.
    pub ignores_key: bool,
    pub map_input_separator: String,
    pub map_output: Cut,
    pub partitioner: Option<KeyFields>,
    pub comparator: Option<KeyFields>,
    pub reduce_input_separator: String,
    pub reduce_output: Cut,
    pub output_format: OutputFormat,
    /// What starts a line of standard error that counts or reports.
    pub reporter_prefix: String,
    pub ignores_exit_status: bool,
    pub may_stop_early: bool,
    pub variables: BTreeMap<String, String>,
    /// The folder that the job was started in, from which the names of its input files start.
    pub folder: PathBuf,
    /// Whether each line is passed on as it was printed, with no tab added where it had none.
    pub keeps_lines: bool,
}

/// The classes that a job's flags name.
pub struct Classes<'c> {
    pub input_format: Option<&'c str>,
    pub partitioner: Option<&'c str>,
    pub output_format: Option<&'c str>,
}

/// The last part of the name of a class of Hadoop's. A class of the user's own keeps its whole name.
pub fn simple_name(class: &str) -> &str {
    let class = class.trim();
    class.strip_prefix("org.apache.hadoop.").and_then(|rest| rest.rsplit('.').next()).unwrap_or(class)
}

impl Protocol {
    pub fn new(classes: &Classes, settings: &mut Configuration) -> Result<Self> {
        let input_format = input_format(classes.input_format, settings)?;
        let ignores_key = settings.switch("stream.map.input.ignoreKey")?;
        Ok(Self {
            ignores_key: ignores_key
                .unwrap_or(classes.input_format.is_none_or(|class| simple_name(class) == "TextInputFormat")),
            input_format,
            record_delimiter: settings.text("textinputformat.record.delimiter"),
            map_input_separator: settings.text("stream.map.input.field.separator").unwrap_or("\t".into()),
            map_output: Cut {
                separator: settings.separator("stream.map.output.field.separator")?,
                key_fields: settings.number("stream.num.map.output.key.fields")?.unwrap_or(1),
            },
            partitioner: partitioner(classes.partitioner, settings)?,
            comparator: comparator(settings)?,
            reduce_input_separator: settings
                .text("stream.reduce.input.field.separator")
                .unwrap_or("\t".into()),
            reduce_output: Cut {
                separator: settings.separator("stream.reduce.output.field.separator")?,
                key_fields: settings.number("stream.num.reduce.output.key.fields")?.unwrap_or(1),
            },
            output_format: output_format(classes.output_format, settings)?,
            reporter_prefix: settings.text("stream.stderr.reporter.prefix").unwrap_or("reporter:".into()),
            ignores_exit_status: settings.switch("stream.non.zero.exit.is.failure")? == Some(false),
            may_stop_early: settings.number::<u64>(MAY_STOP_EARLY)?.is_some(),
            variables: settings.variables(),
            folder: std::env::current_dir()
                .or_error(ErrorKind::System, || "cannot find the current folder")?,
            keeps_lines: false,
        })
    }

    /// Sets `keeps_lines`, unless the job has Hadoop turn one separator into another.
    pub fn keep_lines(&mut self) {
        let separators =
            [&self.map_output.separator, &self.reduce_input_separator, &self.reduce_output.separator];
        let writes_tabs = self.output_format == OutputFormat::Text("\t".into());
        if writes_tabs && separators.iter().all(|separator| *separator == "\t") {
            self.keeps_lines = true;
            self.reduce_input_separator.clear();
            self.output_format = OutputFormat::Text(String::new());
        }
    }

    /// Hadoop cuts a combiner's lines as a reducer's. Where the separator is the mapper's, we also count as many
    /// key fields as for the mapper: the reducer reads the same lines, and the keys stay whole.
    pub fn combine_output(&self) -> &Cut {
        if self.map_output.separator == self.reduce_output.separator {
            &self.map_output
        } else {
            &self.reduce_output
        }
    }
}

fn input_format(class: Option<&str>, settings: &mut Configuration) -> Result<InputFormat> {
    Ok(match class.map(simple_name) {
        None | Some("TextInputFormat" | "CombineTextInputFormat") => InputFormat::Text,
        Some("KeyValueTextInputFormat") => {
            let separator =
                settings.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")?;
            // Hadoop looks only at its start.
            InputFormat::KeyValue(Cut { separator: separator.chars().take(1).collect(), key_fields: 1 })
        }
        Some("NLineInputFormat") => InputFormat::NLine(
            settings.number("mapreduce.input.lineinputformat.linespermap")?.unwrap_or(1).max(1),
        ),
        Some("SequenceFileInputFormat" | "SequenceFileAsTextInputFormat") => InputFormat::Sequence,
        Some(other) => fail!(
            Call,
            "-inputformat {} is not supported; there are TextInputFormat, KeyValueTextInputFormat, \
            NLineInputFormat and SequenceFileAsTextInputFormat",
            excerpt(other)
        ),
    })
}

fn output_format(class: Option<&str>, settings: &mut Configuration) -> Result<OutputFormat> {
    Ok(match class.map(simple_name) {
        None | Some("TextOutputFormat") => OutputFormat::Text(
            settings.text("mapreduce.output.textoutputformat.separator").unwrap_or("\t".into()),
        ),
        Some("SequenceFileOutputFormat") => OutputFormat::Sequence,
        Some(other) => fail!(
            Call,
            "-outputformat {} is not supported; there are TextOutputFormat and SequenceFileOutputFormat",
            excerpt(other)
        ),
    })
}

fn partitioner(class: Option<&str>, settings: &mut Configuration) -> Result<Option<KeyFields>> {
    let by_setting = settings.text("mapred.partitioner.class");
    match class.or(by_setting.as_deref()).map(simple_name) {
        None | Some("HashPartitioner") => return Ok(None),
        Some("KeyFieldBasedPartitioner") => {}
        Some(other) => fail!(
            Call,
            "-partitioner {} is not supported; there are HashPartitioner and KeyFieldBasedPartitioner",
            excerpt(other)
        ),
    }
    let options = key_specs("mapreduce.partition.keypartitioner.options", settings)?;
    // As in Hadoop, the number wins.
    let specs = match settings.number("num.key.fields.for.partition")? {
        Some(0) => Vec::new(),
        Some(count) => vec![KeySpec::first_fields(count)],
        None => options,
    };
    key_fields(specs, settings).map(Some)
}

fn comparator(settings: &mut Configuration) -> Result<Option<KeyFields>> {
    const CLASS: &str = "mapreduce.job.output.key.comparator.class";
    match settings.text(CLASS).as_deref().map(simple_name) {
        None | Some("Text$Comparator") => return Ok(None),
        Some("KeyFieldBasedComparator") => {}
        Some(other) => {
            fail!(Call, "{} can only be KeyFieldBasedComparator, not {}", both_names(CLASS), excerpt(other))
        }
    }
    let specs = key_specs("mapreduce.partition.keycomparator.options", settings)?;
    Ok(Some(key_fields(specs, settings)?).filter(|fields| !fields.specs.is_empty()))
}

fn key_specs(name: &'static str, settings: &mut Configuration) -> Result<Vec<KeySpec>> {
    let options = settings.text(name).unwrap_or_default();
    KeySpec::parse_all(&options).map_err(|cause| error!(Call, "{}: {cause}", both_names(name)))
}

fn key_fields(specs: Vec<KeySpec>, settings: &mut Configuration) -> Result<KeyFields> {
    Ok(KeyFields { specs, separator: settings.separator("mapreduce.map.output.key.field.separator")? })
}
