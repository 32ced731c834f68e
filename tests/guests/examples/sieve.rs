//! Keeps some rows with their rests, any number of times each.

use mrhost_sdk::prelude::*;

#[derive(Clone, Record)]
struct Row {
    id: i64,
    rest: Rest,
}

#[mapper(reducers = 0)]
fn sieve(
    row: Row,
    out: &mut Output<(), Row>,
    #[parameter(help = "keeps the multiples of this", default = 1)] every: i64,
    #[parameter(help = "how often each is emitted", default = 1)] copies: u32,
    #[parameter(help = "the id of a bad record", default = -1)] bad: i64,
    #[parameter(help = "the id at which it panics", default = -1)] fatal: i64,
) -> Result<()> {
    ensure!(row.id != bad, "a bad row");
    assert!(row.id != fatal, "a fatal row");
    if row.id % every == 0 {
        (0..copies).for_each(|_| out.emit((), row.clone()));
    }
    Ok(())
}

export!(mapper: sieve);
