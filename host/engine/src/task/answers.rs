//! Finds the group that a pair belongs to, which a reducer that serves as the combiner has emitted.

use mrhost_shuffle::Table;

pub struct Answers<'g> {
    /// The slots that it was given, less those that it has passed.
    ahead: &'g [u32],
    groups: &'g [u32],
    /// The bytes before each key of the table that the reducer does not see.
    prefix: usize,
    /// The slots in the order of their keys, once it has answered out of turn.
    by_key: Vec<u32>,
}

impl<'g> Answers<'g> {
    pub fn new(groups: &'g [u32], prefix: usize) -> Self {
        Self { ahead: groups, groups, prefix, by_key: Vec::new() }
    }

    /// The table's form of `key`, if that is the key of a group.
    pub fn find<'t>(&mut self, table: &'t Table, key: &[u8]) -> Option<&'t [u8]> {
        let prefix = self.prefix;
        let key_of = |slot: &u32| &table.key(*slot as usize)[prefix..];
        if let Some(skipped) = self.ahead.iter().position(|slot| key_of(slot) == key) {
            self.ahead = &self.ahead[skipped..];
            return Some(table.key(self.ahead[0] as usize));
        }
        if self.by_key.is_empty() {
            self.ahead = &[];
            self.by_key = self.groups.to_vec();
            self.by_key.sort_unstable_by_key(key_of);
        }
        let place = self.by_key.binary_search_by_key(&key, key_of).ok()?;
        Some(table.key(self.by_key[place] as usize))
    }
}
