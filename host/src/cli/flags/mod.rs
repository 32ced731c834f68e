//! The flags of a job. Parsed flags are applied to `Settings`, and nothing past this module knows of them.

mod adapter;
mod escapes;
mod input;
mod job;
mod limits;
mod section;
mod shared;
mod stage;
mod view;

pub use adapter::apply_one;
pub use job::RunFlags;
pub use limits::LimitFlags;
pub use section::assignment;
pub use shared::SharedFlags;
pub use view::ViewFlags;
