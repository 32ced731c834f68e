//! The first bytes of a key as one number, which is how keys are mostly compared and hashed.

/// For each length up to 16, a little-endian number with that many bytes set.
const MASKS: [u128; 17] = {
    let (mut masks, mut length) = ([u128::MAX; 17], 0);
    while length < 16 {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The first `most` bytes of `key`, at most 16, as a little-endian number padded with zeros.
///
/// `key` lies in `around`. Where 16 bytes of that can be read, there is no branch on the key's length.
#[inline(always)]
pub fn head(around: &[u8], key: &[u8], most: usize) -> u128 {
    u128::from_le_bytes(first_bytes(around, key)) & MASKS[key.len().min(most)]
}

/// The first bytes of `key`, which lies in `around`. Any bytes may follow the key's end.
#[inline(always)]
pub fn first_bytes<const N: usize>(around: &[u8], key: &[u8]) -> [u8; N] {
    let offset = key.as_ptr().addr().wrapping_sub(around.as_ptr().addr());
    match around.get(offset..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => padded(key),
    }
}

#[cold]
fn padded<const N: usize>(key: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| key.get(index).copied().unwrap_or(0))
}

/// Asks the processor to fetch the cache line of `place`. On others than x86-64 it does nothing.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch has no effect that a program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(place.cast());
    }
}

/// Whether two keys are equal. Short ones are compared without a call.
#[inline(always)]
pub fn same_key(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn both_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        (one.first_chunk::<N>() == other.first_chunk()) & (one.last_chunk::<N>() == other.last_chunk())
    }
    one.len() == other.len()
        && match one.len() {
            4..8 => both_ends::<4>(one, other),
            8..=16 => both_ends::<8>(one, other),
            17..=32 => both_ends::<16>(one, other),
            _ => one == other,
        }
}

/// How many bytes two keys share at their start.
#[inline(always)]
pub fn common_prefix(one: &[u8], other: &[u8]) -> usize {
    let words = one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0);
    let same = 8 * words.take_while(|(one, other)| one == other).count();
    same + one[same..].iter().zip(&other[same..]).take_while(|(one, other)| one == other).count()
}
