//! The `host` interface of the contract, as messages from a worker.

use std::io::Write;

use super::process::{Message, Process};
use crate::guest::{Fault, Io, Session};
use mrhost_base::control::Event;
use mrhost_base::error::{excerpt, printable};

pub fn serve(
    message: &Message,
    process: &mut Process,
    session: &mut Session,
    io: &mut dyn Io,
) -> Result<(), Fault> {
    let Message { verb, number, name, data } = message;
    let text = || String::from_utf8_lossy(data);
    if matches!(verb.as_str(), "read" | "emit" | "folded" | "read-file") {
        process.note_progress();
    }
    let answer: Option<Vec<u8>> = match verb.as_str() {
        "emit" => return session.emit(io, name, data),
        "folded" => return session.folded(io, *number as u64),
        "reject" => return session.reject(io, *number as u32, &text()),
        "count" => return session.count(name, *number),
        "print" => return session.print(data),
        "fail" => return Err(Session::failure(&text())),
        "show" => {
            show(&text(), session);
            return Ok(());
        }
        "read" => Some(session.read(io)?.into()),
        "parameter" => session.parameter(name).map(Vec::from),
        "property" => session.property(name).map(Vec::from),
        "read-file" => {
            let length = data.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
            session.read_file(name, *number as u64, length)?
        }
        "prompt" => std::io::stdin().lines().next().and_then(Result::ok).map(|line| (line + "\n").into()),
        other => {
            return Err(Fault::rule(&format!("its process sent `{}`, which means nothing", excerpt(other))));
        }
    };
    match answer {
        Some(bytes) => process.send("some", &[], &bytes, session),
        None => process.send("none", &[], &[], session),
    }
}

/// Prints what the debugger says.
fn show(text: &str, session: &Session) {
    session.control().events.tell(Event::Debugging);
    _ = std::io::stderr().write_all(printable(text).as_bytes());
}
