//! Hadoop's flags have one dash, and the parser's have two.

use std::ffi::OsString;

use clap::Command;

use mrhost_base::error::{Result, fail, nearest};

/// Hadoop's flags that would change the result, and what to do instead.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("additionalconfspec", "use -conf"),
    ("fs", "name local paths, or addresses such as hdfs://"),
    ("dfs", "name local paths, or addresses such as hdfs://"),
    ("inputreader", "commands read lines"),
    ("io", "commands read and print text"),
    ("background", "end the command line with &"),
];

/// Rewrites the process's arguments if they call `mrhost stream`.
pub fn with_two_dashes(mut arguments: Vec<OsString>, mrhost: &Command) -> Result<Vec<OsString>> {
    let mut words = arguments.iter_mut().skip(1).skip_while(|word| word.as_encoded_bytes().starts_with(b"-"));
    let called = words.next().and_then(|name| mrhost.find_subcommand(name));
    let Some(stream) = called.filter(|command| command.get_name() == "stream") else { return Ok(arguments) };
    let flags = || mrhost.get_arguments().chain(stream.get_arguments());
    let aliases = flags().flat_map(|flag| flag.get_all_aliases().unwrap_or_default());
    let known: Vec<&str> =
        flags().filter_map(|flag| flag.get_long()).chain(aliases).chain(["help"]).collect();
    for word in words {
        let Some(name) = word.to_str().and_then(|word| word.strip_prefix('-')) else { continue };
        if name.len() < 2 || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            continue;
        }
        if let Some((_, instead)) = UNSUPPORTED.iter().find(|(flag, _)| *flag == name) {
            fail!(Call, "-{name} is not supported; {instead}");
        }
        if !known.contains(&name) {
            fail!(Call, "there is no flag -{name}; {}", nearest(name, known));
        }
        *word = format!("--{name}").into();
    }
    Ok(arguments)
}
