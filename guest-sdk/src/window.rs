//! Reads a little past the end of a slice, where the slice is known to lie in the current batch.
//!
//! Most text that a mapper touches is a short piece of its input. One wide load handles such a piece with
//! no loop and no branch on its length, but only if the bytes after it may be read.
#![allow(unsafe_code)]

use std::cell::Cell;

use mrhost_wire::Buffer;

thread_local! {
    static BATCH: Cell<*const [u8]> = const { Cell::new(&[]) };
}

/// Runs `body` with `batch` as the current batch.
#[inline(always)]
pub(crate) fn with<T>(batch: &[u8], body: impl FnOnce() -> T) -> T {
    struct Restore(*const [u8]);
    impl Drop for Restore {
        fn drop(&mut self) {
            BATCH.set(self.0);
        }
    }
    let _restore = Restore(BATCH.replace(batch));
    body()
}

/// Calls `read` with `N` bytes that start as `piece` does, if the current batch holds them.
#[inline(always)]
pub(crate) fn peek<const N: usize, T>(piece: &[u8], read: impl FnOnce(&[u8; N]) -> T) -> Option<T> {
    // SAFETY: the pointer is to an empty array or to a batch that a running `with` borrows, and the
    // reference does not outlive this call.
    let batch = unsafe { &*BATCH.get() };
    let offset = piece.as_ptr().addr().wrapping_sub(batch.as_ptr().addr());
    batch.get(offset..)?.first_chunk().map(read)
}

/// Appends `bytes` to `out`.
#[inline(always)]
pub(crate) fn put(bytes: &[u8], out: &mut Buffer) {
    if bytes.len() > 16 || peek::<16, _>(bytes, |chunk| out.put_first(*chunk, bytes.len())).is_none() {
        out.put(bytes);
    }
}
