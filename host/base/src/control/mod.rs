//! What all tasks of a job share: the word to stop, the way to the user, and the quotas.

mod events;
mod quotas;
mod stop;

pub use events::{Event, Events, Listener};
pub use quotas::Quotas;
pub use stop::{Canceller, Stop, out_of_time};

use crate::limits::Limits;

/// All of them together, for the code that runs a job. Other modules are handed only what they need.
#[derive(Clone)]
pub struct Control {
    pub limits: Limits,
    pub stop: Stop,
    pub events: Events,
    pub quotas: Quotas,
}

impl Control {
    pub fn new(limits: Limits, canceller: Canceller, listener: Option<Listener>) -> Self {
        let stop = Stop::new(canceller, limits.max_time);
        let events = Events::new(listener, limits.max_log, limits.strict.then(|| stop.clone()));
        Self { quotas: Quotas::new(&limits), limits, stop, events }
    }
}
