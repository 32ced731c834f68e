//! The flags that make and change stages.

use std::path::PathBuf;

use clap::{ArgAction::Append, ArgMatches, Args};

use super::section::Section;
use mrhost_engine::plan::{Settings, StageSettings};
use mrhost_guests::guest::RoleKind;
use mrhost_guests::plugin::Code;

#[derive(Args)]
#[command(next_help_heading = "Stages (each flag applies to the plugin that it follows)")]
pub struct StageFlags {
    /// Add a stage that takes the output of the one before
    #[arg(long, value_name = "PLUGIN")]
    then: Vec<PathBuf>,

    /// The number of reducers; 0 for map-only [default: as the plugin declares, else 1]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    reducers: Vec<u32>,

    /// Partition by ranges of keys, so that the parts, joined, are sorted
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    total_order: Vec<bool>,

    /// Take the mapper from another plugin
    #[arg(long, value_name = "PLUGIN")]
    mapper: Vec<PathBuf>,

    /// Take the combiner from another plugin, or else its reducer
    #[arg(long, value_name = "PLUGIN")]
    combiner: Vec<PathBuf>,

    /// Take the partitioner from another plugin
    #[arg(long, value_name = "PLUGIN")]
    partitioner: Vec<PathBuf>,

    /// Take the reducer from another plugin
    #[arg(long, value_name = "PLUGIN")]
    reducer: Vec<PathBuf>,

    /// Run no combiner
    #[arg(long, num_args = 0, default_missing_value = "true", action = Append)]
    no_combiner: Vec<bool>,

    /// Run the plugin N times, each on the output of the last [default: 1; at most 100 with --until-zero]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Vec<u32>,

    /// Stop repeating after a round in which this counter is zero, and fail if there is none
    #[arg(long, value_name = "COUNTER")]
    until_zero: Vec<String>,
}

impl StageFlags {
    pub fn apply(&self, matches: &ArgMatches, settings: &mut Settings) {
        let section = |index| Section { matches, anchor: "then", index };
        self.apply_section(&section(0), settings.last_stage());
        for (index, plugin) in (1..).zip(&self.then) {
            settings.stages.push(StageSettings::new(Code::File(plugin.clone())));
            self.apply_section(&section(index), settings.last_stage());
        }
    }

    fn apply_section(&self, section: &Section, stage: &mut StageSettings) {
        let roles = [&self.mapper, &self.combiner, &self.partitioner, &self.reducer];
        for (kind, paths) in RoleKind::ALL.into_iter().zip(roles) {
            stage.roles.extend(section.last(kind.name(), paths).map(|path| (kind, Code::File(path))));
        }
        section.set(&mut stage.no_combiner, "no_combiner", &self.no_combiner);
        section.set(&mut stage.reducers, "reducers", &self.reducers);
        section.set(&mut stage.total_order, "total_order", &self.total_order);
        section.set(&mut stage.repeat, "repeat", &self.repeat);
        section.set(&mut stage.until_zero, "until_zero", &self.until_zero);
    }
}
