//! The process's one wasmtime engine, its compile cache and its clock.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::sync::LazyLock;
use std::time::Duration;

use wasmtime::{Cache, CacheConfig, Config, Engine};

use crate::error::{ErrorKind, OrError, Result};

/// How often a running guest is interrupted, to see whether it should end.
const TICK: Duration = Duration::from_millis(20);

pub fn engine() -> Result<&'static Engine> {
    static ENGINE: LazyLock<Result<Engine>> =
        LazyLock::new(|| start().or_error(ErrorKind::System, || "cannot start the WebAssembly runtime"));
    ENGINE.as_ref().map_err(Clone::clone)
}

fn start() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .concurrency_support(false)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_memory64(false)
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable)
        .cache(cache());
    let engine = Engine::new(&config)?;
    let ticking = engine.clone();
    std::thread::Builder::new().name("mrhost-clock".into()).spawn(move || {
        loop {
            std::thread::sleep(TICK);
            ticking.increment_epoch();
        }
    })?;
    Ok(engine)
}

/// Compiled code is trusted code, so there is a cache only in a folder that no other user can write to.
fn cache() -> Option<Cache> {
    let folder = dirs::cache_dir()?.join("mrhost");
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let metadata = folder.metadata().ok()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return None;
    }
    let mut config = CacheConfig::new();
    // Recompressing a much-used entry would take seconds of a core from some later job.
    config.with_directory(folder).with_optimized_compression_usage_counter_threshold(u64::MAX);
    Cache::new(config).ok()
}
