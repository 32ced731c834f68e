//! The command line.

mod build;
mod cat;
mod console;
mod flags;
mod graph;
mod inspect;
mod manual;
mod run;
mod stream;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use flags::RunFlags;
pub(crate) use flags::apply_one as apply_flag;
use mrhost_base::error::{Error, ErrorKind, Result, error, printable};

const EXIT_CODES: &str = "Exit codes: 0 for success; 1 for a failed job or check; 2 for a wrong call; 130 and 143 after SIGINT and SIGTERM.";

/// Hadoop's MapReduce in one binary, with jobs as sandboxed WebAssembly components
#[derive(Parser)]
#[command(name = "mrhost", version, after_help = EXIT_CODES, max_term_width = 120, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print nothing but errors
    #[arg(short, long, global = true, conflicts_with = "verbose", help_heading = "Messages")]
    quiet: bool,

    /// Also print each phase and task
    #[arg(short, long, global = true, help_heading = "Messages")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job
    #[command(after_help = EXIT_CODES)]
    Run(Box<RunFlags>),

    /// Run a Hadoop Streaming job, with the arguments of `hadoop jar hadoop-streaming.jar`
    #[command(after_help = EXIT_CODES, arg_required_else_help = true)]
    Stream(Box<stream::StreamFlags>),

    /// Run an mrjob script, with all its steps as one job
    #[command(after_help = EXIT_CODES, arg_required_else_help = true)]
    Mrjob(Box<stream::MrjobFlags>),

    /// Look for results that depend on the combiner or on the splits, in a sample of the input; takes the flags of run
    Check(Box<RunFlags>),

    /// Show the roles, types, parameters and imports of a plugin, or the format and columns of a data file
    Inspect(Box<inspect::InspectFlags>),

    /// Print any input, or convert it
    Cat(Box<cat::CatFlags>),

    /// Make a new plugin: a working word count with a test
    New {
        /// The name of the plugin and of its folder
        name: String,
        /// Its language
        #[arg(long, value_enum, default_value_t = Language::Rust)]
        lang: Language,
    },

    /// Build the plugin in a folder, as NAME.wasm
    Build {
        /// A Rust or Python project
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Where to put the plugin [default: FOLDER]
        #[arg(long, value_name = "DIR")]
        out_dir: Option<PathBuf>,
        /// Further arguments for cargo build
        #[arg(last = true, value_name = "CARGO-ARGUMENT")]
        cargo: Vec<String>,
    },

    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },

    /// Print the manual page
    Man {
        /// Print it as Markdown
        #[arg(long)]
        markdown: bool,
    },

    #[command(hide = true)]
    Task,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Language {
    Rust,
    Python,
}

/// The `mrhost` command. It is not part of the library's interface.
pub fn main() -> ExitCode {
    mrhost_guests::sandbox::fit_allocator();
    mrhost_base::memory::return_large_buffers();
    let mut command = Cli::command();
    let arguments = stream::with_two_dashes(std::env::args_os().collect(), &command)
        .unwrap_or_else(|error| command.error(clap::error::ErrorKind::UnknownArgument, error).exit());
    let matches = command.get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let console = console::Console::new(cli.quiet, cli.verbose);
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    let outcome = match cli.command {
        Command::Run(flags) => run::run(flags.settings(matches), &console),
        Command::Stream(flags) => stream::stream(&flags, &console),
        Command::Mrjob(flags) => stream::mrjob(&flags, &console),
        Command::Check(flags) => run::check(flags.settings(matches), &console),
        Command::Inspect(flags) => inspect::inspect(&flags, matches, &console).and_then(print),
        Command::Cat(flags) => cat::cat(*flags, matches, &console),
        Command::New { name, lang } => {
            crate::author::create(&name, lang == Language::Python).map_err(|error| error!(Call, "{error:#}"))
        }
        Command::Build { folder, out_dir, cargo } => {
            build::build(&folder, out_dir.as_deref(), &cargo, &console)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mrhost", &mut script);
            print(script)
        }
        Command::Man { markdown: true } => print(manual::markdown(Cli::command())),
        Command::Man { markdown: false } => print(manual::roff(Cli::command())),
        Command::Task => mrhost_engine::spark::run_task(),
    };
    match outcome {
        Err(error) if !error.is_broken_pipe() => {
            console.error(&error);
            ExitCode::from(exit_code(&error))
        }
        _ => ExitCode::SUCCESS,
    }
}

fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::Call => 2,
        ErrorKind::Cancelled => run::signal_code(),
        _ => 1,
    }
}

/// Prints a command's result.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(printable(&String::from_utf8_lossy(text.as_ref())).as_bytes()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error!(System, "cannot write to standard output: {cause}"))
        }
        _ => Ok(()),
    }
}
