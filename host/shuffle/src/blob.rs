//! Bytes that a store keeps for others than the shuffle.

use std::sync::Arc;

use super::store::{Body, CHUNK, Store};
use mrhost_base::error::Result;

/// It stays in memory while the budget holds, and moves to disk when a task needs the room.
pub struct Blob(Body);

impl Blob {
    /// A blob of this size can take over the memory of runs and blobs that are gone.
    pub const BEST_SIZE: usize = CHUNK;

    pub fn new(store: &Arc<Store>, bytes: &[u8]) -> Result<Self> {
        let mut body = store.allocate(bytes.len() as u64)?;
        body.write(0, bytes)?;
        Ok(Self(body))
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.0.read(offset, bytes)
    }
}
