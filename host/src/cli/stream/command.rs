//! Decides what runs a command: the sandbox, or with `--unsandboxed` the machine.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::shipped::Shipped;
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_guests::streaming::{Player, Runner, simple_name};

/// Options of `python` that change nothing of a result.
const HARMLESS_OPTIONS: [&str; 2] = ["-u", "-B"];

/// What plays the role that `flag` gives as `command`.
pub fn player(flag: &str, command: &str, shipped: &mut Shipped, unsandboxed: bool) -> Result<Player> {
    let shown = format!("{flag} `{}`", excerpt(command));
    match simple_name(command) {
        "IdentityMapper" | "IdentityReducer" => return Ok(Player::Default),
        "aggregate" | "ValueAggregatorReducer" | "ValueAggregatorCombiner" if flag != "-mapper" => {
            return Ok(Player::Aggregate);
        }
        _ if command.starts_with("org.apache.") => {
            fail!(Call, "{shown} is not supported, since mrhost runs no Java")
        }
        _ => {}
    }
    let mut words =
        split(command).ok_or_else(|| error!(Call, "{shown} is empty, or lacks a closing quote"))?;
    if let Some(script) = python_script(&words) {
        words.drain(..script);
        // The user's own interpreter can read it where it is, with its neighbours.
        if !(unsandboxed && words[0].starts_with('/')) {
            let name = shipped.program(&words[0], unsandboxed)?;
            words[0] =
                name.ok_or_else(|| error!(Call, "{shown}: the script is neither here nor in -files"))?;
        }
        let runner = if unsandboxed { Runner::UnsandboxedPython } else { Runner::SandboxedPython };
        return Ok(Player::Command(runner, words));
    }
    let stays = words[0].starts_with('/') && !is_wasm(Path::new(&words[0]));
    if !stays && let Some(name) = shipped.program(&words[0], unsandboxed)? {
        let path = shipped.0[&name].clone();
        words[0] = name;
        if is_wasm(&path) {
            return Ok(Player::Command(Runner::Wasi(path), words));
        }
    }
    if words[0].ends_with(".wasm") {
        fail!(Call, "{shown}: there is no such WebAssembly file on this machine");
    }
    if !unsandboxed {
        fail!(
            Call,
            "{shown} is neither a Python script nor a WASI command, so the sandbox cannot run it; \
            --unsandboxed runs it with all your rights"
        );
    }
    Ok(Player::Command(Runner::UnsandboxedProgram, words))
}

/// Splits as Hadoop does: at spaces outside quotes, and at the quotes. Nothing escapes, so a backslash reaches the
/// command.
fn split(command: &str) -> Option<Vec<String>> {
    let mut open_quote = None;
    let ends_word = |character: char| match (open_quote, character) {
        (None, ' ') => true,
        (None, '\'' | '"') => open_quote.replace(character).is_none(),
        _ => open_quote.take_if(|quote| *quote == character).is_some(),
    };
    let words: Vec<String> =
        command.trim().split(ends_word).filter(|word| !word.is_empty()).map(String::from).collect();
    (open_quote.is_none() && !words.is_empty()).then_some(words)
}

/// Which word is the script, if the command only runs one with Python 3.
fn python_script(words: &[String]) -> Option<usize> {
    if words[0].ends_with(".py") {
        return Some(0);
    }
    let interpreter = usize::from(matches!(&*words[0], "env" | "/usr/bin/env"));
    let name = words.get(interpreter)?.trim_start_matches("/usr/bin/");
    let script = (interpreter + 1..words.len()).find(|&at| !HARMLESS_OPTIONS.contains(&&*words[at]))?;
    (matches!(name, "python" | "python3") && !words[script].starts_with('-')).then_some(script)
}

fn is_wasm(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\0asm"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_as_in_hadoop() {
        let words = split(r#" awk  -F'\t' '{ print "a b" }' "" "it's""#).unwrap();
        assert_eq!(words, ["awk", "-F", r"\t", r#"{ print "a b" }"#, "it's"]);
        assert_eq!((split(" "), split("awk '{")), (None, None));
    }
}
