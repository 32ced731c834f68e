//! `mrhost stream`: the arguments of `hadoop jar hadoop-streaming.jar`, made into the settings of an ordinary job.

mod arguments;
mod command;
mod flags;
mod job;
mod shipped;

pub use arguments::with_two_dashes;
pub use flags::StreamFlags;

use super::console::Console;
use mrhost_base::control::Event;
use mrhost_base::error::Result;

pub fn stream(flags: &StreamFlags, console: &Console) -> Result<()> {
    let job::Job { settings, ignored } = job::Job::new(flags)?;
    for name in ignored {
        console.listener()(Event::Detail(&format!("{name} has no effect on mrhost, and is ignored")));
    }
    super::run::run(settings, console)
}
