//! Keeps compiled components between jobs.
//!
//! Compiled code is trusted code. So the cache is used only in a folder that no other user can write to, and an
//! entry is loaded only if its checksum holds. An entry is a BLAKE3 hash of its name and its code, then the code.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use mrhost_base::error::{ErrorKind, OrError, Result};

use mrhost_base::cache::private_folder;

/// Its number is the version of the entries' layout.
const FOLDER: &str = "compiled-1";
/// Past this, the entries that were used longest ago go. A Python component compiles to some 50 MB.
const MOST_BYTES: u64 = 1 << 30;

/// A component or a core module.
pub trait Compiled: Sized {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self>;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>>;
    const DESERIALIZE: unsafe fn(&Engine, Bytes) -> wasmtime::Result<Self>;
}

impl Compiled for Component {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self> = Self::from_binary;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>> = Self::serialize;
    const DESERIALIZE: unsafe fn(&Engine, Bytes) -> wasmtime::Result<Self> = Self::deserialize;
}

impl Compiled for Module {
    const COMPILE: fn(&Engine, &[u8]) -> wasmtime::Result<Self> = Self::from_binary;
    const SERIALIZE: fn(&Self) -> wasmtime::Result<Vec<u8>> = Self::serialize;
    const DESERIALIZE: unsafe fn(&Engine, Bytes) -> wasmtime::Result<Self> = Self::deserialize;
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

fn checksum(name: &str, code: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(name.as_bytes()).update(code).finalize()
}

#[allow(unsafe_code)]
fn load<Code: Compiled>(engine: &Engine, folder: &Path, name: &str) -> Option<Code> {
    let path = folder.join(name);
    let entry = Bytes::from(std::fs::read(&path).ok()?);
    let (stored, code) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if checksum(name, code) != *stored {
        return None;
    }
    _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    // SAFETY: only this user can write to the folder, and the checksum shows that these bytes, which are now in
    // memory, are those that `serialize` gave for this plugin.
    unsafe { Code::DESERIALIZE(engine, entry.slice_ref(code)) }.ok()
}

fn store(folder: &Path, name: &str, code: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(checksum(name, code).as_bytes())?;
    file.write_all(code)?;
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
