//! Run-time choice of instruction set, and the eight-lane types that the hot loops use.
//!
//! Vectors are eight wide on every machine and multiplies are never fused with adds, so every
//! instruction set gives the same bits.

use std::ops::{Deref, DerefMut};

pub(crate) use fearless_simd::prelude::*;
pub(crate) use fearless_simd::{Level, f64x8, u64x8};

pub(crate) const LANES: usize = 8;

#[cfg(test)]
thread_local! {
    pub(crate) static FORCED_LEVEL: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

#[inline]
pub(crate) fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = FORCED_LEVEL.get() {
        return level;
    }
    Level::new()
}

/// Compiles the body once for each instruction set, and runs the best that this machine has.
/// Whatever the body calls must be `#[inline(always)]` to share in that.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, lanes: &[f64; LANES]) -> f64x8<S> {
    f64x8::load_array_ref(simd, lanes)
}

#[inline(always)]
pub(crate) fn vectors<T>(values: &mut [T]) -> &mut [[T; LANES]] {
    values.as_chunks_mut().0
}

/// Adds the lanes in an order that does not depend on the instruction set.
#[inline(always)]
pub(crate) fn total<S: Simd>(vector: f64x8<S>) -> f64 {
    let (low, high) = vector.split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}

/// The index of the first value that is NaN or outside `low..=high`.
pub(crate) fn first_outside(values: &[f64], low: f64, high: f64) -> Option<usize> {
    let (whole, rest) = values.as_chunks();
    let all_inside = vectorised!(simd => {
        let (low, high) = (splat(simd, low), splat(simd, high));
        let mut inside = low.simd_le(high);
        for lanes in whole {
            let value = load(simd, lanes);
            inside &= value.simd_ge(low) & value.simd_le(high);
        }
        inside.all_true()
    });
    let known_inside = if all_inside {
        values.len() - rest.len()
    } else {
        0
    };
    (known_inside..values.len()).find(|&index| !(low..=high).contains(&values[index]))
}

/// Working memory that starts on a cache line, so that no vector straddles two.
#[derive(Default)]
pub(crate) struct Aligned {
    storage: Vec<f64>,
    start: usize,
}

impl Aligned {
    /// At least `len` values of unspecified content.
    pub(crate) fn reserve(&mut self, len: usize) -> &mut [f64] {
        if self.len() < len {
            self.storage = vec![0.0; len + LANES];
            self.start = self
                .storage
                .as_ptr()
                .align_offset(size_of::<[f64; LANES]>())
                % LANES;
        }
        &mut self[..len]
    }
}

impl Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..]
    }
}

/// Looks up a row of the table for each lane, modulo its length, and returns the four columns.
#[inline(always)]
pub(crate) fn gather<S: Simd, const ROWS: usize>(
    simd: S,
    table: &[[f64; 4]; ROWS],
    rows: u64x8<S>,
) -> [f64x8<S>; 4] {
    let rows = rows.to_array();
    let mut pairs = [splat(simd, 0.0); 4];
    for (pair, rows) in pairs.iter_mut().zip(rows.as_chunks::<2>().0) {
        let first = fearless_simd::f64x4::load_array_ref(simd, &table[rows[0] as usize % ROWS]);
        *pair = first.combine(fearless_simd::f64x4::load_array_ref(
            simd,
            &table[rows[1] as usize % ROWS],
        ));
    }
    let ((even_low, odd_low), (even_high, odd_high)) = (
        pairs[0].deinterleave(pairs[1]),
        pairs[2].deinterleave(pairs[3]),
    );
    let ((first, third), (second, fourth)) = (
        even_low.deinterleave(even_high),
        odd_low.deinterleave(odd_high),
    );
    [first, second, third, fourth]
}
