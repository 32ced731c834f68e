//! All that goes to standard error: progress, the log, warnings, the summary and errors.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use mrhost_base::control::{Event, Listener};
use mrhost_base::error::{Error, printable, shortened};
use mrhost_base::size;
use mrhost_engine::report::{Report, grouped};

/// A phase that is over sooner than this shows no progress.
const BRIEF: Duration = Duration::from_millis(300);
/// Where standard error is no terminal, progress is a line this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Console {
    quiet: bool,
    verbose: bool,
    is_terminal: bool,
    /// What stands before the name of each phase.
    stage: Arc<Mutex<String>>,
    phase: Arc<Mutex<Option<Phase>>>,
}

struct Phase {
    bar: ProgressBar,
    /// When it was last shown, or else began.
    shown: Instant,
}

impl Console {
    pub fn new(quiet: bool, verbose: bool) -> Self {
        let is_terminal =
            std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { quiet, verbose, is_terminal, stage: Arc::default(), phase: Arc::default() }
    }

    pub fn is_quiet(&self) -> bool {
        self.quiet
    }

    pub fn listener(&self) -> Listener {
        if !self.quiet {
            let console = self.clone();
            // Without this thread there is just no progress.
            _ = std::thread::Builder::new().spawn(move || {
                loop {
                    std::thread::sleep(Duration::from_millis(100));
                    console.draw();
                }
            });
        }
        let console = self.clone();
        Arc::new(move |event| console.hear(event))
    }

    fn hear(&self, event: Event) {
        match event {
            Event::Progress(bytes) => self.phase.lock().iter().for_each(|phase| phase.bar.inc(bytes)),
            Event::Log(line) => self.line(&format!("plugin: {line}")),
            Event::Warning(warning) => self.line(&format!("{} {warning}", self.painted("33", "warning:"))),
            Event::Debugging => self.clear(),
            Event::Detail(detail) if self.verbose => self.line(&printable(detail)),
            Event::Stage { is_only: true, .. } => {}
            Event::Stage { name, round: 1, .. } => *self.stage.lock() = format!("{name}: "),
            Event::Stage { name, round, .. } => *self.stage.lock() = format!("{name}, round {round}: "),
            Event::Phase(name, size) => {
                let title = format!("{}{name}", self.stage.lock());
                self.hear(Event::Detail(&title));
                let template = match size {
                    Some(_) => "{msg} [{bar:24}] {percent}%  {binary_bytes_per_sec}  {eta} left",
                    None if name == "mapping" => "{msg}  {binary_bytes}  {binary_bytes_per_sec}",
                    None => "{msg}  {elapsed}",
                };
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("=> ");
                let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden())
                    .with_style(style)
                    .with_message(printable(&title));
                self.set_phase(Some(Phase { bar, shown: Instant::now() }));
            }
            _ => {}
        }
    }

    fn set_phase(&self, phase: Option<Phase>) {
        if let Some(ended) = std::mem::replace(&mut *self.phase.lock(), phase) {
            ended.bar.finish_and_clear();
        }
    }

    fn draw(&self) {
        let mut phase = self.phase.lock();
        let Some(Phase { bar, shown }) = &mut *phase else { return };
        if self.is_terminal && shown.elapsed() > BRIEF {
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.tick();
        } else if !self.is_terminal && shown.elapsed() > PLAIN_INTERVAL {
            *shown = Instant::now();
            let done = format!("{} at {}/s", size::show(bar.position()), size::show(bar.per_sec() as u64));
            let state = match bar.length() {
                Some(total) => format!(
                    "{}%, {done}, {} left",
                    100 * bar.position() / total.max(1),
                    HumanDuration(bar.eta())
                ),
                None if bar.position() > 0 => done,
                None => format!("{} so far", HumanDuration(bar.elapsed())),
            };
            _ = writeln!(std::io::stderr(), "{}: {state}", bar.message());
        }
    }

    /// Does something that writes to the terminal, with the progress out of its way.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        match &*self.phase.lock() {
            Some(phase) => phase.bar.suspend(write),
            None => write(),
        }
    }

    fn painted(&self, colour: &str, word: &str) -> String {
        let plain = !self.is_terminal || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if plain { word.into() } else { format!("\x1b[1;{colour}m{word}\x1b[0m") }
    }

    /// Standard error may be closed, which is no reason to fail.
    fn write(&self, text: &str) {
        _ = self.aside(|| std::io::stderr().write_all(format!("{text}\n").as_bytes()));
    }

    pub fn line(&self, text: &str) {
        if !self.quiet {
            self.write(text);
        }
    }

    /// Ends the progress.
    pub fn clear(&self) {
        self.set_phase(None);
    }

    pub fn error(&self, error: &Error) {
        self.clear();
        self.write(&format!("{} {error}", self.painted("31", "error:")));
    }

    pub fn summary(&self, report: &Report) {
        self.clear();
        let mut lines = Vec::new();
        for (index, stage) in report.stages.iter().enumerate() {
            lines.push(format!("{} ({:.2} s)", stage.title(report.stages.len()), stage.seconds));
            // Of a repeated stage, only the last round in full.
            let is_last = report.stages[index + 1..].iter().all(|later| later.stage != stage.stage);
            let is_shown = |name: &String| {
                (is_last && stage.steps.is_empty())
                    || stage.plugin_counters.contains_key(name)
                    || name == "BAD_RECORDS"
            };
            let counters = stage.counter_lines().into_iter().filter(|(name, _)| is_shown(name));
            for step in &stage.steps {
                let name = shortened(step.name.as_bytes(), 58);
                lines.push(format!("  {name:<60}{:>14} rows {:>7.2} s", grouped(step.rows), step.seconds));
            }
            lines.extend(counters.map(|(name, count)| format!("  {name:<24}{count:>16}")));
        }
        lines.extend(report.hints.iter().map(|hint| format!("hint: {hint}")));
        self.line(&printable(&lines.join("\n")));
        self.line(&format!("{} in {:.2} s", self.painted("32", "done"), report.seconds));
    }
}
