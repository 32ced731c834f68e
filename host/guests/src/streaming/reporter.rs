//! A command's standard error: counters, status, and the rest for the log.

use std::collections::VecDeque;

use super::lines::Lines;
use crate::guest::{Fault, Session};
use mrhost_base::control::Event;
use mrhost_base::error::{Error, excerpt, shortened};

/// A longer line is taken in pieces.
const LONGEST_LINE: usize = 1 << 16;
/// What a failure shows: room for a traceback.
const LAST_LINES: usize = 20;
const SHOWN_OF_LINE: usize = 500;

pub struct Reporter<'p> {
    lines: Lines,
    heard: Heard<'p>,
}

struct Heard<'p> {
    prefix: &'p str,
    last_lines: VecDeque<String>,
}

impl<'p> Reporter<'p> {
    pub fn new(prefix: &'p str) -> Self {
        Self { lines: Lines::default(), heard: Heard { prefix, last_lines: VecDeque::new() } }
    }

    pub fn add(&mut self, session: &mut Session, chunk: &[u8]) -> Result<(), Fault> {
        self.lines.add(chunk, |line| self.heard.line(session, line))?;
        if self.lines.waiting() > LONGEST_LINE { self.finish(session) } else { Ok(()) }
    }

    pub fn finish(&mut self, session: &mut Session) -> Result<(), Fault> {
        self.lines.take_rest().map_or(Ok(()), |line| self.heard.line(session, &line))
    }

    /// Adds the last lines to the command's error.
    pub fn explain(&self, error: Error) -> Error {
        if self.heard.last_lines.is_empty() {
            return error;
        }
        let heading = error.note("its standard error ends with:");
        self.heard.last_lines.iter().fold(heading, |error, line| error.note(format_args!("  {line}")))
    }
}

impl Heard<'_> {
    fn line(&mut self, session: &mut Session, line: &[u8]) -> Result<(), Fault> {
        let report =
            line.strip_prefix(self.prefix.as_bytes()).map(String::from_utf8_lossy).unwrap_or_default();
        if let Some((name, amount)) = report.strip_prefix("counter:").and_then(counter) {
            session.count(&name, amount)?;
            return session.keep_alive(line.len());
        }
        if let Some(status) = report.strip_prefix("status:") {
            session.control().events.tell(Event::Detail(&format!("status: {}", excerpt(status.trim()))));
            return session.keep_alive(line.len());
        }
        if self.last_lines.len() == LAST_LINES {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(shortened(line, SHOWN_OF_LINE));
        session.print(&[line, b"\n"].concat())
    }
}

/// Parses `GROUP,NAME,AMOUNT`. A tab or the like in a name, which Hadoop allows, becomes a space.
fn counter(text: &str) -> Option<(String, i64)> {
    let [group, name, amount] = text.trim().split(',').collect::<Vec<_>>()[..] else { return None };
    let name = format!("{group}.{name}").replace(char::is_control, " ");
    Some((shortened(name.as_bytes(), 190), amount.parse().ok()?))
}
