//! The methods that describe a job. Each does what the flag of its name does.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use super::Job;
use mrhost_engine::plan::{Settings, StageSettings};
use mrhost_guests::plugin::Code;
use mrhost_storage::Mode;

impl Job {
    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Adds a file, folder, glob or address to read. A job with none reads standard input.
    pub fn input(self, path: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.add_path(path.as_ref().into()))
    }

    /// Adds a path of the input that the plugin calls `name`.
    pub fn named_input(self, name: &str, path: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.add_named_path(name, path.as_ref().into()))
    }

    /// Has the job write part files to a new folder, not to a stream.
    pub fn output(self, folder: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.output = Some(folder.as_ref().into()))
    }

    /// Lets the output replace an earlier job's.
    pub fn overwrite(self) -> Self {
        self.with(|settings| settings.mode = Mode::Overwrite)
    }

    /// Adds files to the output, and touches no old one.
    pub fn append(self) -> Self {
        self.with(|settings| settings.mode = Mode::Append)
    }

    /// Replaces only the partitions that the job writes.
    pub fn overwrite_partitions(self) -> Self {
        self.with(|settings| settings.mode = Mode::OverwritePartitions)
    }

    /// Cuts each part into files of at most about so many bytes.
    pub fn max_file_size(self, bytes: u64) -> Self {
        self.with(|settings| settings.max_file_size = Some(bytes))
    }

    /// Writes a folder `column=value` for each value of `column`. A second call nests its folders in those.
    pub fn partition_by(self, column: &str) -> Self {
        self.with(|settings| settings.partition_by.push(column.into()))
    }

    /// Sets a parameter of the plugins.
    pub fn parameter(self, name: &str, value: impl std::fmt::Display) -> Self {
        self.with(|settings| settings.parameters.push((name.into(), value.to_string())))
    }

    /// Lets the plugins read a side file.
    pub fn file(self, name: &str, path: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.files.push((name.into(), path.as_ref().into())))
    }

    /// Tries the job on the first records of each input.
    pub fn limit(self, records: u64) -> Self {
        self.with(|settings| settings.limit = Some(records))
    }

    /// Makes every warning a failure.
    pub fn strict(self) -> Self {
        self.with(|settings| settings.limits.strict = true)
    }

    /// Writes a report to a `.json` or `.html` file, also if the job fails.
    pub fn report(self, file: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.reports.push(file.as_ref().into()))
    }

    /// Adds a stage that takes the output of the one before.
    pub fn then(self, plugin: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.stages.push(StageSettings::new(Code::File(plugin.as_ref().into()))))
    }

    /// Sets the number of reducers of the stage that was added last. With 0 it is map-only.
    pub fn reducers(self, count: u32) -> Self {
        self.with(|settings| settings.last_stage().reducers = Some(count))
    }

    /// Has the stage that was added last partition by ranges of keys.
    pub fn total_order(self) -> Self {
        self.with(|settings| settings.last_stage().total_order = true)
    }

    /// Runs the stage that was added last without its combiner.
    pub fn no_combiner(self) -> Self {
        self.with(|settings| settings.last_stage().no_combiner = true)
    }

    /// Runs the stage that was added last so many times, each on the output of the last.
    pub fn repeat(self, rounds: u32) -> Self {
        self.with(|settings| settings.last_stage().repeat = Some(rounds))
    }

    /// Repeats the stage that was added last until a round leaves `counter` at zero. If none of 100 does,
    /// or of as many as [`repeat`](Self::repeat) says, the job fails.
    pub fn until_zero(self, counter: &str) -> Self {
        self.with(|settings| settings.last_stage().until_zero = Some(counter.into()))
    }

    /// Sets the most threads to use.
    pub fn threads(self, count: u16) -> Self {
        self.with(|settings| settings.threads = Some(count))
    }

    /// Sets the memory budget.
    pub fn memory(self, bytes: u64) -> Self {
        self.with(|settings| settings.memory = Some(bytes))
    }

    /// Sets the most input for one mapper.
    pub fn split_size(self, bytes: u64) -> Self {
        self.with(|settings| settings.split_size = Some(bytes))
    }

    /// Sets where spills go.
    pub fn temp_dir(self, folder: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.temp_dir = Some(folder.as_ref().into()))
    }

    /// Keeps finished work in `folder`, and reuses what earlier jobs kept.
    pub fn work_dir(self, folder: impl AsRef<Path>) -> Self {
        self.with(|settings| settings.work_dir = Some(folder.as_ref().into()))
    }

    /// Bounds the memory of one plugin instance.
    pub fn plugin_memory(self, bytes: u64) -> Self {
        self.with(|settings| settings.limits.plugin_memory = bytes)
    }

    /// Bounds the processor time that a plugin may spend on one record.
    pub fn timeout(self, most: Duration) -> Self {
        self.with(|settings| settings.limits.timeout = most)
    }

    /// Bounds the time of the whole job.
    pub fn max_time(self, most: Duration) -> Self {
        self.with(|settings| settings.limits.max_time = Some(most))
    }

    /// Bounds what the plugins print, shuffle and write, with what the job still holds of earlier stages.
    pub fn max_emit(self, bytes: u64) -> Self {
        self.with(|settings| settings.limits.max_emit = Some(bytes))
    }

    /// Lets the job skip so many bad records.
    pub fn max_bad_records(self, count: u64) -> Self {
        self.with(|settings| settings.limits.max_bad_records = count)
    }

    /// Gives `--NAME VALUE`, for any flag of `mrhost run`. As there, the order of some flags matters.
    pub fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.argument(&[format!("--{name}=").as_ref(), value.as_ref()].into_iter().collect::<OsString>())
    }

    /// Gives `--NAME`, for a flag of `mrhost run` that takes no value.
    pub fn flag(self, name: &str) -> Self {
        self.argument(format!("--{name}").as_ref())
    }

    fn argument(mut self, argument: &OsStr) -> Self {
        let outcome = crate::cli::apply_flag(argument, &mut self.settings);
        self.mistake = self.mistake.or(outcome.err());
        self
    }
}
