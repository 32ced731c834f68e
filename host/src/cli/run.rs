//! `mrhost run` and `mrhost check`, and the signals that end them.

use std::io::{IsTerminal, Write};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use super::console::Console;
use crate::job;
use mrhost_base::control::{Canceller, out_of_time};
use mrhost_base::error::{ErrorKind, OrError, Result, error, printable};
use mrhost_engine::plan::Settings;
use mrhost_engine::report::Report;
use mrhost_guests::plugin::{Code, standard};

/// A job that is told to stop but is stuck where it cannot hear that, as in the compiler or at a full pipe, is
/// given so long. Stopping Spark takes longer.
const GRACE: Duration = Duration::from_secs(3);
const SPARK_GRACE: Duration = Duration::from_secs(20);

static SIGNAL: AtomicU8 = AtomicU8::new(SIGINT as u8);

/// The exit code that shells give a process which the signal killed.
pub fn signal_code() -> u8 {
    128 + SIGNAL.load(Relaxed)
}

/// Cancels the job on a signal, and ends the process if the job does not end.
fn watch(settings: &Settings, console: &Console) -> Result<Canceller> {
    let canceller = Canceller::default();
    let grace = if settings.spark.is_some() { SPARK_GRACE } else { GRACE };
    let failed = || "cannot watch for signals";
    // With SIGXFSZ caught, a write past `ulimit -f` fails like any other.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ])
        .or_error(ErrorKind::System, failed)?;
    let cancel = canceller.clone();
    let on_signal = console.clone();
    let wait_for_signal = move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            SIGNAL.store(signal as u8, Relaxed);
            cancel.cancel();
            std::thread::sleep(grace);
            on_signal.error(&error!(Cancelled, "the job was cancelled"));
            std::process::exit(signal_code().into());
        }
    };
    std::thread::Builder::new().spawn(wait_for_signal).or_error(ErrorKind::System, failed)?;
    if let Some(most) = settings.limits.max_time {
        let on_time = console.clone();
        let wait_for_time = move || {
            std::thread::sleep(most.saturating_add(grace));
            on_time.error(&out_of_time(most));
            std::process::exit(1);
        };
        std::thread::Builder::new().spawn(wait_for_time).or_error(ErrorKind::System, failed)?;
    }
    Ok(canceller)
}

fn locate_standard_plugins(settings: &mut Settings) {
    for stage in &mut settings.stages {
        for code in stage.roles.iter_mut().map(|(_, code)| code).chain([&mut stage.plugin]) {
            if let Code::File(path) = code
                && let Some(file) = standard::locate(path)
            {
                *path = file;
            }
        }
    }
}

pub fn run(mut settings: Settings, console: &Console) -> Result<()> {
    locate_standard_plugins(&mut settings);
    execute(settings, console).map(|report| console.summary(&report))
}

pub fn execute(settings: Settings, console: &Console) -> Result<Report> {
    let resources = mrhost_engine::plan::Resources::of(&settings);
    mrhost_base::memory::fit_allocator_to(resources.memory, resources.threads);
    let canceller = watch(&settings, console)?;
    let mut out = results(console)?;
    let report = job::execute(settings, canceller, Some(console.listener()), &mut out);
    drop(out);
    report.error.clone().map_or(Ok(report), Err)
}

pub fn check(mut settings: Settings, console: &Console) -> Result<()> {
    locate_standard_plugins(&mut settings);
    let canceller = watch(&settings, console)?;
    let control = job::new_control(&settings, canceller, Some(console.listener()));
    let passed =
        job::with_plan(mrhost_engine::check::sampling(settings), &control, mrhost_engine::check::check)?;
    console.clear();
    console.line(&passed);
    Ok(())
}

/// Standard output. On a terminal, what would steer it is spelled out.
pub fn results(console: &Console) -> Result<Box<dyn Write + Send>> {
    struct Terminal(std::fs::File, Console);
    impl Write for Terminal {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.1
                .aside(|| self.0.write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes()))
                .map(|()| bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let out = mrhost_storage::standard_output()?;
    Ok(if out.is_terminal() { Box::new(Terminal(out, console.clone())) } else { Box::new(out) })
}
