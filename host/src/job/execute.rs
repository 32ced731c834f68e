//! Gives a job its threads, plans it, runs it and writes its reports.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mrhost_base::control::{Canceller, Control, Listener};
use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_engine::LoadedPlan;
use mrhost_engine::plan::{self, Resources, Settings};
use mrhost_engine::report::{Report, check_path};
use mrhost_guests::plugin::Loader;

/// A guest has 512 KiB of stack, a mapper's can have a combiner's on top of it, and compiling recurses.
const STACK: usize = 8 << 20;

/// Starts the job's clock and its quotas.
pub fn new_control(settings: &Settings, canceller: Canceller, listener: Option<Listener>) -> Control {
    Control::new(settings.limits.clone().with_memory(Resources::of(settings).memory), canceller, listener)
}

/// Plans a job and does `work` with it, on the job's own threads.
pub fn with_plan<T: Send>(
    mut settings: Settings,
    control: &Control,
    work: impl FnOnce(&LoadedPlan) -> Result<T> + Send,
) -> Result<T> {
    settings.check()?;
    settings.warnings.iter().for_each(|warning| control.events.warn(warning));
    settings.limits = control.limits.clone();
    let resources = Resources::of(&settings);
    let watcher = control.clone();
    let pool = rayon::ThreadPoolBuilder::new()
        .start_handler(move |_| mrhost_storage::watch(&watcher))
        .num_threads(resources.threads)
        .stack_size(STACK)
        .thread_name(|index| format!("mrhost-{index}"))
        .build()
        .or_error(ErrorKind::System, || "cannot start threads")?;
    let plan_and_work = || {
        let mut loader = Loader::new(control);
        loader.unsandboxed = settings.unsandboxed;
        loader.is_shipping = settings.spark.is_some();
        let plan = plan::build(settings, &mut loader)?;
        work(&LoadedPlan::new(plan, loader, resources)?)
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| pool.install(plan_and_work)));
    outcome.unwrap_or_else(|_| Err(error!(System, "mrhost has a bug; please report what it printed above")))
}

/// Runs a job and writes its reports.
pub fn execute(
    settings: Settings,
    canceller: Canceller,
    listener: Option<Listener>,
    stream: &mut (dyn Write + Send),
) -> Report {
    let control = new_control(&settings, canceller, listener);
    let paths = settings.reports.clone();
    let mut report = Report::new();
    if let Err(error) = paths.iter().try_for_each(|path| check_path(path, &settings)) {
        report.finish(Some(error), &control);
        return report;
    }
    let outcome =
        with_plan(settings, &control, |loaded| mrhost_engine::run::run(loaded, stream, &mut report));
    report.finish(outcome.err(), &control);
    for path in paths {
        // The output is committed by now, so the job has not failed, even under --strict.
        if let Err(error) = report.save(&path) {
            control.events.tell(mrhost_base::control::Event::Warning(&error.to_string()));
        }
    }
    report
}
