//! The process's one wasmtime engine, and its clock.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use wasmtime::{Config, Engine};

use mrhost_base::error::{ErrorKind, OrError, Result};

/// How often a running guest is interrupted, to see whether it should end.
const TICK: Duration = Duration::from_millis(20);

static TICKS: AtomicU64 = AtomicU64::new(0);

/// The engine's epoch, which wasmtime does not tell.
pub fn ticks() -> u64 {
    TICKS.load(Relaxed)
}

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
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    super::addresses::fit_memories(&mut config);
    let engine = Engine::new(&config)?;
    let ticking = engine.clone();
    std::thread::Builder::new().name("mrhost-clock".into()).spawn(move || {
        loop {
            std::thread::sleep(TICK);
            TICKS.fetch_add(1, Relaxed);
            ticking.increment_epoch();
        }
    })?;
    Ok(engine)
}
