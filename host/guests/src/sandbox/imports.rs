//! Binds the `host` interface of the contract to a [`Session`].
#![allow(unsafe_code)]

use wasmtime::StoreContextMut;
use wasmtime::component::{LinkerInstance, WasmList, WasmStr};

use super::state::{Lent, State};
use crate::guest::{Fault, Io, Session};

type Store<'a> = StoreContextMut<'a, State>;

pub fn define(host: &mut LinkerInstance<State>) -> wasmtime::Result<()> {
    host.func_wrap("read", read)?;
    host.func_wrap("emit", emit)?;
    host.func_wrap("emit-latin1", emit_latin1)?;
    host.func_wrap("reject", |mut store: Store, (index, message): (u32, String)| {
        with_io(&mut store, |session, io| session.reject(io, index, &message))
    })?;
    host.func_wrap("folded", |mut store: Store, (pairs,): (u64,)| {
        with_io(&mut store, |session, io| session.folded(io, pairs))
    })?;
    host.func_wrap("fail", |mut store: Store, (message,): (String,)| -> wasmtime::Result<()> {
        Err(store.data_mut().end(Session::failure(&message)))
    })?;
    host.func_wrap("parameter", |store: Store, (name,): (String,)| {
        Ok((store.data().session.parameter(&name).map(String::from),))
    })?;
    host.func_wrap("property", |store: Store, (name,): (String,)| {
        Ok((store.data().session.property(&name).map(String::from),))
    })?;
    host.func_wrap("read-file", |mut store: Store, (name, offset, length): (String, u64, u32)| {
        Ok((store.data_mut().serve(|session| session.read_file(&name, offset, length))?,))
    })?;
    host.func_wrap("count", |mut store: Store, (name, amount): (String, i64)| {
        store.data_mut().serve(|session| session.count(&name, amount))
    })?;
    host.func_wrap("log", |mut store: Store, (message,): (String,)| {
        store.data_mut().serve(|session| session.print((message + "\n").as_bytes()))
    })
}

/// Runs `work` with the `Io` of the running call.
fn with_io<T>(
    store: &mut Store,
    work: impl FnOnce(&mut Session, &mut dyn Io) -> Result<T, Fault>,
) -> wasmtime::Result<T> {
    let state = store.data_mut();
    match state.io {
        // SAFETY: `Running::call` holds the only borrow of the target while this is set, and an instance
        // runs one import at a time.
        Some(Lent(mut io)) => state.serve(|session| work(session, unsafe { io.as_mut() })),
        None => state.serve(|session| work(session, &mut ())),
    }
}

fn read(mut store: Store, (): ()) -> wasmtime::Result<(&'static [u8],)> {
    let batch = with_io(&mut store, |session, io| session.read(io).map(std::ptr::from_ref))?;
    // SAFETY: wasmtime copies the batch into the guest before the guest can call another import, and only an
    // import can touch the `Io` that owns it.
    Ok((unsafe { &*batch },))
}

fn emit(mut store: Store, (output, batch): (String, WasmList<u8>)) -> wasmtime::Result<()> {
    let batch = std::ptr::from_ref(batch.as_le_slice(&store));
    // SAFETY: the batch lies in the guest's memory, which only the guest can change or grow, and the guest waits
    // for this import. The session and the `Io` cannot reach the store.
    with_io(&mut store, |session, io| session.emit(io, &output, unsafe { &*batch }))
}

fn emit_latin1(mut store: Store, (output, text): (String, WasmStr)) -> wasmtime::Result<()> {
    let text = text.to_str(&store)?;
    if !encoding_rs::mem::is_str_latin1(&text) {
        return Err(store.data_mut().end(Fault::rule("it gave `emit-latin1` a character above U+00FF")));
    }
    let batch = encoding_rs::mem::encode_latin1_lossy(&text).into_owned();
    with_io(&mut store, |session, io| session.emit(io, &output, &batch))
}
