//! Makes the settings of a job from Hadoop's flags and settings.

use std::time::Duration;

use super::command::player;
use super::flags::StreamFlags;
use super::shipped::{Shipped, local};
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_base::limits::Limits;
use mrhost_engine::plan::{Settings, StageSettings};
use mrhost_formats::{Codec, Format, FormatName, WRITTEN_CODECS};
use mrhost_guests::guest::RoleKind;
use mrhost_guests::plugin::Code;
use mrhost_guests::streaming::{
    Classes, Configuration, InputFormat, OutputFormat, Player, Protocol, Step, StreamingCode, as_variables,
    simple_name,
};

const REDUCERS: &str = "mapreduce.job.reduces";
const HDFS_BLOCK: u64 = 128 << 20;

pub struct Job {
    pub settings: Settings,
    /// The flags and settings that only tune Hadoop.
    pub ignored: Vec<String>,
}

impl Job {
    pub fn new(flags: &StreamFlags) -> Result<Self> {
        let mut configuration = configuration(flags)?;
        let reducers = configuration.number(REDUCERS)?.unwrap_or(1);
        let mut roles = Roles {
            protocol: protocol(flags, reducers, &mut configuration)?,
            shipped: Shipped::default(),
            flags,
        };
        for given in flags.files.iter().map(|given| given.trim()).filter(|given| !given.is_empty()) {
            roles.shipped.add(given)?;
        }
        let stage = roles.stage(reducers)?;

        let mut settings = Settings::new(stage.plugin.clone());
        settings.stages = vec![stage];
        settings.files = roles.shipped.0.into_iter().collect();
        flags.input.iter().flat_map(|list| split_paths(list)).for_each(|path| settings.add_path(local(path)));
        settings.output = flags.output.as_ref().map(|path| path.to_str().map_or(path.clone(), local));
        let format = if roles.protocol.output_format == OutputFormat::Sequence {
            Format::Sequence
        } else {
            Format::Text
        };
        settings.output_format = Some(FormatName { format: Some(format), codec: None });
        settings.compress = Some(codec(&mut configuration)?);
        settings.old_part_names = true;
        settings.lazy_output = flags.lazy_output;
        settings.split_size = split_size(&mut configuration)?;
        apply_timeout(&mut configuration, &mut settings.limits)?;
        flags.shared.apply(&mut settings);

        let mut ignored = Vec::new();
        for name in configuration.unused()? {
            match configuration.doubt(&name) {
                Some(warning) => settings.warnings.push(warning),
                None => ignored.push(name),
            }
        }
        ignored.extend(flags.jt.iter().map(|value| format!("the flag with the value {}", excerpt(value))));
        Ok(Self { settings, ignored })
    }
}

fn configuration(flags: &StreamFlags) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    for (name, value) in &flags.jobconf {
        configuration.set(name, value)?;
    }
    if let Some(reducers) = &flags.reducers {
        configuration.set(REDUCERS, reducers)?;
    }
    if flags.reducer.as_deref() == Some("NONE") {
        configuration.set(REDUCERS, "0")?;
    }
    Ok(configuration)
}

fn protocol(flags: &StreamFlags, reducers: u32, configuration: &mut Configuration) -> Result<Protocol> {
    let classes = Classes {
        input_format: flags.inputformat.as_deref(),
        partitioner: flags.partitioner.as_deref(),
        output_format: flags.outputformat.as_deref(),
    };
    let mut protocol = Protocol::new(&classes, configuration)?;
    protocol.variables.extend(as_variables(REDUCERS, &reducers.to_string()));
    protocol.variables.extend(as_variables("mapreduce.job.id", "job_local_0001"));
    protocol.variables.extend(flags.cmdenv.iter().cloned());
    Ok(protocol)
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

/// `--timeout` comes later, and so wins.
fn apply_timeout(configuration: &mut Configuration, limits: &mut Limits) -> Result<()> {
    limits.timeout = match configuration.number("mapreduce.task.timeout")? {
        None => limits.timeout,
        // Hadoop takes 0 for none.
        Some(0) => Duration::from_secs(u32::MAX.into()),
        Some(milliseconds) => Duration::from_millis(milliseconds),
    };
    Ok(())
}

struct Roles<'f> {
    flags: &'f StreamFlags,
    protocol: Protocol,
    shipped: Shipped,
}

impl Roles<'_> {
    fn stage(&mut self, reducers: u32) -> Result<StageSettings> {
        let flags = self.flags;
        let mapper = self.mapper(if reducers == 0 { Step::MapOnly } else { Step::Map })?;
        let mut stage = StageSettings::new(Code::Streaming(mapper.into()));
        stage.reducers = Some(reducers);
        if reducers == 0 {
            return Ok(stage);
        }
        let reducer = self.code(Step::Reduce, "-reducer", flags.reducer.as_deref())?;
        let combiner =
            flags.combiner.as_deref().or(flags.reducer.as_deref().filter(|name| *name == "aggregate"));
        let combiner = self.code(Step::Combine, "-combiner", combiner)?;
        let partitioner = self.code(Step::Partition, "-partitioner", None)?;

        // Where the task's own way is Hadoop's default, the stage needs no role.
        let Protocol { comparator, output_format, .. } = &self.protocol;
        let is_plain = comparator.is_none() && *output_format == OutputFormat::Text("\t".into());
        let roles = [
            (RoleKind::Combiner, combiner.player != Player::Default, combiner),
            (RoleKind::Partitioner, comparator.is_some() || self.protocol.partitioner.is_some(), partitioner),
            (RoleKind::Reducer, reducer.player != Player::Default || !is_plain, reducer),
        ];
        let needed = roles.into_iter().filter(|(_, is_needed, _)| *is_needed);
        stage.roles = needed.map(|(kind, _, code)| (kind, Code::Streaming(code.into()))).collect();
        Ok(stage)
    }

    fn mapper(&mut self, step: Step) -> Result<StreamingCode> {
        let mut mapper = self.code(step, "-mapper", self.flags.mapper.as_deref())?;
        if mapper.player == Player::Default {
            mapper.protocol.ignores_key = false;
            let has_offsets = matches!(self.protocol.input_format, InputFormat::Text | InputFormat::NLine(_));
            if has_offsets && step == Step::Map {
                fail!(
                    Call,
                    "without a command for -mapper, the keys would be the offsets of the lines; \
                    name one, or add -inputformat KeyValueTextInputFormat"
                );
            }
        }
        Ok(mapper)
    }

    fn code(&mut self, step: Step, flag: &str, command: Option<&str>) -> Result<StreamingCode> {
        let unsandboxed = self.flags.shared.unsandboxed;
        let player =
            command.map(|command| player(flag, command, &mut self.shipped, unsandboxed)).transpose()?;
        Ok(StreamingCode {
            name: excerpt(command.unwrap_or("Hadoop's default")),
            step,
            player: player.unwrap_or(Player::Default),
            protocol: self.protocol.clone(),
        })
    }
}
