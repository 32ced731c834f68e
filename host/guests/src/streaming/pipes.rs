//! Joins a command's streams to its task: pairs go in as lines, and lines come out as pairs.

use super::lines::{Cut, Lines};
use super::pairs::{Emitter, GroupEntry, Groups, each_record};
use super::protocol::{MAY_STOP_EARLY, Protocol};
use super::reporter::Reporter;
use crate::guest::{Exit, Fault, Io, Session, Streams};
use mrhost_base::limits::oversized;

/// A reducer's batch names each key once, and its lines repeat it. So they are made a piece at a time.
const PIECE: usize = 1 << 16;

pub struct Pipes<'p> {
    protocol: &'p Protocol,
    io: &'p mut dyn Io,
    /// For a reducer or combiner, with the part of its batch that is not yet lines.
    groups: Option<Groups>,
    batch: Vec<u8>,
    batch_used: usize,
    input: Vec<u8>,
    input_used: usize,
    output: Lines,
    cut: &'p Cut,
    emitter: Emitter<'p>,
    drops_output: bool,
    pub reporter: Reporter<'p>,
}

impl<'p> Pipes<'p> {
    pub fn new(
        protocol: &'p Protocol,
        io: &'p mut dyn Io,
        groups: Option<Groups>,
        cut: &'p Cut,
        emitter: Emitter<'p>,
    ) -> Self {
        Self {
            protocol,
            io,
            groups,
            batch: Vec::new(),
            batch_used: 0,
            input: Vec::new(),
            input_used: 0,
            output: Lines::default(),
            cut,
            emitter,
            drops_output: false,
            reporter: Reporter::new(&protocol.reporter_prefix),
        }
    }

    /// Hadoop runs a reducer that has no input, but drops what it prints.
    pub fn begin(&mut self, session: &mut Session) -> Result<(), Fault> {
        self.drops_output = self.groups.is_some() && self.input(session)?.is_empty();
        Ok(())
    }

    /// Makes more lines, unless the input has ended.
    fn refill(&mut self, session: &mut Session) -> Result<(), Fault> {
        let Self { protocol, input, .. } = self;
        input.clear();
        self.input_used = 0;
        let Some(groups) = &mut self.groups else {
            let batch = session.read(self.io)?;
            let separator = (!protocol.ignores_key).then_some(protocol.map_input_separator.as_bytes());
            if batch.is_empty() {
                return Ok(());
            }
            return each_record(protocol, batch, |key, value| {
                put_line(input, separator.map_or([&[], &[], value], |separator| [key, separator, value]));
                Ok(())
            });
        };
        while input.is_empty() {
            if self.batch_used == self.batch.len() {
                session.read(self.io)?.clone_into(&mut self.batch);
                self.batch_used = 0;
            }
            let mut rest = &self.batch[self.batch_used..];
            if rest.is_empty() {
                break;
            }
            while !rest.is_empty() && input.len() < PIECE {
                if let GroupEntry::Value(value) = groups.take(&mut rest)? {
                    put_line(input, [groups.key(), protocol.reduce_input_separator.as_bytes(), value]);
                }
            }
            self.batch_used = self.batch.len() - rest.len();
        }
        Ok(())
    }

    /// Fails unless the command that has ended did all its work, and emits what is left of its output.
    pub fn finish(&mut self, session: &mut Session, exit: Exit) -> Result<(), Fault> {
        if let Some(failure) = exit.failure.filter(|_| !self.protocol.ignores_exit_status) {
            return Err(Fault::rule(&failure));
        }
        if !self.protocol.may_stop_early && (exit.left_input || !self.input(session)?.is_empty()) {
            return Err(Fault::rule(&format!(
                "it exited before the end of its input; -D {MAY_STOP_EARLY}=0 allows that"
            )));
        }
        while let count @ 1.. = self.input(session)?.len() {
            self.consume(session, count);
        }
        if let Some(line) = self.output.take_rest() {
            let (key, value) = pair_of(self.protocol, self.cut, &line);
            self.emitter.emit(session, self.io, key, value)?;
        }
        self.emitter.flush(session, self.io)
    }
}

#[inline]
fn pair_of<'l>(protocol: &Protocol, cut: &Cut, line: &'l [u8]) -> (&'l [u8], &'l [u8]) {
    let (key, value) = cut.apply(line);
    if protocol.keeps_lines { line.split_at(key.len()) } else { (key, value) }
}

#[inline]
fn put_line(lines: &mut Vec<u8>, parts: [&[u8]; 3]) {
    parts.into_iter().for_each(|part| lines.extend(part));
    lines.push(b'\n');
}

impl Streams for Pipes<'_> {
    fn input(&mut self, session: &mut Session) -> Result<&[u8], Fault> {
        if self.input_used == self.input.len() {
            self.refill(session)?;
        }
        Ok(&self.input[self.input_used..])
    }

    fn consume(&mut self, session: &mut Session, count: usize) {
        self.input_used += count;
        if count > 0 {
            session.note_progress();
        }
    }

    fn output(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), Fault> {
        if self.drops_output && !bytes.is_empty() {
            return session.keep_alive(bytes.len());
        }
        self.output.add(bytes, |line| {
            let (key, value) = pair_of(self.protocol, self.cut, line);
            self.emitter.emit(session, self.io, key, value)
        })?;
        if !bytes.is_empty() {
            session.note_progress();
        }
        let most = session.control().limits.record_size();
        if self.output.waiting() > most { Err(Fault::broke(oversized(most))) } else { Ok(()) }
    }

    fn error_output(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), Fault> {
        self.reporter.add(session, bytes)
    }
}
