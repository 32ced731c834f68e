//! The `mrhost` command.

fn main() -> std::process::ExitCode {
    mrhost::__main()
}
