//! The functions of WASI 0.2 that carry bytes. They have static types, since a dynamic list is a value for each byte.

use wasmtime::component::{ComponentType, LinkerInstance, Lower};

use super::preview2::{Handle, Store};
use super::system::Failure;
use crate::sandbox::state::State;

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "it is part of the type that guests import")]
    LastOperationFailed(Handle),
    #[component(name = "closed")]
    Closed,
}

type Outcome<T> = wasmtime::Result<(Result<T, StreamError>,)>;

/// Defines the function `name`, and tells whether it is one of these.
pub fn define(instance: &mut LinkerInstance<State>, name: &str) -> wasmtime::Result<bool> {
    match name {
        "[method]input-stream.read" | "[method]input-stream.blocking-read" => {
            instance.func_wrap(name, read)?
        }
        "[method]output-stream.write" | "[method]output-stream.blocking-write-and-flush" => {
            instance.func_wrap(name, write)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn read(mut store: Store, (stream, most): (Handle, u64)) -> Outcome<Vec<u8>> {
    match store.data_mut().read(stream.rep(), most as usize) {
        Ok(bytes) if bytes.is_empty() && most > 0 => Ok((Err(StreamError::Closed),)),
        outcome => answer(store, outcome),
    }
}

fn write(mut store: Store, (stream, bytes): (Handle, Vec<u8>)) -> Outcome<()> {
    let outcome = store.data_mut().write(stream.rep(), &bytes);
    answer(store, outcome)
}

fn answer<T>(mut store: Store, outcome: Result<T, Failure>) -> Outcome<T> {
    match outcome {
        Ok(value) => Ok((Ok(value),)),
        Err(Failure::Refused(_)) => Ok((Err(StreamError::Closed),)),
        Err(Failure::Fatal(fault)) => Err(store.data_mut().end(fault)),
    }
}
