//! Sorts numbers that are a key's code above a pair's offset.

pub const OFFSET_BITS: u32 = 28;
pub const CODE_BITS: u32 = u64::BITS - OFFSET_BITS;
/// One pass writes to at most two to this many places, which the cache can hold.
const PASS_BITS: u32 = 12;

/// A stable sort by codes of so many `bits`, from the lowest digit up.
#[inline(never)]
pub fn radix_sort(index: &mut [u64], scratch: &mut [u64], bits: u32) {
    const DIGITS: usize = 1 << PASS_BITS;
    let passes = bits.div_ceil(PASS_BITS);
    let width = bits.div_ceil(passes.max(1));
    let mask = ((1 << width) - 1) & (DIGITS - 1);
    let digit = |entry: u64, pass: u32| (entry >> (OFFSET_BITS + pass * width)) as usize & mask;
    let (mut from, mut to) = (index, scratch);
    for pass in 0..passes {
        let mut places = [0u32; DIGITS];
        from.iter().for_each(|&entry| places[digit(entry, pass)] += 1);
        let mut total = 0;
        for count in &mut places[..=mask] {
            total += std::mem::replace(count, total);
        }
        for &entry in &*from {
            let place = &mut places[digit(entry, pass)];
            to[*place as usize] = entry;
            *place += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
