//! `wasi:filesystem` of WASI 0.2, read-only.

use wasmtime::component::Val;

use super::preview2::{Answer, Store, datetime, open, record, resource, success};
use super::system::{Failure, Open, Refusal};
use crate::guest::{EntryId, Files};
use crate::sandbox::state::State;

pub fn call(store: &mut Store, name: &str, handles: &[u32], arguments: &[Val]) -> Answer {
    if name == "get-directories" {
        return preopened(store).map(Some);
    }
    let (&[handle, ..], [_, arguments @ ..]) = (handles, arguments) else { return Ok(None) };
    if name == "filesystem-error-code" {
        return Ok(None);
    }
    let state = store.data_mut();
    let id = state.system.entry_of(handle)?;
    Ok(Some(success(match (name, arguments) {
        ("is-same-object", _) => {
            let other = handles.get(1).and_then(|&other| state.system.entry_of(other).ok());
            return Ok(Some(Val::Bool(other == Some(id))));
        }
        ("advise" | "sync" | "sync-data", _) => return Ok(Some(success(None))),
        ("get-type", _) => file_type(state, id),
        ("get-flags", _) => Val::Flags(vec!["read".into()]),
        ("stat", _) => status(state, id)?,
        ("stat-at", [_, Val::String(path)]) => {
            let found = state.system.find(handle, path)?;
            status(state, found)?
        }
        ("metadata-hash", _) => identity(id),
        ("metadata-hash-at", [_, Val::String(path)]) => identity(state.system.find(handle, path)?),
        ("open-at", [_, Val::String(path), Val::Flags(how), Val::Flags(access)]) => {
            let has = |flags: &[&str]| how.iter().chain(access).any(|flag| flags.contains(&flag.as_str()));
            if has(&["create", "truncate", "write"]) {
                return Err(Refusal::ReadOnly.into());
            }
            let opened = state.system.open_path(handle, path, has(&["directory"]))?;
            resource(store, opened)?
        }
        ("read-via-stream", _) if state.system.is_folder(id) => return Err(Refusal::IsAFolder.into()),
        ("read-via-stream", &[Val::U64(offset)]) => open(store, Open::Entry(id, offset))?,
        ("read", &[Val::U64(most), Val::U64(offset)]) => {
            let bytes = state.read_at(id, offset, most as usize)?;
            let is_at_end = offset + bytes.len() as u64 >= state.size(id)?;
            Val::Tuple(vec![Val::List(bytes.into_iter().map(Val::U8).collect()), Val::Bool(is_at_end)])
        }
        ("read-directory", _) if !state.system.is_folder(id) => return Err(Refusal::NotAFolder.into()),
        ("read-directory", _) => open(store, Open::Entry(id, 0))?,
        ("read-directory-entry", _) => Val::Option(next_entry(state, handle)?.map(Box::new)),
        // Nothing is a link.
        ("readlink-at", [Val::String(path)]) => {
            state.system.find(handle, path)?;
            return Err(Refusal::Invalid.into());
        }
        _ => return Err(Refusal::ReadOnly.into()),
    })))
}

pub fn error(refusal: Refusal) -> Val {
    let code = match refusal {
        Refusal::BadHandle | Refusal::NotAFile => "bad-descriptor",
        Refusal::Invalid => "invalid",
        Refusal::IsAFolder => "is-directory",
        Refusal::Missing => "no-entry",
        Refusal::NotAFolder => "not-directory",
        Refusal::NotPermitted => "not-permitted",
        Refusal::ReadOnly => "read-only",
    };
    Val::Result(Err(Some(Box::new(Val::Enum(code.into())))))
}

fn preopened(store: &mut Store) -> Result<Val, Failure> {
    let mut folders = Vec::new();
    if store.data().system.files.is_some() {
        folders.push(Val::Tuple(vec![open(store, Open::Entry(Files::ROOT, 0))?, Val::String("/".into())]));
    }
    Ok(Val::List(folders))
}

fn file_type(state: &State, id: EntryId) -> Val {
    Val::Enum(if state.system.is_folder(id) { "directory" } else { "regular-file" }.into())
}

fn status(state: &State, id: EntryId) -> Result<Val, Refusal> {
    let time = || Val::Option(Some(Box::new(datetime(0))));
    Ok(record([
        ("type", file_type(state, id)),
        ("link-count", Val::U64(1)),
        ("size", Val::U64(state.size(id)?)),
        ("data-access-timestamp", time()),
        ("data-modification-timestamp", time()),
        ("status-change-timestamp", time()),
    ]))
}

fn identity(id: EntryId) -> Val {
    record([("lower", Val::U64(id.inode())), ("upper", Val::U64(0))])
}

fn next_entry(state: &mut State, listing: u32) -> Result<Option<Val>, Refusal> {
    let Open::Entry(folder, listed) = *state.system.get(listing)? else { return Err(Refusal::BadHandle) };
    *state.system.get(listing)? = Open::Entry(folder, listed.saturating_add(1));
    let next = state.system.list(folder, listed)?.next();
    Ok(next.map(|(name, &id)| record([("type", file_type(state, id)), ("name", Val::String(name.clone()))])))
}
