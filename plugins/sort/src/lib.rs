//! Sorts lines as bytes. The shuffle does all the work: there is no reducer.

use mrhost_sdk::prelude::*;

#[derive(Default)]
struct Sort;

impl Mapper for Sort {
    type Input<'a> = &'a [u8];
    type Key<'a> = &'a [u8];
    type Value<'a> = ();

    fn map(&mut self, line: &[u8], out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(line, ());
        Ok(())
    }
}

export!(mapper: Sort);
