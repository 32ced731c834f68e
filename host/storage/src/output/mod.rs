//! A job's output folder, wherever it is kept.

mod commit;
mod folder;
mod mode;
mod names;
mod staging;
mod table;
mod temporary;

pub use commit::{JOURNAL, UNDO};
pub use folder::Folder;
pub use mode::{Mode, already_exists};
pub use names::{BAD_RECORDS, SUCCESS, check_replaceable, is_bookkeeping, is_output_folder};
pub use staging::{Meter, Staged, Staging};
pub use table::{CLAIM, Claim, Listing, Table, listing, open};
pub use temporary::{TEMPORARY, Temporary, temporary_name};
