//! Gathers emitted pairs into batches.

use mrhost_wire::{Buffer, batch};

use crate::record::{write_key, write_value};
use crate::{Record, host, window};

#[derive(Default)]
pub(crate) struct Output {
    main: Buffer,
    /// Pairs for the named output that was used last.
    named: Buffer,
    name: String,
}

#[inline(always)]
fn add<'k, 'v>(name: &str, pairs: &mut Buffer, key: &impl Record<'k>, value: &impl Record<'v>) {
    if !add_short(pairs, key, value) {
        batch::write_pair(
            pairs,
            #[inline(always)]
            |out| write_key(key, out),
            #[inline(always)]
            |out| write_value(value, out),
        );
    }
    if pairs.len() >= batch::SIZE {
        send(name, pairs);
    }
}

/// Adds the commonest kind of pair, a short piece of the input and a small count, with three stores.
#[inline(always)]
fn add_short<'k, 'v>(pairs: &mut Buffer, key: &impl Record<'k>, value: &impl Record<'v>) -> bool {
    let (Some(key), Some(byte)) = (key.bare().filter(|key| key.len() <= 16), value.as_one_byte()) else {
        return false;
    };
    let add = window::peek::<16, _>(
        key,
        #[inline(always)]
        |chunk| {
            let room = pairs.room(19);
            room[..2].copy_from_slice(&[key.len() as u8, 1]);
            room[2..18].copy_from_slice(chunk);
            room[2 + key.len()] = byte;
            pairs.advance(key.len() + 3);
        },
    );
    add.is_some()
}

#[inline(never)]
pub(crate) fn send(name: &str, batch: &mut Buffer) {
    if !batch.is_empty() {
        host::emit(name, batch);
        batch.clear();
    }
}

impl Output {
    #[inline(always)]
    pub fn emit<'k, 'v>(&mut self, key: &impl Record<'k>, value: &impl Record<'v>) {
        add("", &mut self.main, key, value);
    }

    pub fn emit_to<'k, 'v>(&mut self, name: &str, key: &impl Record<'k>, value: &impl Record<'v>) {
        assert!(!name.is_empty(), "the name of a named output is empty");
        if name != self.name {
            send(&self.name, &mut self.named);
            name.clone_into(&mut self.name);
        }
        add(name, &mut self.named, key, value);
    }

    pub fn flush(&mut self) {
        send("", &mut self.main);
        send(&self.name, &mut self.named);
    }
}
