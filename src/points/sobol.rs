//! Sobol's direction numbers, and Matoušek's linear scramble of them.

use super::sobol_table::JOE_KUO;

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
                (1..degree)
                    .map(|lag| out[bit - lag] * u64::from(polynomial >> (degree - 1 - lag) & 1))
                    .fold(oldest ^ (oldest >> degree), |sum, term| sum ^ term)
            }
        };
    }
}

/// Multiplies the directions by a random unit lower triangular matrix over GF(2), so that each
/// digit is flipped by a random choice of the digits before it. It takes one word a direction.
pub(super) fn scramble(directions: &mut [u64], random: &[u64]) {
    let mut scrambled = [0; 64];
    for (digit, word) in random.iter().enumerate() {
        let column = (word | 1 << 63) >> digit;
        // Direction k has no digit past its k-th.
        for (sum, direction) in scrambled.iter_mut().zip(&*directions).skip(digit) {
            *sum ^= column * (direction >> (63 - digit) & 1);
        }
    }
    directions.copy_from_slice(&scrambled[..directions.len()]);
}
