//! `mrhost cat`.

use std::path::PathBuf;

use clap::{ArgMatches, Args};
use serde_json::json;

use super::console::Console;
use super::flags::ViewFlags;
use mrhost_base::error::Result;
use mrhost_engine::plan::Settings;
use mrhost_formats::FormatName;
use mrhost_guests::plugin::Code;
use mrhost_tables::expression::select_list;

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

    /// Print only the rows for which this SQL condition is true
    #[arg(long = "where", value_name = "SQL")]
    condition: Option<String>,

    /// Print only these columns, or SQL expressions, as in 'name, price * 2 as doubled'
    #[arg(long, value_name = "SQL")]
    select: Option<String>,

    #[command(flatten)]
    view: ViewFlags,
}

pub fn cat(mut flags: CatFlags, matches: &ArgMatches, console: &Console) -> Result<()> {
    if flags.inputs.is_empty() {
        flags.inputs.push("-".into());
    }
    let viewer = flags.view.viewer(matches, flags.limit, console);
    if flags.condition.is_none() && flags.select.is_none() {
        mrhost_storage::watch(&viewer.control);
        return viewer.print(
            viewer.find(&flags.inputs)?,
            flags.output_format,
            &mut super::run::results(console)?,
        );
    }
    let mut settings = Settings::new(Code::Steps(pipeline(&flags)?));
    settings.inputs[0].options = viewer.options;
    settings.output_format = Some(flags.output_format);
    flags.inputs.into_iter().for_each(|path| settings.add_path(path));
    super::run::execute(settings, console).map(drop)
}

/// The description of a job that does what the flags ask.
fn pipeline(flags: &CatFlags) -> Result<String> {
    let mut steps = vec![json!({ "step": "read", "dataset": { "input": "" } })];
    if let Some(condition) = &flags.condition {
        steps.push(json!({ "step": "filter", "from": [steps.len() - 1], "condition": condition }));
    }
    if let Some(select) = &flags.select {
        steps.push(json!({ "step": "select", "from": [steps.len() - 1], "columns": select_list(select)? }));
    }
    if let Some(rows) = flags.limit {
        steps.push(json!({ "step": "limit", "from": [steps.len() - 1], "rows": rows }));
    }
    let outputs = [json!({ "dataset": { "table": steps.len() - 1 } })];
    Ok(json!({ "format": 2, "stages": [], "steps": steps, "outputs": outputs }).to_string())
}
