//! Makes the input of `terasort`: a generator, which reads no file. A row is 100 bytes: a random key of 10,
//! then its number. The counter `checksum` is the sum of the rows' CRC-32s.
//!
//!     mrhost run teragen.wasm -D rows=1000000 -o rows

use mrhost_sdk::prelude::*;

struct TeraGen;

impl Setup for TeraGen {
    const PARAMETERS: &[Parameter] = &[Parameter::integer("rows", "how many rows of 100 bytes to make")];

    fn setup() -> Result<Self> {
        Ok(Self)
    }
}

impl Mapper for TeraGen {
    type Input<'a> = u64;
    type Key<'a> = &'a [u8];
    type Value<'a> = ();
    const GENERATES: Option<&str> = Some("rows");
    const REDUCERS: Option<u32> = Some(0);
    const OUTPUT_FORMAT: Option<&str> = Some("fixed:100");

    fn map(&mut self, number: u64, out: &mut MapOutput<Self>) -> Result<()> {
        let mut row = [b'.'; 100];
        fastrand::Rng::with_seed(number).fill(&mut row[..10]);
        row[10..18].copy_from_slice(&number.to_be_bytes());
        task::count("checksum", crc32fast::hash(&row).into());
        out.emit(&row, ());
        Ok(())
    }
}

export!(mapper: TeraGen);
