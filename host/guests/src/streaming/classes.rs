//! The roles that Hadoop has classes for, which need no command.

use mrhost_wire::batch::each_pair;

use super::aggregate::Aggregate;
use super::fields::hash_on;
use super::order::unranked;
use super::pairs::{Emitter, GroupEntry, Groups, each_record};
use super::protocol::Protocol;
use crate::guest::{Fault, Io, Session};
use mrhost_base::error::{Error, error, excerpt};
use mrhost_base::size;

pub struct Task<'t> {
    pub protocol: &'t Protocol,
    pub session: &'t mut Session,
    pub io: &'t mut dyn Io,
    pub emitter: Emitter<'t>,
}

impl Task<'_> {
    /// Hands each batch to `each`, then emits what is left.
    fn each_batch(
        &mut self,
        mut each: impl FnMut(&mut Self, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        loop {
            let batch = self.session.read(self.io)?.to_vec();
            if batch.is_empty() {
                return self.emitter.flush(self.session, self.io);
            }
            each(self, &batch)?;
        }
    }

    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<(), Fault> {
        self.emitter.emit(self.session, self.io, key, value)
    }

    /// `IdentityMapper`.
    pub fn pass_records(&mut self) -> Result<(), Fault> {
        self.each_batch(|task, batch| each_record(task.protocol, batch, |key, value| task.emit(key, value)))
    }

    fn each_entry(
        &mut self,
        mut each: impl FnMut(&mut Self, &[u8], GroupEntry) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut groups = Groups::new(self.protocol);
        self.each_batch(|task, mut batch| {
            while !batch.is_empty() {
                let entry = groups.take(&mut batch)?;
                each(task, groups.key(), entry)?;
            }
            Ok(())
        })
    }

    /// `IdentityReducer`.
    pub fn pass_groups(&mut self) -> Result<(), Fault> {
        self.each_entry(|task, key, entry| match entry {
            GroupEntry::Value(value) => task.emit(key, value),
            GroupEntry::Start | GroupEntry::End => Ok(()),
        })
    }

    /// `ValueAggregatorReducer`, or `ValueAggregatorCombiner`.
    pub fn aggregate(&mut self, is_combiner: bool) -> Result<(), Fault> {
        // None for a group whose values are passed on as they are.
        let mut open: Option<Aggregate> = None;
        self.each_entry(|task, key, entry| match (entry, &mut open) {
            (GroupEntry::Start, _) => {
                let aggregate = Aggregate::new(key).map_err(|error| at_key(error, key))?;
                open = Some(aggregate).filter(|aggregate| !is_combiner || aggregate.can_combine());
                Ok(())
            }
            (GroupEntry::Value(value), None) => task.emit(key, value),
            (GroupEntry::Value(value), Some(aggregate)) => {
                task.add(aggregate, value).map_err(|error| at_key(error, key))
            }
            (GroupEntry::End, _) => {
                open.take().map_or(Ok(()), |whole| task.emit_aggregate(key, whole, is_combiner))
            }
        })
    }

    fn add(&self, aggregate: &mut Aggregate, value: &[u8]) -> Result<(), Error> {
        let most = self.session.control().limits.plugin_memory;
        if aggregate.memory as u64 > most {
            let most = size::show(most);
            return Err(error!(
                Limit,
                "the distinct values take more than {most}; --plugin-memory raises that"
            ));
        }
        aggregate.add(value)
    }

    fn emit_aggregate(&mut self, key: &[u8], aggregate: Aggregate, is_combiner: bool) -> Result<(), Fault> {
        if is_combiner {
            aggregate.into_values().iter().try_for_each(|value| self.emit(key, value.as_bytes()))
        } else {
            self.emit(&key[aggregate.name_start..], aggregate.into_report().as_bytes())
        }
    }

    /// `KeyFieldBasedPartitioner`, or else `HashPartitioner`, which must not see a key's rank.
    pub fn partition(&mut self, batch: &[u8]) -> Result<(), Fault> {
        let Protocol { partitioner, comparator, .. } = self.protocol;
        let reducers = self.session.property("reducers").and_then(|count| count.parse().ok()).unwrap_or(1u32);
        let mut numbers = Vec::new();
        each_pair(batch, |key, _| -> Result<(), Fault> {
            let key = if comparator.is_some() { unranked(key) } else { key };
            let hash = partitioner.as_ref().map_or_else(|| hash_on(1, key), |fields| fields.hash(key));
            numbers.extend(((hash & 0x7fff_ffff) % reducers).to_le_bytes());
            Ok(())
        })?;
        self.session.emit(self.io, "", &numbers)
    }
}

/// The key is known, so the task need not look for it.
fn at_key(error: Error, key: &[u8]) -> Fault {
    error.within("aggregate failed").note(format_args!("key: {}", excerpt(key))).into()
}
