//! Word count as one would write it without a framework: one thread and one hash table.
//!
//!     wordcount FILE...

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};

fn main() -> io::Result<()> {
    let mut counts = foldhash::HashMap::<Box<[u8]>, u64>::default();
    let mut line = Vec::new();
    for path in std::env::args_os().skip(1) {
        let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
        while input.read_until(b'\n', &mut line)? > 0 {
            for word in line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
                match counts.get_mut(word) {
                    Some(count) => *count += 1,
                    None => drop(counts.insert(word.into(), 1)),
                }
            }
            line.clear();
        }
    }

    let mut sorted: Vec<_> = counts.iter().map(|(word, count)| (&**word, *count)).collect();
    sorted.sort_unstable();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    for (word, count) in sorted {
        out.write_all(word)?;
        writeln!(out, "\t{count}")?;
    }
    out.flush()?;
    // Freeing each word is no part of the job.
    std::process::exit(0)
}
