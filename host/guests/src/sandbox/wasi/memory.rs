//! The memory of a core module, as the functions of preview 1 read and write it.

use super::system::Refusal;

/// As many as POSIX systems take in one call.
const MOST_BUFFERS: u64 = 1024;

/// Every access is checked, and one out of bounds is an invalid argument.
pub struct GuestMemory<'m>(pub &'m mut [u8]);

impl GuestMemory<'_> {
    pub fn bytes(&mut self, address: u64, length: u64) -> Result<&mut [u8], Refusal> {
        let onward = self.0.get_mut(address as usize..);
        onward.and_then(|onward| onward.get_mut(..length as usize)).ok_or(Refusal::Invalid)
    }

    pub fn text(&mut self, address: u64, length: u64) -> Result<&str, Refusal> {
        str::from_utf8(self.bytes(address, length)?).map_err(|_| Refusal::Invalid)
    }

    /// The little-endian number of `width` bytes at `address`.
    pub fn number(&mut self, address: u64, width: u64) -> Result<u64, Refusal> {
        Ok(self.bytes(address, width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn put(&mut self, address: u64, bytes: &[u8]) -> Result<(), Refusal> {
        self.bytes(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn put_u32(&mut self, address: u64, number: u64) -> Result<(), Refusal> {
        self.put(address, &(number as u32).to_le_bytes())
    }

    /// Writes a record whose fields are each padded to eight bytes.
    pub fn put_words(&mut self, address: u64, words: &[u64]) -> Result<(), Refusal> {
        let (slots, _) = self.bytes(address, 8 * words.len() as u64)?.as_chunks_mut();
        slots.iter_mut().zip(words).for_each(|(slot, word)| *slot = word.to_le_bytes());
        Ok(())
    }

    /// The buffer that entry `index` of an array of `iovec`s points to.
    pub fn buffer(&mut self, array: u64, index: u64) -> Result<&mut [u8], Refusal> {
        if index >= MOST_BUFFERS {
            return Err(Refusal::Invalid);
        }
        let entry = self.number(array.saturating_add(8 * index), 8)?;
        self.bytes(entry & 0xffff_ffff, entry >> 32)
    }
}
