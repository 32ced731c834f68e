//! `mrhost cat`.

use std::path::PathBuf;

use clap::{ArgMatches, Args};

use super::console::Console;
use super::flags::ViewFlags;
use mrhost_base::error::Result;
use mrhost_formats::FormatName;

#[derive(Args)]
pub struct CatFlags {
    /// Files, folders, archives, globs, or addresses such as s3:// and hdfs://; standard input if there is none, or for -
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Any format that run can write
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: FormatName,

    /// Print only the first N records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    view: ViewFlags,
}

pub fn cat(mut flags: CatFlags, matches: &ArgMatches, console: &Console) -> Result<()> {
    if flags.inputs.is_empty() {
        flags.inputs.push("-".into());
    }
    let viewer = flags.view.viewer(matches, flags.limit, console);
    mrhost_storage::watch(&viewer.control);
    viewer.print(viewer.find(&flags.inputs)?, flags.output_format, &mut super::run::results(console)?)
}
