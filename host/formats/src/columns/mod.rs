//! Arrow's columns: the ways between them and rows, and from one type to another.

mod build;
mod conform;
mod encode;
mod guest;
mod unite;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

pub use build::{Builder, Builders};
pub use conform::{conform, conform_exactly};
pub use encode::{Encode, carried, each_item, list_parts, or_null};
pub use guest::{without_zones, write_for_guest, write_stream};
pub use unite::{unite, unite_by_name};

/// Runs a library on data that may be damaged. None if that makes it panic, which then prints nothing.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    outcome.ok()
}
