//! Keeps compiled components between jobs.
//!
//! Compiled code is trusted code. So the cache is used only in a folder that no other user can write to, and an
//! entry is loaded only if its checksum holds. An entry is the code, then a BLAKE3 hash of its name and its code.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use mrhost_base::cache::private_folder;
use mrhost_base::error::{ErrorKind, OrError, Result};

/// Its number is the version of the entries' layout.
const FOLDER: &str = "compiled-2";
/// Past this, the entries that were used longest ago go. A Python component compiles to some 50 MB.
const MOST_BYTES: u64 = 1 << 30;

/// A component or a core module.
pub trait Compiled: Sized {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self>;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>>;
    const MAP: unsafe fn(&Engine, PathBuf) -> wasmtime::Result<Self>;
    const COPY: unsafe fn(&Engine, Vec<u8>) -> wasmtime::Result<Self>;
}

impl Compiled for Component {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self> = Self::from_binary;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>> = Self::serialize;
    const MAP: unsafe fn(&Engine, PathBuf) -> wasmtime::Result<Self> = Self::deserialize_file;
    const COPY: unsafe fn(&Engine, Vec<u8>) -> wasmtime::Result<Self> = Self::deserialize;
}

impl Compiled for Module {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self> = Self::from_binary;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>> = Self::serialize;
    const MAP: unsafe fn(&Engine, PathBuf) -> wasmtime::Result<Self> = Self::deserialize_file;
    const COPY: unsafe fn(&Engine, Vec<u8>) -> wasmtime::Result<Self> = Self::deserialize;
}

/// Compiles WebAssembly, or loads what an earlier job made of it.
pub fn compile<Code: Compiled>(engine: &Engine, wasm: &[u8]) -> Result<Code> {
    let damaged = || "the file is truncated, damaged or not supported; build or copy it again";
    let compile = || Code::COMPILE(engine, wasm).or_error(ErrorKind::Plugin, damaged);
    let Some(folder) = private_folder(FOLDER) else { return compile() };
    let name = entry_name(engine, wasm);
    if let Some(code) = load(engine, &folder, &name) {
        return Ok(code);
    }
    let code = compile()?;
    // A full or read-only cache only costs the next job some time.
    if let Ok(bytes) = Code::SERIALIZE(&code) {
        _ = store(&folder, &name, &bytes).and_then(|()| evict(&folder));
    }
    Ok(code)
}

fn entry_name(engine: &Engine, wasm: &[u8]) -> String {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    blake3::Hasher::new().update(&settings.finish().to_le_bytes()).update(wasm).finalize().to_string()
}

fn checksum(name: &str, code: impl Read) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update(name.as_bytes()).update_reader(code)?.finalize())
}

/// The entry is mapped, so that only the pages that run take memory. Most of Python's never do.
#[allow(unsafe_code)]
fn load<Code: Compiled>(engine: &Engine, folder: &Path, name: &str) -> Option<Code> {
    let path = folder.join(name);
    let mut file = File::open(&path).ok()?;
    let length = file.metadata().ok()?.len().checked_sub(blake3::OUT_LEN as u64)?;
    let found = checksum(name, (&file).take(length)).ok()?;
    let mut stored = [0; blake3::OUT_LEN];
    file.read_exact(&mut stored).ok()?;
    if found != stored {
        return None;
    }
    _ = file.set_modified(SystemTime::now());
    // SAFETY: only this user can write to the folder, and the checksum shows that the file holds what `serialize`
    // gave for this plugin. An entry is only ever replaced whole, by one of the same code.
    unsafe {
        // Nothing can be mapped to run from a file system that is mounted `noexec`.
        Code::MAP(engine, path.clone()).or_else(|_| Code::COPY(engine, std::fs::read(path)?)).ok()
    }
}

fn store(folder: &Path, name: &str, code: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    file.write_all(checksum(name, code)?.as_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}

fn evict(folder: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        entries.push((entry.path(), entry.metadata()?));
    }
    entries.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.mtime()));
    let mut kept = 0;
    for (path, metadata) in entries {
        kept += metadata.len();
        if kept > MOST_BYTES {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}
