//! The checked product of two `i128`, as of the units of two decimals.
//!
//! WebAssembly has no wide multiplication, so the compiler calls a function of this name. Its own costs as much as all
//! the rest of a simple mapper, though most factors are small.
#![allow(unsafe_code)]

/// The product, wrapped. It sets `overflow` to 0 or 1.
#[cfg_attr(target_family = "wasm", unsafe(export_name = "__muloti4"))]
extern "C" fn multiply(one: i128, other: i128, overflow: &mut i32) -> i128 {
    let (Ok(small), Ok(other_small)) = (i32::try_from(one), i32::try_from(other)) else {
        return multiply_wide(one, other, overflow);
    };
    *overflow = 0;
    (i64::from(small) * i64::from(other_small)).into()
}

#[inline(never)]
extern "C" fn multiply_wide(one: i128, other: i128, overflow: &mut i32) -> i128 {
    let product = one.wrapping_mul(other);
    let bits = |factor: i128| i128::BITS - factor.unsigned_abs().leading_zeros();
    let may_overflow = one != 0 && bits(one) + bits(other) >= i128::BITS;
    *overflow = (may_overflow && product.checked_div(one) != Some(other)).into();
    product
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_compiler() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut factor = || match random.u8(..4) {
            0 => [i128::MIN, i128::MAX, -1, 0, 1][random.usize(..5)],
            1 => (1i128 << random.u32(..127)).wrapping_mul([1, -1][random.usize(..2)]),
            _ => random.i128(..) >> random.u32(..128),
        };
        for _ in 0..200_000 {
            let (one, other) = (factor(), factor());
            let mut overflow = 2;
            let product = super::multiply(one, other, &mut overflow);
            assert_eq!((product, overflow == 1), one.overflowing_mul(other), "{one} {other}");
        }
    }
}
