//! A job as its user described it, by flags or by the library's methods.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use mrhost_base::error::{Result, fail};
use mrhost_base::limits::Limits;
use mrhost_formats::input::InputOptions;
use mrhost_formats::{Codec, FormatName};
use mrhost_guests::guest::RoleKind;
use mrhost_guests::plugin::Code;
use mrhost_storage::Mode;

/// Part numbers have five digits.
pub const MOST_REDUCERS: u32 = 100_000;
pub const MOST_THREADS: u16 = 1024;
pub const LEAST_MEMORY: u64 = 32 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The first plugin, and one for each `--then`.
    pub stages: Vec<StageSettings>,
    /// How to read the plain arguments, and then each `--input`.
    pub inputs: Vec<InputSettings>,
    /// In the order in which their values reach a reducer.
    pub paths: Vec<InputPath>,
    pub output: Option<PathBuf>,
    pub mode: Mode,
    pub max_file_size: Option<u64>,
    pub output_format: Option<FormatName>,
    pub compress: Option<Codec>,
    /// The columns of the main output that make folders, from the outside in.
    pub partition_by: Vec<String>,
    /// `part-00000` in place of `part-r-00000`, as Hadoop Streaming has it.
    pub old_part_names: bool,
    /// Whether a part with no records is left out.
    pub lazy_output: bool,
    /// Whether the operator lets code run outside the sandbox.
    pub unsandboxed: bool,
    /// Names and values, of which the last for a name counts.
    pub parameters: Vec<(String, String)>,
    /// The names and paths of side files.
    pub files: Vec<(String, PathBuf)>,
    pub limit: Option<u64>,
    pub reports: Vec<PathBuf>,
    pub threads: Option<u16>,
    pub memory: Option<u64>,
    pub split_size: Option<u64>,
    pub temp_dir: Option<PathBuf>,
    pub work_dir: Option<PathBuf>,
    pub spark: Option<String>,
    pub spark_conf: Vec<(String, String)>,
    pub limits: Limits,
    /// What the job is to say of how it was called.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageSettings {
    pub plugin: Code,
    /// The roles that come from other code. The last of a kind counts.
    pub roles: Vec<(RoleKind, Code)>,
    pub no_combiner: bool,
    pub reducers: Option<u32>,
    pub total_order: bool,
    pub repeat: Option<u32>,
    pub until_zero: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputSettings {
    /// None for the plain arguments.
    pub name: Option<String>,
    pub options: InputOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputPath {
    /// Its place in [`Settings::inputs`].
    pub input: usize,
    pub path: PathBuf,
}

impl InputPath {
    pub fn standard_input() -> Self {
        Self { input: 0, path: "-".into() }
    }
}

impl Settings {
    pub fn new(plugin: Code) -> Self {
        Self {
            stages: vec![StageSettings::new(plugin)],
            inputs: vec![InputSettings::default()],
            paths: Vec::new(),
            output: None,
            mode: Mode::Create,
            max_file_size: None,
            output_format: None,
            compress: None,
            partition_by: Vec::new(),
            old_part_names: false,
            lazy_output: false,
            unsandboxed: false,
            parameters: Vec::new(),
            files: Vec::new(),
            limit: None,
            reports: Vec::new(),
            threads: None,
            memory: None,
            split_size: None,
            temp_dir: None,
            work_dir: None,
            spark: None,
            spark_conf: Vec::new(),
            warnings: Vec::new(),
            limits: Limits::default(),
        }
    }

    /// Fails for settings that are out of range, or that make no sense together.
    pub fn check(&self) -> Result<()> {
        let any_stage = |is_wrong: fn(&StageSettings) -> bool| self.stages.iter().any(is_wrong);
        let mistakes = [
            (self.mode == Mode::Overwrite && self.output.is_none(), "--overwrite needs --output"),
            (self.max_file_size.is_some() && self.output.is_none(), "--max-file-size needs --output"),
            (self.mode.grows() && self.output.is_none(), "--append and --overwrite-partitions need --output"),
            (
                self.mode == Mode::OverwritePartitions && self.partition_by.is_empty(),
                "--overwrite-partitions needs --partition-by",
            ),
            (!self.spark_conf.is_empty() && self.spark.is_none(), "--spark-conf needs --spark"),
            (
                self.threads.is_some_and(|count| !(1..=MOST_THREADS).contains(&count)),
                "--threads must be 1 to 1024",
            ),
            (self.memory.is_some_and(|size| size < LEAST_MEMORY), "--memory must be at least 32M"),
            (self.split_size == Some(0), "--split-size must be at least 1"),
            (any_stage(|stage| stage.reducers > Some(MOST_REDUCERS)), "--reducers must be at most 100000"),
            (any_stage(|stage| stage.repeat == Some(0)), "--repeat must be at least 1"),
            (
                self.paths.iter().filter(|given| given.path.as_os_str() == "-").count() > 1,
                "standard input can be read only once",
            ),
        ];
        if let Some((_, mistake)) = mistakes.iter().find(|(is_made, _)| *is_made) {
            fail!(Call, "{mistake}");
        }
        if let Some(folder) = self.temp_dir.as_ref().filter(|folder| !folder.is_dir()) {
            fail!(Call, "--temp-dir {} is not a folder", folder.display());
        }
        Ok(())
    }

    /// The format of the outputs by the flags, or else by the folder's suffix.
    pub fn asked_format(&self) -> FormatName {
        let name = self.output.as_deref().and_then(Path::file_name);
        let by_suffix = name.map(|name| FormatName::of_path(&name.to_string_lossy())).unwrap_or_default();
        FormatName { format: None, codec: self.compress }
            .or(self.output_format.unwrap_or_default())
            .or(by_suffix)
    }

    /// The paths of the input `name`. A plugin's only input has them all.
    pub fn paths_of(&self, name: &str, is_only: bool) -> Vec<InputPath> {
        let is_its = |given: &&InputPath| {
            is_only || self.inputs[given.input].name.as_deref().unwrap_or_default() == name
        };
        self.paths.iter().filter(is_its).cloned().collect()
    }

    pub fn add_path(&mut self, path: PathBuf) {
        self.paths.push(InputPath { input: 0, path });
    }

    /// Adds a path of a named input. It is read as the plain ones are, until [`Self::last_input`] is changed.
    pub fn add_named_path(&mut self, name: &str, path: PathBuf) {
        self.paths.push(InputPath { input: self.inputs.len(), path });
        self.inputs.push(InputSettings { name: Some(name.into()), options: self.inputs[0].options.clone() });
    }

    /// The stage that was added last.
    pub fn last_stage(&mut self) -> &mut StageSettings {
        let last = self.stages.len() - 1;
        &mut self.stages[last]
    }

    /// How to read the named input that was added last, or all inputs if there is none yet.
    pub fn last_input(&mut self) -> &mut InputOptions {
        let last = self.inputs.len() - 1;
        &mut self.inputs[last].options
    }
}

impl StageSettings {
    pub fn new(plugin: Code) -> Self {
        Self {
            plugin,
            roles: Vec::new(),
            no_combiner: false,
            reducers: None,
            total_order: false,
            repeat: None,
            until_zero: None,
        }
    }

    /// The other code that a role comes from, if any.
    pub fn role(&self, kind: RoleKind) -> Option<&Code> {
        self.roles.iter().rfind(|(other, _)| *other == kind).map(|(_, code)| code)
    }
}
