//! The `host` interface of the contract.
#![allow(unsafe_code)]

use wasmtime::StoreContextMut;
use wasmtime::component::{LinkerInstance, WasmList, WasmStr};

use super::guest::{Blame, Fault};
use super::state::{Io, Lent, State};
use crate::error::{error, shortened};
use crate::limits::{Limits, oversized};

type Store<'a> = StoreContextMut<'a, State>;

/// The longest message that is kept from `fail` or `reject`: room for a traceback.
const MOST_MESSAGE: usize = 4096;
/// What one `emit` counts for at least, so that tiny ones without end also reach the quota soon.
const LEAST_CHARGE: usize = 64;
/// The most that one `read-file` returns.
const MOST_FILE_READ: u32 = 1 << 20;

/// The largest batch: one record of the largest size, after an ordinary batch of others.
pub fn most_batch(limits: &Limits) -> usize {
    limits.record_size() + (1 << 20)
}

pub fn define(host: &mut LinkerInstance<State>) -> wasmtime::Result<()> {
    host.func_wrap("read", read)?;
    host.func_wrap("emit", |mut store: Store, (output, batch): (String, WasmList<u8>)| {
        emit(&mut store, batch.len(), |store, io| {
            deliver(store.data(), io, &output, batch.as_le_slice(store))
        })
    })?;
    host.func_wrap("emit-latin1", |mut store: Store, (output, text): (String, WasmStr)| {
        let text = text.to_str(&store)?;
        if !encoding_rs::mem::is_str_latin1(&text) {
            return Err(store.data_mut().end(Fault::rule("it gave `emit-latin1` a character above U+00FF")));
        }
        let batch = encoding_rs::mem::encode_latin1_lossy(&text).into_owned();
        emit(&mut store, batch.len(), |store, io| deliver(store.data(), io, &output, &batch))
    })?;
    host.func_wrap("reject", |mut store: Store, (index, message): (u32, String)| {
        with_io(&mut store, |_, io| {
            io.reject(index, shortened(message.as_bytes(), MOST_MESSAGE)).map(|()| ((), false))
        })
    })?;
    host.func_wrap("fail", |mut store: Store, (message,): (String,)| -> wasmtime::Result<()> {
        let error = error!(Plugin, "{}", shortened(message.trim().as_bytes(), MOST_MESSAGE));
        Err(store.data_mut().end(Fault { error, blame: Blame::Trap }))
    })?;
    host.func_wrap("parameter", |store: Store, (name,): (String,)| {
        Ok((store.data().surroundings.parameters.get(&name).cloned(),))
    })?;
    host.func_wrap("property", |store: Store, (name,): (String,)| {
        let mut properties = store.data().properties.iter().chain(&store.data().surroundings.properties);
        Ok((properties.find(|(known, _)| *known == name).map(|(_, value)| value.clone()),))
    })?;
    host.func_wrap("read-file", |mut store: Store, (name, offset, length): (String, u64, u32)| {
        let file = store.data().surroundings.files.get(&name);
        let bytes = file.map(|file| file.read(offset, length.min(MOST_FILE_READ).into())).transpose();
        Ok((bytes.map_err(|error| store.data_mut().end(error))?,))
    })?;
    host.func_wrap("count", |mut store: Store, (name, amount): (String, i64)| {
        let state = store.data_mut();
        state.count(&name, amount).map_err(|error| state.broke(error))
    })?;
    host.func_wrap("log", |mut store: Store, (message,): (String,)| {
        store.data_mut().print((message + "\n").as_bytes())
    })
}

/// Runs `work` on the call's `Io`, off the guest's clock. `work` also says whether the guest made progress.
fn with_io<T>(
    store: &mut Store,
    work: impl FnOnce(&Store, &mut dyn Io) -> Result<(T, bool), Fault>,
) -> wasmtime::Result<T> {
    store.data_mut().pause();
    let outcome = match store.data().io {
        // SAFETY: `Guest::call` holds the only borrow of the target while this is set, and an instance
        // runs one import at a time.
        Some(Lent(mut io)) => work(store, unsafe { io.as_mut() }),
        None => work(store, &mut ()),
    };
    let state = store.data_mut();
    state.resume(matches!(outcome, Ok((_, true))));
    outcome.map(|(result, _)| result).map_err(|fault| state.end(fault))
}

fn read(mut store: Store, (): ()) -> wasmtime::Result<(&'static [u8],)> {
    let batch = with_io(&mut store, |store, io| {
        store.data().surroundings.control.check()?;
        let batch = if store.data().drained { &[] } else { io.read()? };
        Ok((std::ptr::from_ref(batch), !batch.is_empty()))
    })?;
    store.data_mut().drained = batch.is_empty();
    // SAFETY: wasmtime copies the batch into the guest before the guest can call another import, and only an
    // import can touch the `Io` that owns it.
    Ok((unsafe { &*batch },))
}

fn emit(
    store: &mut Store,
    length: usize,
    deliver: impl FnOnce(&Store, &mut dyn Io) -> Result<(), Fault>,
) -> wasmtime::Result<()> {
    if length == 0 {
        return Ok(());
    }
    store.data_mut().charge(length.max(LEAST_CHARGE))?;
    with_io(store, |store, io| deliver(store, io).map(|()| ((), true)))
}

fn deliver(state: &State, io: &mut dyn Io, output: &str, batch: &[u8]) -> Result<(), Fault> {
    let control = &state.surroundings.control;
    control.check()?;
    if batch.len() > most_batch(&control.limits) {
        return Err(Fault { error: oversized(control.limits.record_size()), blame: Blame::Rule });
    }
    io.emit(output, batch)
}
