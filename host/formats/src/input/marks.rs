//! Finds the few bytes that give text its structure, 64 bytes at a time.

use wide::u8x16;

/// The place of each of some bytes in a text, in order.
pub struct Marks<'t, const N: usize> {
    text: &'t [u8],
    wanted: [u8x16; N],
    /// Where the present 64 bytes end, and a bit for each mark among them that is still to come.
    end: usize,
    pending: u64,
}

impl<'t, const N: usize> Marks<'t, N> {
    /// The marks from `start` on.
    #[inline(always)]
    pub fn new(text: &'t [u8], start: usize, wanted: [u8; N]) -> Self {
        Self { text, wanted: wanted.map(u8x16::splat), end: start, pending: 0 }
    }

    /// Passes over the marks before `place`.
    #[inline(always)]
    pub fn skip_to(&mut self, place: usize) {
        if place >= self.end {
            self.end = place;
            self.pending = 0;
        } else {
            self.pending &= u64::MAX << (place + 64).saturating_sub(self.end);
        }
    }

    /// A bit for each mark among the 64 bytes from `start` on, which is not past the end.
    #[inline(always)]
    pub fn mask_at(&self, start: usize) -> u64 {
        let rest = &self.text[start..];
        match rest.first_chunk() {
            Some(chunk) => self.search(chunk),
            None => self.search(&padded(rest)) & ((1 << rest.len()) - 1),
        }
    }

    #[inline(always)]
    fn search(&self, chunk: &[u8; 64]) -> u64 {
        let mut mask = 0;
        for (quarter, bytes) in chunk.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            let mut found = u8x16::splat(0);
            for wanted in self.wanted {
                found |= bytes.simd_eq(wanted);
            }
            mask |= u64::from(found.to_bitmask()) << (16 * quarter);
        }
        mask
    }
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.pending == 0 {
            if self.end >= self.text.len() {
                return None;
            }
            self.pending = self.mask_at(self.end);
            self.end += 64;
        }
        let place = self.end - 64 + self.pending.trailing_zeros() as usize;
        self.pending &= self.pending - 1;
        Some(place)
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 64] {
    let mut chunk = [0; 64];
    chunk[..rest.len()].copy_from_slice(rest);
    chunk
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_those_that_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let text: Vec<u8> = (0..random.usize(..300)).map(|_| random.u8(..12)).collect();
            let mut from = random.usize(..10);
            let mut marks = Marks::new(&text, from, [0, 7]);
            loop {
                let expected = (from..text.len()).find(|&at| matches!(text[at], 0 | 7));
                assert_eq!(marks.next(), expected);
                let Some(found) = expected else { break };
                from = found + 1 + random.choice([0, 0, 1, 5, 70]).unwrap();
                marks.skip_to(from);
            }
        }
    }
}
