//! Which range of shuffled keys each partition is.

use crate::plan::Stage;
use mrhost_shuffle::KeyRange;

pub struct Partitions {
    count: u32,
    prefix: usize,
    /// Without a prefix, the first key of each partition but the first. Any further partitions are empty.
    cuts: Vec<Vec<u8>>,
}

impl Partitions {
    pub fn new(stage: &Stage, cuts: Vec<Vec<u8>>) -> Self {
        Self { count: stage.reducers, prefix: stage.prefix(), cuts }
    }

    pub fn range(&self, partition: u32) -> KeyRange {
        let start = |partition: u32| match (self.prefix, partition) {
            (0, 0) => Some(Vec::new()),
            (0, _) => self.cuts.get(partition as usize - 1).cloned(),
            _ => (partition < self.count).then(|| partition.to_be_bytes()[4 - self.prefix..].into()),
        };
        match start(partition) {
            Some(first) => KeyRange { start: first, end: start(partition + 1) },
            None => KeyRange { start: Vec::new(), end: Some(Vec::new()) },
        }
    }
}
