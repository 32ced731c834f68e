//! Writes the benchmark's synthetic inputs, the same on every run.
//!
//!     generate SHAPE LINES FILE

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use fastrand::Rng;

const DEPARTMENTS: u64 = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let [shape, lines, path]: [String; 3] = Vec::from_iter(std::env::args().skip(1))
        .try_into()
        .map_err(|_| "usage: generate SHAPE LINES FILE")?;
    let lines: u64 = lines.parse()?;
    let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
    let mut random = Rng::with_seed(1);
    for number in 0..lines {
        match shape.as_str() {
            "random-lines" => out.write_all(&random_line(&mut random))?,
            "sorted-lines" => {
                let mut line = random_line(&mut random);
                write!(&mut line[..10], "{number:010}")?;
                out.write_all(&line)?;
            }
            "prefixed-lines" => {
                let mut line = random_line(&mut random);
                line[..89].fill(b'p');
                out.write_all(&line)?;
            }
            // An odd multiplier permutes the numbers below 2^40, so that no word repeats.
            "distinct-words" => writeln!(out, "{:010x}", number.wrapping_mul(0x9e_3779_b97f) % (1 << 40))?,
            "one-word" => out.write_all(b"a a a a a a a a a a\n")?,
            "employees" => employee(&mut out, &mut random, number, lines)?,
            "departments" => writeln!(out, "{},Department{number},City{}", number + 1, random.u32(..50))?,
            _ => return Err(format!("no shape is named {shape}").into()),
        }
    }
    Ok(out.flush()?)
}

/// 99 printable characters and a line feed.
fn random_line(random: &mut Rng) -> [u8; 100] {
    let mut line = [b'\n'; 100];
    line[..99].fill_with(|| random.u8(b'!'..=b'~'));
    line
}

fn employee(out: &mut impl Write, random: &mut Rng, empno: u64, employees: u64) -> io::Result<()> {
    let ename: String = (0..random.usize(4..9)).map(|_| random.uppercase()).collect();
    let job = ["Clerk", "Sales", "Analyst", "Driver", "Manager"][random.usize(..5)];
    let mgr = random.u64(..employees / 100);
    let (year, month, day) = (random.u32(1990..2025), random.u32(1..=12), random.u32(1..=28));
    let sal = random.u32(1000..10_000);
    let comm = if job == "Sales" { random.u32(..2000).to_string() } else { String::new() };
    let deptno = random.u64(1..=DEPARTMENTS);
    writeln!(out, "{empno},{ename},{job},{mgr},{year}-{month:02}-{day:02},{sal},{comm},{deptno}")
}
