//! The flags of the commands that look at data with no job.

use clap::{ArgMatches, Args};

use super::input::InputFlags;
use super::section::Section;
use crate::cli::console::Console;
use mrhost_base::control::{Canceller, Control};
use mrhost_base::limits::Limits;
use mrhost_formats::input::InputOptions;
use mrhost_formats::view::Viewer;

#[derive(Args)]
pub struct ViewFlags {
    #[command(flatten)]
    reading: InputFlags,
}

impl ViewFlags {
    pub fn viewer(&self, matches: &ArgMatches, limit: Option<u64>, console: &Console) -> Viewer {
        let mut options = InputOptions::default();
        self.reading.apply(&Section::whole(matches), &mut options);
        let limits = Limits { max_record_size: Some(1 << 30), max_emit: Some(u64::MAX), ..Limits::default() };
        Viewer {
            control: Control::new(limits, Canceller::default(), Some(console.listener())),
            options,
            limit,
            census: Default::default(),
        }
    }
}
