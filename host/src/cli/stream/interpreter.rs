//! Which interpreter a command, or the `#!` line of its script, asks for.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Options of `python` that change nothing of a result.
const HARMLESS_OPTIONS: [&str; 2] = ["-u", "-B"];
/// Linux reads no more of a `#!` line.
const LONGEST_LINE: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Interpreter {
    /// `python`.
    AnyPython,
    /// `python3`.
    Python3,
    /// One such as `python3.9`, or that of a virtual environment.
    CertainPython3,
    Python2,
    Other,
}

/// The Python that a command starts with, if it only runs a script, and which word that script is.
pub fn of_command(words: &[String]) -> (Option<Interpreter>, usize) {
    let place = usize::from(is_env(&words[0]));
    let script = (place + 1..words.len()).find(|&at| !HARMLESS_OPTIONS.contains(&&*words[at]));
    match script
        .filter(|&script| !words[script].starts_with('-'))
        .map(|script| (named(&words[place]), script))
    {
        Some((Interpreter::Other, _)) | None => (None, 0),
        // It may be any version, and have any packages.
        Some((Interpreter::CertainPython3, _)) if words[place].ends_with("/python") => (None, 0),
        Some((python, script)) => (Some(python), script),
    }
}

/// What a script's `#!` line names, and the words of that line.
pub fn of_script(path: &Path) -> Option<(Interpreter, Vec<String>)> {
    let mut start = Vec::new();
    File::open(Some(path).filter(|path| path.is_file())?)
        .ok()?
        .take(LONGEST_LINE)
        .read_to_end(&mut start)
        .ok()?;
    let start = String::from_utf8_lossy(&start);
    let line = start.trim_start_matches('\u{feff}').strip_prefix("#!")?.lines().next()?;
    let mut words: Vec<String> = line.split_whitespace().map(String::from).collect();
    if is_env(words.first()?) {
        words.remove(0);
        words.retain(|word| word != "-S");
    }
    let program = words.first()?;
    let is_here = !program.contains('/') || Path::new(program).exists();
    // `/usr/local/bin/python` on the cluster is no certain one, if this machine has none there.
    let interpreter = named(if is_here { program } else { program.rsplit('/').next()? });
    match interpreter {
        // The system starts it, by rules of its own.
        Interpreter::Other if path.extension().is_none_or(|suffix| suffix != "py") => None,
        _ => Some((interpreter, words)),
    }
}

fn is_env(word: &str) -> bool {
    matches!(word, "env" | "/usr/bin/env" | "/bin/env")
}

fn named(program: &str) -> Interpreter {
    let name = program.rsplit('/').next().unwrap_or_default();
    let is_usual = program == name || program.strip_prefix("/usr/bin/") == Some(name);
    match name.split('.').next().unwrap_or_default() {
        _ if name.ends_with(".py") => Interpreter::Other,
        "python" if is_usual => Interpreter::AnyPython,
        "python3" if is_usual && name == "python3" => Interpreter::Python3,
        "python" | "python3" | "pypy3" => Interpreter::CertainPython3,
        "python2" | "python26" | "python27" | "pypy" | "pypy2" | "jython" => Interpreter::Python2,
        _ => Interpreter::Other,
    }
}
