//! The combiner, and the totals that it folds into.

use mrhost_wire::{Buffer, batch};

use crate::record::{read_value, write_value};
use crate::{Record, Result, Setup, describe, output};

/// Folds the values of a key into one on the map side, so that less is shuffled.
///
/// The host may combine any stretch of a key's values, in order, any number of times or never. The result of
/// the job must not depend on that; `mrhost check` tests it. A combiner that needs the key, or all values at
/// once, is written as a [`Reducer`](crate::Reducer) with [`COMBINES`](crate::Reducer::COMBINES).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is used as a combiner but is not one",
    note = "write `impl Combiner for {Self}`; to use a reducer as the combiner, give it `const COMBINES: bool = true` instead"
)]
pub trait Combiner: Setup {
    /// The mapper's value, as a type that borrows nothing.
    type Value: for<'a> Record<'a>;

    /// Adds `next` to `total`, which starts as the first value.
    fn combine(&mut self, total: &mut Self::Value, next: Self::Value) -> Result<()>;

    /// Runs at the end of the map task.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A combiner at work.
pub struct Folding<C: Combiner> {
    combiner: Option<C>,
    totals: Vec<C::Value>,
}

/// The role in `slot`, which is set up on first use.
pub(crate) fn started<T: Setup>(slot: &mut Option<T>) -> Result<&mut T> {
    match slot {
        Some(role) => Ok(role),
        None => Ok(slot.insert(T::setup()?)),
    }
}

#[allow(missing_docs, clippy::new_without_default)]
impl<C: Combiner> Folding<C> {
    pub fn new() -> Self {
        Self { combiner: None, totals: Vec::new() }
    }

    pub fn describe() -> String {
        describe::role_of::<C>(None, format_args!(r#""value":{}"#, C::Value::describe()))
    }

    pub fn fold(&mut self, mut batch: &[u8]) -> Result<()> {
        let combiner = started(&mut self.combiner)?;
        while !batch.is_empty() {
            let (slot, value) = batch::take_slot(&mut batch)?;
            let value = read_value(value)?;
            match self.totals.get_mut(slot as usize) {
                Some(total) => combiner.combine(total, value)?,
                None => self.totals.push(value),
            }
        }
        Ok(())
    }

    pub fn drain(&mut self) -> Result<()> {
        let mut out = Buffer::new();
        for total in self.totals.drain(..) {
            batch::write_sized(&mut out, |out| write_value(&total, out));
            if out.len() >= batch::SIZE {
                output::send("", &mut out);
            }
        }
        output::send("", &mut out);
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        started(&mut self.combiner)?.finish()
    }
}
