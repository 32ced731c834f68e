//! For each line, uses the part of WASI that it names, and emits what came of that.

use mrhost_sdk::prelude::*;
use wasip2::{cli, clocks, filesystem, random, sockets};

#[derive(Default)]
struct Curious;

fn try_out(what: &str) -> Result<String> {
    Ok(match what {
        "print" => {
            format!("{:?}", cli::stdout::get_stdout().blocking_write_and_flush(b"hello \x1b[2J\n").is_ok())
        }
        "flood" => loop {
            _ = cli::stderr::get_stderr().blocking_write_and_flush(&[b'x'; 4096]);
        },
        "stdin" => format!("{:?}", cli::stdin::get_stdin().blocking_read(10).is_ok()),
        "environment" => {
            format!("{:?} {:?}", cli::environment::get_environment(), cli::environment::get_arguments())
        }
        "files" => filesystem::preopens::get_directories().len().to_string(),
        "socket" => {
            let socket =
                sockets::tcp_create_socket::create_tcp_socket(sockets::network::IpAddressFamily::Ipv4);
            socket.err().map_or("granted", |code| code.name()).into()
        }
        "clock" => format!("{} {}", clocks::wall_clock::now().seconds, clocks::monotonic_clock::now()),
        "random" => random::random::get_random_u64().to_string(),
        "sleep" => format!("{:?}", clocks::monotonic_clock::subscribe_duration(u64::MAX).block()),
        "doze" => loop {
            clocks::monotonic_clock::subscribe_duration(1_000_000_000).block();
        },
        "hoard" => loop {
            std::mem::forget(cli::stdout::get_stdout());
        },
        "exit" => format!("{:?}", cli::exit::exit(Ok(()))),
        _ => bail!("nothing is called that"),
    })
}

impl Mapper for Curious {
    type Input<'a> = &'a str;
    type Key<'a> = ();
    type Value<'a> = String;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit((), try_out(line)?);
        Ok(())
    }
}

export!(mapper: Curious);
