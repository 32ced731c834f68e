//! WASI preview 1, for core modules. Numbers and layouts are those of `wasi_snapshot_preview1.witx`.
//!
//! The usual adapter to 0.2 keeps its state in pages that it adds to the module's memory, and Go's allocator takes
//! all pages for its own. So these functions are the host's.

use wasmtime::{Caller, Extern, ExternType, Linker, Module, Val};

use super::memory::GuestMemory;
use super::scratch::Opening;
use super::system::{Failure, LONGEST_PATH, Open, Refusal, System};
use crate::guest::{EntryId, Fault, Files};
use crate::sandbox::state::State;
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};

const MODULE: &str = "wasi_snapshot_preview1";
const ROOT_HANDLE: u64 = 3;
const MOST_WAITS: u64 = 1024;

// File types.
const UNKNOWN: u64 = 0;
const DIRECTORY: u64 = 3;
const REGULAR_FILE: u64 = 4;
// Flags of `path_open`.
const CREATE: u64 = 1;
const MUST_BE_DIRECTORY: u64 = 2;
const MUST_BE_NEW: u64 = 4;
const TRUNCATE: u64 = 8;
const APPEND: u64 = 1;
const RIGHT_TO_WRITE: u64 = 1 << 6;
const ALL_RIGHTS: u64 = (1 << 29) - 1;

/// As many as the longest function has, widened; the rest are zero.
type Arguments = [u64; 9];
type Outcome = Result<(), Failure>;
type Function = fn(&mut State, &mut GuestMemory, Arguments) -> Outcome;

/// Opens the descriptors that a module starts with.
pub fn prepare(system: &mut System) -> Result<(), Fault> {
    let standard = [Open::Input, Open::Output, Open::ErrorOutput, Open::Entry(Files::ROOT, 0)];
    standard.into_iter().try_for_each(|open| system.open(open).map(drop))
}

/// Defines each function that `module` imports, with the type that it asks for.
pub fn define(linker: &mut Linker<State>, module: &Module) -> Result<()> {
    linker.allow_shadowing(true);
    for import in module.imports() {
        let (MODULE, ExternType::Func(signature)) = (import.module(), import.ty()) else {
            let name = excerpt(format!("{}.{}", import.module(), import.name()));
            fail!(Plugin, "it imports `{name}`, which the sandbox does not offer");
        };
        let function = function(import.name());
        let call = move |caller: Caller<State>, given: &[Val], results: &mut [Val]| {
            results.fill(Val::I32(call(function, caller, given)?));
            Ok(())
        };
        linker
            .func_new(MODULE, import.name(), signature, call)
            .or_error(ErrorKind::Plugin, || "it is not WASI")?;
    }
    Ok(())
}

/// Returns the function's `errno`.
fn call(function: Function, mut caller: Caller<State>, given: &[Val]) -> wasmtime::Result<i32> {
    let Some(Extern::Memory(memory)) = caller.get_export("memory") else {
        wasmtime::bail!("it exports no memory")
    };
    let mut arguments = Arguments::default();
    for (argument, value) in arguments.iter_mut().zip(given) {
        *argument = value.i64().or(value.i32().map(|narrow| (narrow as u32).into())).unwrap_or(0) as u64;
    }
    let (bytes, state) = memory.data_and_store_mut(&mut caller);
    match function(state, &mut GuestMemory(bytes), arguments) {
        Ok(()) => Ok(0),
        Err(Failure::Fatal(fault)) => Err(state.end(fault)),
        Err(Failure::Refused(refusal)) => Ok(match refusal {
            Refusal::BadHandle => 8,
            Refusal::Exists => 20,
            Refusal::Invalid => 28,
            Refusal::IsAFolder => 31,
            Refusal::Missing => 44,
            Refusal::NotAFolder => 54,
            Refusal::NotEmpty => 55,
            Refusal::NotPermitted => 63,
            Refusal::ReadOnly => 69,
            Refusal::NotAFile => 70,
        }),
    }
}

fn function(name: &str) -> Function {
    match name {
        "args_sizes_get" => |state, memory, to| put_sizes(&state.system.invocation.arguments, memory, to),
        "args_get" => |state, memory, to| put_strings(&state.system.invocation.arguments, memory, to),
        "environ_sizes_get" => |state, memory, to| put_sizes(&variables(state), memory, to),
        "environ_get" => |state, memory, to| put_strings(&variables(state), memory, to),
        "clock_res_get" => |_, memory, [_, to, ..]| Ok(memory.put_words(to, &[1])?),
        "clock_time_get" => |state, memory, [_, _, to, ..]| Ok(memory.put_words(to, &[state.system.clock])?),
        "random_get" => |state, memory, [to, length, ..]| {
            state.session.random.fill(memory.bytes(to, length)?);
            Ok(())
        },
        "poll_oneoff" => poll,
        "proc_exit" => |state, _, [status, ..]| Err(state.exit(status as i32).into()),
        "sched_yield" | "fd_advise" | "fd_datasync" | "fd_sync" | "fd_fdstat_set_flags" => |_, _, _| Ok(()),
        "fd_close" => |state, _, [handle, ..]| Ok(state.close(handle as u32)?),
        "fd_read" => |state, memory, [handle, buffers, count, to, ..]| {
            read(memory, buffers, count, to, |most| state.read(handle as u32, most))
        },
        "fd_pread" => |state, memory, [handle, buffers, count, offset, to, ..]| {
            let id = state.system.entry_of(handle as u32)?;
            read(memory, buffers, count, to, |most| state.read_at(id, offset, most))
        },
        "fd_write" => |state, memory, [handle, buffers, count, to, ..]| {
            write(memory, buffers, count, to, |_, bytes| state.write(handle as u32, bytes))
        },
        "fd_pwrite" => |state, memory, [handle, buffers, count, offset, to, ..]| {
            let id = state.system.entry_of(handle as u32)?;
            write(memory, buffers, count, to, |before, bytes| {
                state.write_at(id, offset.saturating_add(before), bytes)
            })
        },
        "fd_filestat_set_size" => |state, _, [handle, size, ..]| {
            let id = state.system.entry_of(handle as u32)?;
            state.resize(id, size)
        },
        "fd_seek" => seek,
        "fd_tell" => |state, memory, [handle, to, ..]| seek(state, memory, [handle, 0, 1, to, 0, 0, 0, 0, 0]),
        "fd_readdir" => list,
        "fd_prestat_get" => |_, memory, [handle, to, ..]| match handle {
            ROOT_HANDLE => Ok(memory.put(to, &[0, 0, 0, 0, 1, 0, 0, 0])?),
            _ => Err(Refusal::BadHandle.into()),
        },
        "fd_prestat_dir_name" => |_, memory, [_, to, ..]| Ok(memory.put(to, b"/")?),
        "fd_fdstat_get" => |state, memory, [handle, to, ..]| {
            let kind = entry_if_any(state, handle)?.map_or(UNKNOWN, |id| file_type(state, id));
            Ok(memory.put_words(to, &[kind, ALL_RIGHTS, ALL_RIGHTS])?)
        },
        "fd_filestat_get" => |state, memory, [handle, to, ..]| match entry_if_any(state, handle)? {
            Some(id) => put_status(state, id, memory, to),
            None => Ok(memory.put_words(to, &[0; 8])?),
        },
        "path_filestat_get" => |state, memory, [folder, _, path, length, to, ..]| {
            let id = state.system.find(folder as u32, memory.text(path, length)?)?;
            put_status(state, id, memory, to)
        },
        "path_open" => open,
        "path_create_directory" => |state, memory, [folder, path, length, ..]| {
            state.create_folder(folder as u32, memory.text(path, length)?)
        },
        "path_remove_directory" => |state, memory, [folder, path, length, ..]| {
            state.remove(folder as u32, memory.text(path, length)?, true)
        },
        "path_unlink_file" => |state, memory, [folder, path, length, ..]| {
            state.remove(folder as u32, memory.text(path, length)?, false)
        },
        "path_rename" => |state, memory, [folder, path, length, new_folder, new_path, new_length, ..]| {
            let path = memory.text(path, length.min(LONGEST_PATH as u64 + 1))?.to_owned();
            state.rename((folder as u32, &path), (new_folder as u32, memory.text(new_path, new_length)?))
        },
        // Nothing is a link.
        "path_readlink" => |state, memory, [folder, path, length, ..]| {
            state.system.find(folder as u32, memory.text(path, length)?)?;
            Err(Refusal::Invalid.into())
        },
        _ if name.starts_with("path_") => |_, _, _| Err(Refusal::ReadOnly.into()),
        _ => |_, _, _| Err(Refusal::NotPermitted.into()),
    }
}

fn variables(state: &State) -> Vec<String> {
    state.system.invocation.variables.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

fn put_sizes(strings: &[String], memory: &mut GuestMemory, [count, size, ..]: Arguments) -> Outcome {
    memory.put_u32(count, strings.len() as u64)?;
    Ok(memory.put_u32(size, strings.iter().map(|string| string.len() as u64 + 1).sum())?)
}

fn put_strings(strings: &[String], memory: &mut GuestMemory, [pointers, mut next, ..]: Arguments) -> Outcome {
    for (index, string) in (0..).zip(strings) {
        memory.put_u32(pointers.saturating_add(4 * index), next)?;
        memory.put(next, &[string.as_bytes(), b"\0"].concat())?;
        next += string.len() as u64 + 1;
    }
    Ok(())
}

/// Fills the first buffer that has room. A short read is allowed.
fn read(
    memory: &mut GuestMemory,
    buffers: u64,
    count: u64,
    to: u64,
    mut source: impl FnMut(usize) -> Result<Vec<u8>, Failure>,
) -> Outcome {
    for index in 0..count {
        let buffer = memory.buffer(buffers, index)?;
        if !buffer.is_empty() {
            let bytes = source(buffer.len())?;
            buffer[..bytes.len()].copy_from_slice(&bytes);
            return Ok(memory.put_u32(to, bytes.len() as u64)?);
        }
    }
    Ok(memory.put_u32(to, 0)?)
}

/// Gives `sink` each buffer, after the number of bytes before it.
fn write(
    memory: &mut GuestMemory,
    buffers: u64,
    count: u64,
    to: u64,
    mut sink: impl FnMut(u64, &[u8]) -> Outcome,
) -> Outcome {
    let mut written = 0;
    for index in 0..count {
        let buffer = memory.buffer(buffers, index)?;
        sink(written, buffer)?;
        written += buffer.len() as u64;
    }
    Ok(memory.put_u32(to, written)?)
}

fn seek(state: &mut State, memory: &mut GuestMemory, [handle, offset, whence, to, ..]: Arguments) -> Outcome {
    let (id, &mut position) = state.system.cursor(handle as u32)?;
    let base = *[0, position, state.size(id)?].get(whence as usize).ok_or(Refusal::Invalid)?;
    let position = base.checked_add_signed(offset as i64).ok_or(Refusal::Invalid)?;
    *state.system.cursor(handle as u32)?.1 = position;
    Ok(memory.put_words(to, &[position])?)
}

fn open(state: &mut State, memory: &mut GuestMemory, arguments: Arguments) -> Outcome {
    let [folder, _, path, length, flags, rights, _, descriptor_flags, to] = arguments;
    let opening = Opening {
        creates: flags & CREATE != 0,
        must_be_new: flags & MUST_BE_NEW != 0,
        truncates: flags & TRUNCATE != 0,
        writes: rights & RIGHT_TO_WRITE != 0,
        appends: descriptor_flags & APPEND != 0,
        must_be_folder: flags & MUST_BE_DIRECTORY != 0,
    };
    let handle = state.open_path(folder as u32, memory.text(path, length)?, opening)?;
    Ok(memory.put_u32(to, handle.into())?)
}

/// None for a standard stream.
fn entry_if_any(state: &mut State, handle: u64) -> Result<Option<EntryId>, Refusal> {
    state.system.get(handle as u32)?;
    Ok(state.system.entry_of(handle as u32).ok())
}

fn file_type(state: &State, id: EntryId) -> u64 {
    if state.system.is_folder(id) { DIRECTORY } else { REGULAR_FILE }
}

fn put_status(state: &State, id: EntryId, memory: &mut GuestMemory, to: u64) -> Outcome {
    Ok(memory.put_words(to, &[1, id.inode(), file_type(state, id), 1, state.size(id)?, 0, 0, 0])?)
}

/// The last entry is cut where the buffer ends, which tells the caller to ask again.
fn list(
    state: &mut State,
    memory: &mut GuestMemory,
    [handle, buffer, room, cookie, to, ..]: Arguments,
) -> Outcome {
    let folder = state.system.entry_of(handle as u32)?;
    let mut bytes = Vec::new();
    let mut last_whole = None;
    for (before, (name, &id)) in state.system.list(handle as u32, folder, cookie)?.enumerate() {
        if bytes.len() as u64 >= room {
            break;
        }
        let words = [cookie + before as u64 + 1, id.inode(), name.len() as u64 | file_type(state, id) << 32];
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes).chain(name.bytes()));
        if bytes.len() as u64 <= room {
            last_whole = Some((words[0], name.clone()));
        }
    }
    if let Some((count, name)) = last_whole {
        state.system.note_listed(handle as u32, count, name);
    }
    bytes.truncate(room as usize);
    memory.put(buffer, &bytes)?;
    Ok(memory.put_u32(to, bytes.len() as u64)?)
}

/// A stream is always ready, and a wait for the clock moves it.
fn poll(state: &mut State, memory: &mut GuestMemory, [waits, events, count, to, ..]: Arguments) -> Outcome {
    const CLOCK: u64 = 0;
    if count > MOST_WAITS {
        return Err(Refusal::Invalid.into());
    }
    let mut answers = Vec::new();
    let mut deadlines = Vec::new();
    memory.bytes(waits, 48 * count)?;
    for wait in (0..count).map(|index| waits + 48 * index) {
        let kind = memory.number(wait + 8, 1)?;
        let is_absolute = memory.number(wait + 40, 2)? & 1 == 1;
        let start = if is_absolute { 0 } else { state.system.clock };
        deadlines.push(if kind == CLOCK { start.saturating_add(memory.number(wait + 24, 8)?) } else { 0 });
        answers.push([memory.number(wait, 8)?, kind << 16, 1, 0]);
    }
    state.system.wait(&deadlines);
    let ready = answers.into_iter().zip(deadlines).filter(|(_, deadline)| *deadline <= state.system.clock);
    let ready: Vec<[u64; 4]> = ready.map(|(answer, _)| answer).collect();
    memory.put_words(events, ready.as_flattened())?;
    Ok(memory.put_u32(to, ready.len() as u64)?)
}
