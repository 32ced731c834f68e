//! Changes a folder file by file, in a way that can be undone until the last step.
//!
//! One job at a time holds the claim. It writes a journal, sets the replaced files aside, publishes its own, and
//! removes the journal, which is the moment of the commit. Whoever next holds the claim and finds a journal undoes it.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::names::SUCCESS;
use super::staging::Staged;
use super::table::{CLAIM, Claim, Listing, Table};
use crate::network::{self, Backoff};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

/// The folder of the journal, and of the files that are set aside.
pub const UNDO: &str = ".mrhost-undo";
pub const JOURNAL: &str = ".mrhost-undo/journal";

/// For how long a job waits for another's commit, and after how long it says so.
const PATIENCE: Duration = Duration::from_mins(5);
const BRIEF: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Journal {
    added: Vec<String>,
    /// Each replaced file, and its name while it is set aside.
    replaced: Vec<(String, String)>,
    had_success: bool,
}

/// Publishes `files` in place of those that `choose` picks from the table's. `check` gets the files that stay, as soon
/// as the new ones can be read, and may call the commit off.
pub fn commit(
    table: &dyn Table,
    files: &[Staged],
    choose: impl FnOnce(&Listing) -> Result<Vec<String>>,
    check: impl Fn(&Listing) -> Result<()>,
) -> Result<()> {
    let _claim = claim(table)?;
    let old = settle(table)?;
    let job = fastrand::u64(..);
    let aside = |(number, name)| (name, format!("{UNDO}/{job:x}-{number}"));
    let journal = Journal {
        added: files.iter().map(|file| file.name.clone()).collect(),
        replaced: choose(&old)?.into_iter().filter(|name| name != SUCCESS).enumerate().map(aside).collect(),
        had_success: old.contains_key(SUCCESS),
    };
    let mut kept = old.clone();
    for (name, _) in &journal.replaced {
        kept.remove(name);
    }
    if table.can_read_staged() {
        check(&kept)?;
    }
    let check_published = || if table.can_read_staged() { Ok(()) } else { check(&kept) };
    let outcome = journal.publish(table, &old, files).and_then(|()| check_published());
    if let Err(error) = outcome.and_then(|()| journal.finish(table)) {
        return Err(match settle(table) {
            Ok(_) => error,
            Err(_) => {
                error.note(format_args!("the next job that writes {} puts its old files back", table.name()))
            }
        });
    }
    // The next commit removes them if this fails.
    _ = table.remove(&journal.replaced.iter().map(|(_, aside)| aside.as_str()).collect::<Vec<_>>());
    Ok(())
}

/// The table's files, once no commit is under way or half done.
pub fn settled(table: &dyn Table) -> Result<Listing> {
    let files = table.list()?;
    if !files.contains_key(JOURNAL) {
        return Ok(files);
    }
    let _claim = claim(table)?;
    settle(table)
}

fn claim(table: &dyn Table) -> Result<Claim<'_>> {
    let name = table.name();
    let busy = format!("another job is committing to {name}; if none is running, delete {name}/{CLAIM}");
    let mut backoff = Backoff::default();
    let mut is_announced = false;
    loop {
        if let Some(claim) = table.try_claim()? {
            return Ok(claim);
        }
        if backoff.failing_for() > PATIENCE {
            fail!(Call, "{busy}");
        }
        if backoff.failing_for() > BRIEF && !is_announced {
            network::announce(&format!("waiting, as {busy}"));
            is_announced = true;
        }
        backoff.pause()?;
    }
}

/// Undoes a commit that has not ended, clears what any has left, and lists the table. It needs the claim.
fn settle(table: &dyn Table) -> Result<Listing> {
    let mut files = table.list()?;
    if let Some(file) = files.get(JOURNAL) {
        let journal: Journal = serde_json::from_slice(&file.read_bytes(0..file.size)?)
            .or_error(ErrorKind::System, || format!("{} is damaged", file.name))?;
        if !journal.stays_inside() {
            fail!(System, "{} is damaged: it names a file outside the table", file.name);
        }
        journal.undo(table, &files)?;
        files = table.list()?;
    }
    let left: Vec<&str> = files.keys().map(String::as_str).filter(|name| name.starts_with(UNDO)).collect();
    table.remove(&left)?;
    Ok(files)
}

impl Journal {
    fn keeps_success(&self) -> bool {
        self.had_success && self.replaced.is_empty()
    }

    fn publish(&self, table: &dyn Table, old: &Listing, files: &[Staged]) -> Result<()> {
        let text = serde_json::to_vec(self).or_error(ErrorKind::System, || "cannot write a journal")?;
        table.put(JOURNAL, &text)?;
        if self.had_success && !self.keeps_success() {
            table.remove(&[SUCCESS])?;
        }
        table.transfer(old, &self.replaced)?;
        table.publish(files)
    }

    fn finish(&self, table: &dyn Table) -> Result<()> {
        let added: HashSet<&str> = self.added.iter().map(String::as_str).collect();
        let replaced = self.replaced.iter().map(|(name, _)| name.as_str());
        table.remove(&replaced.filter(|name| !added.contains(name)).collect::<Vec<_>>())?;
        if !self.keeps_success() {
            table.put(SUCCESS, b"")?;
        }
        table.remove(&[JOURNAL])
    }

    /// It can be repeated after a failure at any step. No file is published until all replaced ones are set aside.
    fn undo(&self, table: &dyn Table, files: &Listing) -> Result<()> {
        if !self.keeps_success() {
            table.remove(&[SUCCESS])?;
        }
        let replaced: HashSet<&str> = self.replaced.iter().map(|(name, _)| name.as_str()).collect();
        let added = self.added.iter().map(String::as_str);
        table.remove(&added.filter(|name| !replaced.contains(name)).collect::<Vec<_>>())?;
        let set_aside = self.replaced.iter().filter(|(_, aside)| files.contains_key(aside));
        table.transfer(
            files,
            &set_aside.map(|(name, aside)| (aside.clone(), name.clone())).collect::<Vec<_>>(),
        )?;
        if self.had_success && !self.keeps_success() {
            table.put(SUCCESS, b"")?;
        }
        table.remove(&[JOURNAL])
    }

    fn stays_inside(&self) -> bool {
        let mut names = self.added.iter().chain(self.replaced.iter().flat_map(|(name, aside)| [name, aside]));
        names.all(|name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use parking_lot::Mutex;

    use super::*;
    use crate::source::Source;

    type Files = BTreeMap<String, Vec<u8>>;

    /// A store in which the changes with some numbers fail.
    struct Failing {
        files: Mutex<Files>,
        has_rename: bool,
        changes: Mutex<usize>,
        failing: std::ops::Range<usize>,
    }

    impl Failing {
        fn change(&self, change: impl FnOnce(&mut Files)) -> Result<()> {
            let mut changes = self.changes.lock();
            *changes += 1;
            if self.failing.contains(&changes) {
                fail!(System, "the store is down");
            }
            change(&mut self.files.lock());
            Ok(())
        }
    }

    impl Table for Failing {
        fn name(&self) -> String {
            "t".into()
        }

        fn list(&self) -> Result<Listing> {
            let files = self.files.lock().clone().into_iter();
            Ok(files.map(|(name, bytes)| (name, Source::memory("f", bytes.into()))).collect())
        }

        fn try_claim(&self) -> Result<Option<Claim<'_>>> {
            Ok(Some(Claim::new(|| {})))
        }

        fn put(&self, name: &str, content: &[u8]) -> Result<()> {
            self.change(|files| _ = files.insert(name.into(), content.into()))
        }

        fn open(&self, _: &Staged) -> Result<Source> {
            fail!(System, "this test reads no new file")
        }

        fn publish(&self, files: &[Staged]) -> Result<()> {
            files.iter().try_for_each(|file| self.put(&file.name, b"new"))
        }

        fn transfer(&self, _: &Listing, pairs: &[(String, String)]) -> Result<()> {
            pairs.iter().try_for_each(|(from, to)| {
                self.change(|files| {
                    files.insert(to.clone(), files[from].clone());
                    files.retain(|name, _| !self.has_rename || name != from);
                })
            })
        }

        fn remove(&self, names: &[&str]) -> Result<()> {
            names.iter().try_for_each(|name| self.change(|files| _ = files.remove(*name)))
        }
    }

    fn files(names: &[(&str, &str)]) -> Files {
        names.iter().map(|(name, content)| (name.to_string(), content.as_bytes().into())).collect()
    }

    #[test]
    fn a_failure_or_kill_at_any_step_leaves_the_old_table_or_the_new() {
        let old = files(&[("a", "1"), ("b", "2"), ("kept", "3"), (SUCCESS, "")]);
        let new = files(&[("b", "new"), ("c", "new"), ("kept", "3"), (SUCCESS, "")]);
        let staged = [Staged::new("b", String::new()), Staged::new("c", String::new())];
        let mut outcomes = HashSet::new();
        for has_rename in [false, true] {
            for (first, length, in_recovery) in
                (0..450).map(|case| (case % 15, [1, 99][case / 15 % 2], case / 30))
            {
                let failing = first..first + length;
                let mut table = Failing { files: old.clone().into(), has_rename, changes: 0.into(), failing };
                let is_committed =
                    commit(&table, &staged, |_| Ok(vec!["a".into(), "b".into()]), |_| Ok(())).is_ok();
                outcomes.insert(is_committed);
                let expected = if is_committed { &new } else { &old };
                assert!(is_committed || length > 1 || *table.files.lock() == old);
                // A reader that goes by `_SUCCESS` sees a whole table.
                let mut seen = table.files.lock().clone();
                seen.retain(|name, _| !name.starts_with(UNDO));
                assert!(!seen.contains_key(SUCCESS) || seen == old || seen == new);
                (table.changes, table.failing) = (0.into(), in_recovery..99);
                _ = settle(&table);
                table.failing = 0..0;
                settle(&table).unwrap();
                assert_eq!(*table.files.lock(), *expected);
            }
        }
        assert_eq!(outcomes.len(), 2);
    }
}
