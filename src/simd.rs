//! Run-time choice of instruction set, and the eight-lane types that the hot loops use.
//!
//! Vectors are eight wide on every machine and multiplies are never fused with adds, so every
//! instruction set gives the same bits.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut, Range};

pub(crate) use fearless_simd::prelude::*;
pub(crate) use fearless_simd::{Level, f64x8, mask64x8, u64x8};

pub(crate) const LANES: usize = 8;

#[cfg(test)]
thread_local! {
    pub(crate) static FORCED_LEVEL: Cell<Option<Level>> = const { Cell::new(None) };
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
///
/// A chip without AVX2 runs SSE2. A copy for SSE4.2 would gain little, and add a tenth to the build.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorised {
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
    ($simd:pat => $body:expr) => {{
        let level = $crate::simd::level();
        if let Some(token) = level.as_avx512().filter(|_| !cfg!(disable_dispatch_avx512)) {
            $crate::simd::vectorised!(@with token, $simd => $body)
        } else if let Some(token) = level.as_avx2() {
            $crate::simd::vectorised!(@with token, $simd => $body)
        } else {
            let token = level.as_sse2().expect("every x86-64 chip has SSE2");
            $crate::simd::vectorised!(@with token, $simd => $body)
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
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

/// Swaps the rows and columns of a square.
#[inline(always)]
pub(crate) fn transposed<S: Simd>(mut square: [f64x8<S>; LANES]) -> [f64x8<S>; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = square;
        for pair in 0..LANES / 2 {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].interleave(before[pair + LANES / 2]);
        }
    }
    square
}

/// Working memory of unspecified content that starts on a cache line, so that no vector straddles
/// two. Each thread keeps its few small buffers, since clearing new ones would slow a short run.
pub(crate) struct Aligned {
    storage: Vec<f64>,
    used: Range<usize>,
}

thread_local! {
    static SPARE_BUFFERS: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
    static LARGEST_KEPT: Cell<usize> = const { Cell::new(Aligned::SMALL) };
}

impl Aligned {
    const SMALL: usize = 16_384;

    pub(crate) fn new(len: usize) -> Self {
        let spare = SPARE_BUFFERS.try_with(|spare| spare.borrow_mut().pop());
        let mut storage = spare.ok().flatten().unwrap_or_default();
        if storage.len() < len + LANES {
            storage = vec![0.0; len + LANES];
        }
        let start = storage.as_ptr().align_offset(size_of::<[f64; LANES]>()) % LANES;
        Self { storage, used: start..start + len }
    }

    /// Makes it at least this long. Its content is lost.
    pub(crate) fn make_room(&mut self, len: usize) {
        if self.used.start + len <= self.storage.len() {
            self.used.end = self.used.start + len;
        } else {
            self.storage = Vec::new();
            *self = Self::new(len.next_power_of_two());
        }
    }
}

/// While it lives, this thread keeps its large buffers too. Mapping a new one for each batch of many
/// outputs would take longer than all the work on it.
pub(crate) struct Recycling(usize);

impl Recycling {
    pub(crate) fn start() -> Self {
        Self(LARGEST_KEPT.replace(usize::MAX))
    }
}

impl Drop for Recycling {
    fn drop(&mut self) {
        LARGEST_KEPT.set(self.0);
        let _ =
            SPARE_BUFFERS.try_with(|spare| spare.borrow_mut().retain(|own| own.len() <= self.0));
    }
}

impl Drop for Aligned {
    fn drop(&mut self) {
        if (1..=LARGEST_KEPT.get()).contains(&self.storage.len()) {
            // This fails only while the thread is exiting, and the buffer is then freed.
            let _ = SPARE_BUFFERS
                .try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.storage)));
        }
    }
}

impl Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.storage[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.used.clone()]
    }
}

/// Looks up a row of the table for each lane, modulo its length, and returns the four columns.
#[inline(always)]
pub(crate) fn gather<S: Simd, const ROWS: usize>(
    simd: S,
    table: &[[f64; 4]; ROWS],
    rows: &[u64; LANES],
) -> [f64x8<S>; 4] {
    let mut pairs = [splat(simd, 0.0); 4];
    for (pair, rows) in pairs.iter_mut().zip(rows.as_chunks::<2>().0) {
        let first = fearless_simd::f64x4::load_array_ref(simd, &table[rows[0] as usize % ROWS]);
        *pair = first
            .combine(fearless_simd::f64x4::load_array_ref(simd, &table[rows[1] as usize % ROWS]));
    }
    let ((even_low, odd_low), (even_high, odd_high)) =
        (pairs[0].deinterleave(pairs[1]), pairs[2].deinterleave(pairs[3]));
    let ((first, third), (second, fourth)) =
        (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [first, second, third, fourth]
}

/// The sum of `term` over `values`, in an order that suits vectors of any width.
#[inline(always)]
pub(crate) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for lanes in whole {
        sums.iter_mut().zip(lanes).for_each(|(sum, &value)| *sum += term(value));
    }
    rest.iter().map(|&value| term(value)).chain(sums).sum()
}

/// It does not stop at the first that fails, so that the loop vectorises.
pub(crate) fn are_finite(numbers: &[f64]) -> bool {
    vectorised!(_ => numbers.iter().fold(true, |all, number| all & number.is_finite()))
}
