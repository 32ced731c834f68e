//! Lets a task start again after some of its output has gone out. The second attempt makes the same bytes.

use std::collections::HashMap;

use mrhost_base::error::Result;
use mrhost_base::parallel::Chunks;

pub struct Resumable<'r, 's> {
    sink: &'r mut Chunks<'s>,
    outputs: HashMap<String, Progress>,
}

/// In bytes of one output.
#[derive(Default)]
struct Progress {
    /// What this attempt has made.
    made: u64,
    sent: u64,
}

impl<'r, 's> Resumable<'r, 's> {
    pub fn new(sink: &'r mut Chunks<'s>) -> Self {
        Self { sink, outputs: HashMap::new() }
    }

    /// Passes on as much of a chunk as no attempt has passed on before.
    pub fn write(&mut self, name: &str, chunk: &[u8]) -> Result<()> {
        let progress = self.outputs.entry(name.into()).or_default();
        let old = (progress.sent - progress.made).min(chunk.len() as u64) as usize;
        progress.made += chunk.len() as u64;
        progress.sent = progress.sent.max(progress.made);
        if old == chunk.len() { Ok(()) } else { (self.sink)(name, &chunk[old..]) }
    }

    pub fn start_again(&mut self) {
        self.outputs.values_mut().for_each(|progress| progress.made = 0);
    }
}
