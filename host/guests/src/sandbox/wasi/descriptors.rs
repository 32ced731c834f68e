//! `wasi:filesystem` of WASI 0.2.

use wasmtime::component::Val;

use super::preview2::{Answer, Store, datetime, open, record, resource, success};
use super::scratch::Opening;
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
        ("get-type", _) => file_type(state, id),
        ("get-flags", _) if state.system.files()?.is_writable(id) => {
            let change = if state.system.is_folder(id) { "mutate-directory" } else { "write" };
            Val::Flags(vec!["read".into(), change.into()])
        }
        ("get-flags", _) => Val::Flags(vec!["read".into()]),
        ("stat", _) => status(state, id)?,
        ("stat-at", [_, Val::String(path)]) => {
            let found = state.system.find(handle, path)?;
            status(state, found)?
        }
        ("metadata-hash", _) => identity(id),
        ("metadata-hash-at", [_, Val::String(path)]) => identity(state.system.find(handle, path)?),
        ("open-at", [_, Val::String(path), Val::Flags(how), Val::Flags(access)]) => {
            let has = |wanted: &str| how.iter().chain(access).any(|flag| flag == wanted);
            let opening = Opening {
                creates: has("create"),
                must_be_new: has("exclusive"),
                truncates: has("truncate"),
                writes: has("write"),
                appends: false,
                must_be_folder: has("directory"),
            };
            let opened = state.open_path(handle, path, opening)?;
            resource(store, opened)?
        }
        ("read-via-stream", _) if state.system.is_folder(id) => return Err(Refusal::IsAFolder.into()),
        ("read-via-stream" | "write-via-stream", &[Val::U64(offset)]) => {
            open(store, Open::Entry(id, offset))?
        }
        ("append-via-stream", _) => open(store, Open::Appending(id, 0))?,
        ("write", [Val::List(items), Val::U64(offset)]) => {
            let byte = |item: &Val| if let Val::U8(byte) = item { *byte } else { 0 };
            state.write_at(id, *offset, &items.iter().map(byte).collect::<Vec<u8>>())?;
            Val::U64(items.len() as u64)
        }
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
        _ => return change(state, name, handles, arguments).map(|()| Some(success(None))),
    })))
}

/// The functions that return nothing. The first of `handles` is the file or folder that they are called on.
fn change(state: &mut State, name: &str, handles: &[u32], arguments: &[Val]) -> Result<(), Failure> {
    match (name, handles, arguments) {
        ("advise" | "sync" | "sync-data", ..) => Ok(()),
        ("set-size", &[file], &[Val::U64(size)]) => {
            let id = state.system.entry_of(file)?;
            state.resize(id, size)
        }
        ("create-directory-at", &[folder], [Val::String(path)]) => state.create_folder(folder, path),
        ("remove-directory-at", &[folder], [Val::String(path)]) => state.remove(folder, path, true),
        ("unlink-file-at", &[folder], [Val::String(path)]) => state.remove(folder, path, false),
        ("rename-at", &[folder, new_folder], [Val::String(path), _, Val::String(new_path)]) => {
            state.rename((folder, path), (new_folder, new_path))
        }
        // No file has a time.
        ("set-times-at", &[folder], [_, Val::String(path), ..]) => {
            let id = state.system.find(folder, path)?;
            Ok(state.check_writable(id)?)
        }
        _ => Err(Refusal::ReadOnly.into()),
    }
}

pub fn error(refusal: Refusal) -> Val {
    let code = match refusal {
        Refusal::BadHandle | Refusal::NotAFile => "bad-descriptor",
        Refusal::Exists => "exist",
        Refusal::Invalid => "invalid",
        Refusal::IsAFolder => "is-directory",
        Refusal::Missing => "no-entry",
        Refusal::NotAFolder => "not-directory",
        Refusal::NotEmpty => "not-empty",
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
    let Some((name, &id)) = state.system.list(listing, folder, listed)?.next() else { return Ok(None) };
    let entry = record([("type", file_type(state, id)), ("name", Val::String(name.clone()))]);
    state.system.note_listed(listing, listed.saturating_add(1), name.clone());
    Ok(Some(entry))
}
