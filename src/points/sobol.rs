//! Sobol's direction numbers, and Matoušek's linear scramble of them.

use super::sobol_table::JOE_KUO;
use crate::simd::*;

pub(super) const AXES: usize = JOE_KUO.len() + 1;

/// Writes the leading direction numbers of an axis, as 64-bit binary fractions.
pub(super) fn directions(axis: usize, out: &mut [u64]) {
    let Some(&(polynomial, initial)) = axis.checked_sub(1).map(|row| &JOE_KUO[row]) else {
        for (bit, direction) in out.iter_mut().enumerate() {
            *direction = 1 << (63 - bit);
        }
        return;
    };
    let degree = initial.len();
    for bit in 0..out.len() {
        out[bit] = match initial.get(bit) {
            Some(&number) => u64::from(number) << (63 - bit),
            None => {
                let oldest = out[bit - degree];
                let (mut sum, mut terms) = (oldest ^ (oldest >> degree), polynomial);
                while terms != 0 {
                    sum ^= out[bit + 1 + terms.trailing_zeros() as usize - degree];
                    terms &= terms - 1;
                }
                sum
            }
        };
    }
}

/// Replaces random words with as many of an axis's directions, scrambled by those words.
///
/// The scramble multiplies them by a random unit lower triangular matrix over GF(2), so that each
/// digit is flipped by a random choice of the digits before it.
pub(super) fn scrambled_directions(axis: usize, words: &mut [u64]) {
    let (len, mut numbers) = (words.len(), [0; 64]);
    directions(axis, &mut numbers[..len]);
    vectorised!(simd => {
        for (group, lanes) in vectors(&mut numbers)[..len.div_ceil(LANES)].iter_mut().enumerate() {
            let (mut digits, zero) = (u64x8::from_slice(simd, lanes), u64x8::splat(simd, 0));
            let mut sum = zero;
            // Direction k has no digit past its k-th.
            for (digit, word) in words[..len.min((group + 1) * LANES)].iter().enumerate() {
                sum ^= (zero - (digits >> 63)) & ((word | 1 << 63) >> digit);
                digits += digits;
            }
            sum.store_array(lanes);
        }
    });
    words.copy_from_slice(&numbers[..len]);
}
