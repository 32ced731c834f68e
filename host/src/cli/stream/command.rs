//! Decides what runs a command: the sandbox, or with `--unsandboxed` the machine.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::interpreter::{self, Interpreter};
use super::shipped::Shipped;
use mrhost_base::error::{Result, error, excerpt, fail};
use mrhost_guests::streaming::{Player, Runner, simple_name};

/// A command, or the name of one of Hadoop's classes.
#[derive(Clone)]
pub struct CommandLine {
    /// As the user wrote it.
    pub text: String,
    pub words: Vec<String>,
}

impl CommandLine {
    pub fn parse(text: &str) -> Result<Self> {
        let words = split(text).ok_or_else(|| {
            error!(Call, "the command `{}` is empty, or lacks a closing quote", excerpt(text))
        })?;
        Ok(Self { text: text.into(), words })
    }
}

/// What plays the role that `flag` gives as `command`.
pub fn player(flag: &str, command: &CommandLine, shipped: &mut Shipped, unsandboxed: bool) -> Result<Player> {
    let shown = format!("{flag} `{}`", excerpt(&command.text));
    let mut words = command.words.clone();
    match simple_name(&command.text) {
        "IdentityMapper" | "IdentityReducer" => return Ok(Player::Default),
        "aggregate" | "ValueAggregatorReducer" | "ValueAggregatorCombiner" if flag != "-mapper" => {
            return Ok(Player::Aggregate);
        }
        _ if command.text.starts_with("org.apache.") => {
            fail!(Call, "{shown} is not supported, since mrhost runs no Java")
        }
        _ if is_cat(&words) && !shipped.files.contains_key("cat") => {
            return Ok(Player::Command(Runner::Cat, words));
        }
        _ => {}
    }
    let (named, place) = interpreter::of_command(&words);
    let before: Vec<String> = words.drain(..place).collect();
    // Outside the sandbox, a program with an absolute path runs where it is, with its neighbours.
    let is_script = named.is_some() || words[0].ends_with(".py");
    let may_be_sandboxed =
        !unsandboxed && (is_script || interpreter::of_script(Path::new(&words[0])).is_some());
    let stays = words[0].starts_with('/') && !may_be_sandboxed && !is_wasm(Path::new(&words[0]));
    let file: Option<PathBuf> = if stays {
        Some(words[0].clone().into())
    } else if let Some(name) = shipped.program(&words[0], unsandboxed)? {
        words[0] = name;
        shipped.files.get(&words[0]).cloned()
    } else {
        None
    };
    if let Some(path) = file.as_ref().filter(|path| is_wasm(path)) {
        return Ok(Player::Command(Runner::Wasi(path.clone()), words));
    } else if words[0].ends_with(".wasm") {
        fail!(Call, "{shown}: there is no such WebAssembly file on this machine");
    } else if file.is_none() && is_script {
        fail!(Call, "{shown}: the script is neither here nor in -files");
    }
    let (interpreter, before) = match (named, file.as_deref().and_then(interpreter::of_script)) {
        // A bare `python` is whichever the cluster had.
        (Some(Interpreter::AnyPython), Some(line @ (Interpreter::Python2, _))) | (None, Some(line)) => line,
        (Some(named), _) => (named, before),
        (None, None) if words[0].ends_with(".py") => (Interpreter::AnyPython, before),
        (None, None) => (Interpreter::Other, before),
    };
    if interpreter != Interpreter::Other {
        shipped.scripts.insert(words[0].clone());
    }
    let runner = match interpreter {
        Interpreter::AnyPython | Interpreter::Python3 if unsandboxed => Runner::UnsandboxedPython,
        _ if unsandboxed => return Ok(Player::Command(Runner::UnsandboxedProgram, [before, words].concat())),
        Interpreter::AnyPython | Interpreter::Python3 | Interpreter::CertainPython3 => {
            Runner::SandboxedPython
        }
        Interpreter::Python2 => fail!(
            Call,
            "{shown} is a script for Python 2, and the sandbox has Python 3, whose answers may differ; \
            --unsandboxed runs it with `{}` and all your rights",
            excerpt(before.join(" "))
        ),
        Interpreter::Other => fail!(
            Call,
            "{shown} is neither a Python script nor a WASI command, so the sandbox cannot run it; \
            --unsandboxed runs it with all your rights"
        ),
    };
    Ok(Player::Command(runner, words))
}

fn is_cat(words: &[String]) -> bool {
    matches!(&*words[0], "cat" | "/bin/cat" | "/usr/bin/cat") && words[1..].iter().all(|word| word == "-")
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
