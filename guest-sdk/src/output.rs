//! Gathers emitted pairs into batches.

use std::marker::PhantomData;

use mrhost_wire::{Buffer, ValueEncoder, batch};

use crate::data::Data;
use crate::fold::HotKeys;
use crate::record::write_key;
use crate::{Record, Result, host, window};

/// Takes the pairs of a mapper or reducer: keys of type `K`, and values of type `V`. Either may be `()`.
pub struct Output<'o, K, V> {
    pub(crate) sink: &'o mut Sink,
    is_mapper: bool,
    pair: Invariant<(K, V)>,
}

/// Keeps a type from being taken for a subtype, since the sink relies on the type of the value.
type Invariant<T> = PhantomData<fn(T) -> T>;

impl<'o, K, V> Output<'o, K, V> {
    #[inline(always)]
    pub(crate) fn of_mapper(sink: &'o mut Sink) -> Self {
        Self { sink, is_mapper: true, pair: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn of_reducer(sink: &'o mut Sink) -> Self {
        Self { sink, is_mapper: false, pair: PhantomData }
    }
}

impl<K: Data, V: Data> Output<'_, K, V> {
    /// Emits a pair. It is copied at once, so its text may be of any lifetime.
    #[inline(always)]
    pub fn emit(&mut self, key: K::At<'_>, value: V::At<'_>) {
        if self.is_mapper { self.sink.emit_mapped(key, value) } else { self.sink.emit_reduced(&key, &value) }
    }

    /// Writes a pair to a named output: the file `NAME-r-00000` or `NAME-m-00000`, or in a pipeline the folder `_NAME`.
    pub fn emit_to(&mut self, name: &str, key: K::At<'_>, value: V::At<'_>) {
        self.sink.emit_to(name, &key, &value);
    }

    /// In a mapper, where the current record starts in its file: in bytes for text, in rows for Parquet and the
    /// like.
    pub fn offset(&self) -> u64 {
        self.sink.offset
    }
}

/// What a pipeline's joins put before each value of a mapper, to make it an [`Either`](crate::Either): the index of each
/// variant, from the outermost in.
pub(crate) type Tags = Vec<u8>;

/// The pairs for one output that are not yet sent.
#[derive(Default)]
pub(crate) struct Batch {
    name: String,
    pub pairs: Buffer,
    tags: Tags,
}

impl Batch {
    #[inline(always)]
    fn add<'k, 'v>(&mut self, key: &impl Record<'k>, value: &impl Record<'v>) {
        if !(self.tags.is_empty() && add_short(&mut self.pairs, key, value)) {
            batch::write_pair(
                &mut self.pairs,
                #[inline(always)]
                |out| write_key(key, out),
                #[inline(always)]
                |out| write_tagged(&self.tags, value, out),
            );
        }
        self.send_if_full();
    }

    #[inline(always)]
    pub fn send_if_full(&mut self) {
        if self.pairs.len() >= batch::SIZE {
            self.send();
        }
    }

    fn send(&mut self) {
        send(&self.name, &mut self.pairs);
    }
}

/// After a tag, text is no longer a whole record, and so needs its length.
#[inline(always)]
fn write_tagged<'v>(tags: &[u8], value: &impl Record<'v>, out: &mut Buffer) {
    if !tags.is_empty() {
        out.put(tags);
    } else if let Some(bytes) = value.bare() {
        return window::put(bytes, out);
    }
    value.encode(&mut ValueEncoder(out));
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

/// Where the pairs of one run of a mapper or reducer go, whatever their types.
#[derive(Default)]
pub(crate) struct Sink {
    main: Batch,
    /// Pairs for the named output that was used last.
    named: Batch,
    /// For a mapper, the place of the current record.
    pub offset: u64,
    /// For a mapper that may fold. It is made for the type of the mapper's value.
    pub hot_keys: Option<HotKeys>,
    /// For a reducer that serves as the combiner, the key of the group.
    required_key: Option<Buffer>,
    emitted_key: Buffer,
}

impl Sink {
    pub fn tagged(tags: Tags) -> Self {
        let batch = || Batch { tags: tags.clone(), ..Batch::default() };
        Self { main: batch(), named: batch(), ..Self::default() }
    }

    /// Emits a pair of the mapper's own types.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn emit_mapped<'k, 'v, V: Record<'v>>(&mut self, key: impl Record<'k>, value: V) {
        if !std::mem::needs_drop::<V>()
            && let Some(hot_keys) = &mut self.hot_keys
        {
            if let Some(slot) = hot_keys.slot(&key) {
                // SAFETY: `hot_keys` was started for the mapper's value, which is `V` but for lifetimes.
                return unsafe { hot_keys.fold(slot, value) };
            }
            self.main.add(&key, &value);
            if hot_keys.is_spent() {
                self.stop_folding().unwrap_or_else(|error| panic!("{error:#}"));
            }
        } else {
            self.main.add(&key, &value);
        }
    }

    #[inline(always)]
    pub fn emit_reduced<'k, 'v>(&mut self, key: &impl Record<'k>, value: &impl Record<'v>) {
        if let Some(required) = &self.required_key {
            self.emitted_key.clear();
            write_key(key, &mut self.emitted_key);
            assert!(**required == *self.emitted_key, "a combiner cannot change the key");
        }
        self.main.add(key, value);
    }

    pub fn emit_to<'k, 'v>(&mut self, name: &str, key: &impl Record<'k>, value: &impl Record<'v>) {
        assert!(!name.is_empty(), "the name of a named output is empty");
        if name != self.named.name {
            self.named.send();
            name.clone_into(&mut self.named.name);
        }
        self.named.add(key, value);
    }

    /// From now on, only `key` may be emitted.
    pub fn require_key(&mut self, key: &[u8]) {
        let required = self.required_key.get_or_insert_default();
        required.clear();
        required.put(key);
    }

    #[cold]
    fn stop_folding(&mut self) -> Result<()> {
        self.hot_keys.take().map_or(Ok(()), |hot_keys| hot_keys.drain(&mut self.main))
    }

    pub fn finish(&mut self) -> Result<()> {
        self.stop_folding()?;
        self.send();
        Ok(())
    }

    pub fn send(&mut self) {
        self.main.send();
        self.named.send();
    }

    /// Says where the text of the next batch's dictionaries is.
    pub fn begin_batch(&mut self, dictionaries: &[u8]) {
        if let Some(hot_keys) = &mut self.hot_keys {
            hot_keys.known.reset(dictionaries);
        }
    }
}
