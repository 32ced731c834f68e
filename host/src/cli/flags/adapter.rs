//! Lets the library's `Job::option` and `Job::flag` take any flag of `mrhost run`.

use std::ffi::OsStr;

use clap::{Arg, ArgAction, Args, Command, FromArgMatches};

use super::job::JobFlags;
use mrhost_base::error::{Error, Result, error};
use mrhost_engine::plan::Settings;

/// Changes `settings` by one argument, such as `--memory=1G`.
pub fn apply_one(argument: &OsStr, settings: &mut Settings) -> Result<()> {
    // The library prints nothing, so it takes these and ignores them.
    let messages = ["quiet", "verbose"].map(|name| Arg::new(name).long(name).action(ArgAction::SetTrue));
    let command = Command::new("mrhost run").no_binary_name(true).disable_help_flag(true).args(messages);
    let matches = JobFlags::augment_args(command).try_get_matches_from([argument]).map_err(wrong_call)?;
    JobFlags::from_arg_matches(&matches).map_err(wrong_call)?.apply(&matches, settings);
    Ok(())
}

fn wrong_call(cause: clap::Error) -> Error {
    let text = cause.to_string();
    let complaint = text.split("\n\nUsage").next().unwrap_or_default();
    error!(Call, "{}", complaint.trim_start_matches("error: ").trim())
}
