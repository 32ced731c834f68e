//! Makes the settings of a job from Hadoop's flags and settings.

use std::path::PathBuf;
use std::time::Duration;

use super::command::{CommandLine, player};
use super::shipped::{Shipped, local};
use crate::cli::flags::SharedFlags;
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_engine::plan::{Settings, StageSettings};
use mrhost_formats::{Codec, Format, FormatName, WRITTEN_CODECS};
use mrhost_guests::guest::RoleKind;
use mrhost_guests::plugin::Code;
use mrhost_guests::python::clock_variables;
use mrhost_guests::streaming::{
    Classes, Configuration, Imports, InputFormat, OutputFormat, Player, Protocol, Step, StreamingCode,
    as_variables, simple_name,
};

pub const REDUCERS: &str = "mapreduce.job.reduces";
const HDFS_BLOCK: u64 = 128 << 20;

/// One run of `hadoop jar hadoop-streaming.jar`.
pub struct HadoopStage<'s> {
    pub mapper: Option<CommandLine>,
    pub combiner: Option<CommandLine>,
    pub reducer: Option<CommandLine>,
    pub classes: Classes<'s>,
    pub variables: &'s [(String, String)],
    pub configuration: Configuration,
    /// Whether mrjob asks for it. Its lines then stay as they are printed, and its settings lift no limit.
    pub is_mrjob: bool,
    pub takes_whole_files: bool,
}

/// A job whose stages are being added.
pub struct Job<'f> {
    flags: &'f SharedFlags,
    pub settings: Settings,
    pub shipped: Shipped,
    /// The flags and settings that only tune Hadoop.
    pub ignored: Vec<String>,
}

impl<'f> Job<'f> {
    pub fn new(flags: &'f SharedFlags) -> Self {
        let mut settings = Settings::new(Code::File(PathBuf::new()));
        settings.stages.clear();
        settings.old_part_names = true;
        let mut flagged = settings.clone();
        flags.apply(&mut flagged);
        let shipped = Shipped::new(flagged.temp_dir.unwrap_or_else(std::env::temp_dir));
        Self { flags, settings, shipped, ignored: Vec::new() }
    }

    /// The settings so far, with mrhost's own flags, which win over Hadoop's.
    pub fn flagged_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        self.flags.apply(&mut settings);
        settings
    }

    /// Adds the paths of a list, which commas part.
    pub fn add_input(&mut self, list: &str) {
        split_paths(list).for_each(|path| self.settings.add_path(local(path)));
    }

    /// The last stage decides the format of the output.
    pub fn add_stage(&mut self, mut hadoop: HadoopStage) -> Result<()> {
        let configuration = &mut hadoop.configuration;
        configuration.expand()?;
        let reducers = configuration.number(REDUCERS)?.unwrap_or(1);
        let mut protocol = Protocol::new(&hadoop.classes, configuration)?;
        if hadoop.takes_whole_files {
            protocol.input_format = InputFormat::Whole;
        }
        protocol.variables.extend(as_variables(REDUCERS, &reducers.to_string()));
        protocol.variables.extend(as_variables("mapreduce.job.id", "job_local_0001"));
        protocol.variables.extend(clock_variables());
        protocol.variables.extend(hadoop.variables.iter().cloned());

        let format =
            if protocol.output_format == OutputFormat::Sequence { Format::Sequence } else { Format::Text };
        self.settings.output_format = Some(FormatName { format: Some(format), codec: None });
        self.settings.compress = Some(codec(configuration)?);
        self.settings.split_size = self.settings.split_size.max(split_size(configuration)?);
        if hadoop.is_mrjob {
            protocol.keep_lines();
            let most = self.flagged_settings().limits.max_reducers;
            if reducers > most {
                fail!(
                    Limit,
                    "the script asks for {reducers} reducers, more than {most}; --max-reducers raises that"
                );
            }
        } else if let Some(timeout) = timeout(configuration)? {
            self.settings.limits.timeout = timeout;
        }
        for name in configuration.unused()? {
            match configuration.doubt(&name) {
                Some(warning) => self.settings.warnings.push(warning),
                None => self.ignored.push(name),
            }
        }
        let stage = self.stage(&hadoop, &protocol, reducers)?;
        self.settings.stages.push(stage);
        Ok(())
    }

    /// The whole job's settings. They name files that last only as long as `self`.
    pub fn finish(&mut self) -> Result<Settings> {
        let names = self.shipped.imports()?;
        let is_kept = self.flagged_settings().work_dir.is_some();
        for stage in &mut self.settings.stages {
            for code in stage.roles.iter_mut().map(|(_, code)| code).chain([&mut stage.plugin]) {
                if let Code::Streaming(code) = code {
                    code.imports.names.clone_from(&names);
                    code.is_kept = is_kept;
                }
            }
        }
        self.settings.files = self.shipped.files.clone().into_iter().collect();
        Ok(self.flagged_settings())
    }

    fn stage(&mut self, hadoop: &HadoopStage, protocol: &Protocol, reducers: u32) -> Result<StageSettings> {
        let mut code = |step, flag, command: Option<&CommandLine>| -> Result<StreamingCode> {
            let player =
                command.map(|command| player(flag, command, &mut self.shipped, self.flags.unsandboxed));
            Ok(StreamingCode {
                name: excerpt(command.map_or("Hadoop's default", |command| &command.text)),
                step,
                player: player.transpose()?.unwrap_or(Player::Default),
                protocol: protocol.clone(),
                imports: Imports::default(),
                is_kept: false,
            })
        };
        let mut mapper =
            code(if reducers == 0 { Step::MapOnly } else { Step::Map }, "-mapper", hadoop.mapper.as_ref())?;
        if mapper.player == Player::Default {
            mapper.protocol.ignores_key = false;
            if reducers > 0 && matches!(protocol.input_format, InputFormat::Text | InputFormat::NLine(_)) {
                fail!(
                    Call,
                    "without a command for -mapper, the keys would be the offsets of the lines; \
                    name one, such as cat, or add -inputformat KeyValueTextInputFormat"
                );
            }
        }
        let mut stage = StageSettings::new(Code::Streaming(mapper.into()));
        stage.reducers = Some(reducers);
        if reducers == 0 {
            return Ok(stage);
        }
        let reducer = code(Step::Reduce, "-reducer", hadoop.reducer.as_ref())?;
        let aggregate = hadoop.reducer.as_ref().filter(|reducer| reducer.text == "aggregate");
        let combiner = code(Step::Combine, "-combiner", hadoop.combiner.as_ref().or(aggregate))?;
        let partitioner = code(Step::Partition, "-partitioner", None)?;

        // Where the task's own way is Hadoop's default, the stage needs no role. But a task hashes keys only after
        // the combiner, and what a command prints must stay in the partition of what it read.
        let Protocol { comparator, output_format, .. } = protocol;
        let is_plain = comparator.is_none() && *output_format == OutputFormat::Text("\t".into());
        let needs_partitioner = comparator.is_some()
            || protocol.partitioner.is_some()
            || matches!(combiner.player, Player::Command(..));
        let roles = [
            (RoleKind::Combiner, combiner.player != Player::Default, combiner),
            (RoleKind::Partitioner, needs_partitioner, partitioner),
            (RoleKind::Reducer, reducer.player != Player::Default || !is_plain, reducer),
        ];
        let needed = roles.into_iter().filter(|(_, is_needed, _)| *is_needed);
        stage.roles = needed.map(|(kind, _, code)| (kind, Code::Streaming(code.into()))).collect();
        Ok(stage)
    }
}

/// Splits at the commas that are not inside a glob's braces.
fn split_paths(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    parts.filter(|path| !path.is_empty())
}

fn codec(configuration: &mut Configuration) -> Result<Codec> {
    const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
    if configuration.switch("mapreduce.output.fileoutputformat.compress")? != Some(true) {
        return Ok(Codec::None);
    }
    let class = configuration.text(CODEC).unwrap_or("DefaultCodec".into());
    let name = match simple_name(&class) {
        "DefaultCodec" => "deflate",
        "ZStandardCodec" => "zstd",
        other => other.trim_end_matches("Codec"),
    };
    let codec = name.parse().ok().filter(|codec: &Codec| codec.is_written());
    codec.ok_or_else(|| error!(Call, "{CODEC}={} is not supported; {WRITTEN_CODECS}", excerpt(&class)))
}

/// These two settings are how a job keeps each file in one mapper.
fn split_size(configuration: &mut Configuration) -> Result<Option<u64>> {
    let least =
        configuration.number("mapreduce.input.fileinputformat.split.minsize")?.filter(|&size| size > 1);
    let has_one_map = configuration.number("mapreduce.job.maps")? == Some(1u32);
    Ok((has_one_map || least.is_some()).then(|| HDFS_BLOCK.max(least.unwrap_or(0))))
}

fn timeout(configuration: &mut Configuration) -> Result<Option<Duration>> {
    Ok(configuration.number("mapreduce.task.timeout")?.map(|milliseconds| match milliseconds {
        // Hadoop takes 0 for none.
        0 => Duration::from_secs(u32::MAX.into()),
        _ => Duration::from_millis(milliseconds),
    }))
}
