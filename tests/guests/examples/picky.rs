//! Numbers the lines of each split, so its mapper has state. Each role fails on lines that tell it to.

use mrhost_sdk::prelude::*;

#[derive(Default)]
struct Picky {
    lines: i64,
}

impl Mapper for Picky {
    type Input<'a> = &'a str;
    type Key<'a> = &'a str;
    type Value<'a> = i64;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        self.lines += 1;
        task::count("lines", 1);
        match line.strip_prefix("to ") {
            Some(output) => out.emit_to(output, line, self.lines),
            None => out.emit(line, if line == "combiner" { -1 } else { self.lines }),
        }
        ensure!(!line.starts_with("error"), "no errors, please");
        assert!(!line.starts_with("panic"), "no panics, please");
        if line.starts_with("abort") {
            std::process::abort();
        } else if line.starts_with("log ") {
            task::log(line);
        }
        Ok(())
    }
}

impl Partitioner for Picky {
    type Key<'a> = &'a str;
    type Value<'a> = i64;

    fn partition(&mut self, line: &str, _number: i64, _reducers: u32) -> Result<u32> {
        assert!(line != "partitioner", "no such partition");
        Ok(0)
    }
}

impl Combiner for Picky {
    type Value = i64;

    fn combine(&mut self, total: &mut i64, next: i64) -> Result<()> {
        assert!(next > 0, "no such number");
        *total += next;
        Ok(())
    }
}

impl Reducer for Picky {
    type Key<'a> = &'a str;
    type Value<'a> = i64;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = i64;

    fn reduce(&mut self, line: &str, numbers: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        assert!(line != "reducer", "no such key");
        match line.strip_prefix("into ") {
            Some(output) => out.emit_to(output, line, numbers.sum()),
            None => out.emit(line, numbers.sum()),
        }
        Ok(())
    }
}

export!(mapper: Picky, partitioner: Picky, combiner: Picky, reducer: Picky);
