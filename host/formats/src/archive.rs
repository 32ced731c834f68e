//! Gives the storage layer what it needs to read archives as folders.

use std::path::Path;

use crate::input::InputOptions;
use crate::{Codec, Format};
use mrhost_base::control::Control;
use mrhost_storage::Unpacker;

/// Finds the files of an input that is read with `options`. `memory` bounds the lists of archives' members.
pub fn unpacker<'u>(
    options: &InputOptions,
    control: &'u Control,
    temp_dir: &'u Path,
    memory: u64,
) -> Unpacker<'u> {
    let name = options.format.or(options.default_format);
    Unpacker {
        temp_dir,
        most_bytes: control.limits.max_unpacked,
        memory,
        keeps_whole: name.format.is_some_and(Format::takes_any_bytes)
            || options.format.codec == Some(Codec::None),
        stop: &control.stop,
        decompress: |suffix, bytes| Codec::named(suffix).unwrap_or(Codec::None).reader(bytes),
    }
}
