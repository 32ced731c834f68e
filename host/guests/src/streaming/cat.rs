//! The command `cat`, with which a job names the identity.

use crate::guest::{Command, Exit, Fault, Invocation, Session, Streams};

pub struct Cat;

impl Command for Cat {
    fn run(&self, _: Invocation, session: &mut Session, streams: &mut dyn Streams) -> Result<Exit, Fault> {
        let mut lines = Vec::new();
        loop {
            streams.input(session)?.clone_into(&mut lines);
            if lines.is_empty() {
                return Ok(Exit::with_status(0));
            }
            streams.consume(session, lines.len());
            streams.output(session, &lines)?;
        }
    }

    fn memory(&self) -> u64 {
        0
    }
}
