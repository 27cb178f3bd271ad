//! Scrambled Sobol points by look-up: any point is the exclusive or of a few rows of a table.

use super::{Randomness, sobol};
use crate::simd::*;

/// An index is read this many bits at a time. Eight would save a few look-ups, but make the table
/// eight times as large, and as slow to build.
const DIGIT_BITS: usize = 4;
const BASE: usize = 1 << DIGIT_BITS;
const INDEX_BITS: usize = u64::BITS as usize;
/// The bits of a word that the fraction of a float has no room for.
const SPARE_BITS: u32 = u64::BITS - (f64::MANTISSA_DIGITS - 1);
/// Taking this from a float in [1, 2) is exact, and leaves the middle of its cell in (0, 1).
const NEARLY_ONE: f64 = 1f64.next_down();
/// Strips of this many axes fill four of the widest registers.
const WIDE: usize = 4 * LANES;
/// From this many axes up, strips jump about in memory too much for the cache to keep up.
const LONG: usize = 64;

/// A row for each value of each digit of an index, with a word for each axis. The exclusive or of
/// an index's rows gives the bits of its point, as floats in [1, 2).
#[derive(Clone)]
pub(super) struct DigitTable {
    pub dimension: usize,
    words: Vec<u64>,
}

impl DigitTable {
    pub(super) fn new(dimension: usize, key: u64) -> Self {
        let randomness = Randomness { key, caller: None };
        let mut words = vec![0; INDEX_BITS / DIGIT_BITS * BASE * dimension];
        let mut shifts = vec![0; dimension];
        randomness.fill(0, 0, &mut shifts);
        for axis in 0..dimension {
            let mut directions = [0; INDEX_BITS];
            randomness.fill(axis + 1, 0, &mut directions);
            sobol::scrambled_directions(axis, &mut directions);
            for (bit, direction) in directions.into_iter().enumerate() {
                let row = bit / DIGIT_BITS * BASE + (1 << (bit % DIGIT_BITS));
                words[row * dimension + axis] = direction >> SPARE_BITS;
            }
        }
        // A digit of several bits combines the row of its lowest bit with the row of the others.
        for rows in words.chunks_exact_mut(BASE * dimension) {
            for digit in (1..BASE).filter(|digit| !digit.is_power_of_two()) {
                let (earlier, row) = rows.split_at_mut(digit * dimension);
                let others = digit & (digit - 1);
                let [low, high] = [digit - others, others].map(|part| &earlier[part * dimension..]);
                for ((word, low), high) in row[..dimension].iter_mut().zip(low).zip(high) {
                    *word = low ^ high;
                }
            }
        }
        // Every index has a lowest digit, so its rows carry the shift and the floats' exponent.
        for row in words.chunks_exact_mut(dimension).take(BASE) {
            for (word, shift) in row.iter_mut().zip(&shifts) {
                *word ^= shift >> SPARE_BITS | 1f64.to_bits();
            }
        }
        Self { dimension, words }
    }

    /// Has its own copy of the loops, which the count of one makes much shorter.
    pub(super) fn write_point(&self, index: u64, point: &mut [f64]) {
        self.in_widest_strips(index, 1, point);
    }

    pub(super) fn write_points(&self, first: u64, count: usize, points: &mut [f64]) {
        if self.dimension >= LONG && count >= BASE {
            vectorised!(_ => self.in_rows(first, count, points));
        } else {
            self.in_widest_strips(first, count, points);
        }
    }

    /// Short points gain less from wide vectors than it costs to choose them.
    #[inline(always)]
    fn in_widest_strips(&self, first: u64, count: usize, points: &mut [f64]) {
        match self.dimension {
            1 => self.in_strips::<1>(1, first, count, points),
            2 => self.in_strips::<2>(2, first, count, points),
            3 => self.in_strips::<3>(3, first, count, points),
            4 => self.in_strips::<4>(4, first, count, points),
            5 => self.in_strips::<5>(5, first, count, points),
            6 => self.in_strips::<6>(6, first, count, points),
            7 => self.in_strips::<7>(7, first, count, points),
            axes @ ..WIDE => vectorised!(_ => self.in_strips::<LANES>(axes, first, count, points)),
            axes => vectorised!(_ => self.in_strips::<WIDE>(axes, first, count, points)),
        }
    }

    /// Writes each block `WIDTH` axes at a time, so that what the higher digits add stays in
    /// registers. The dimension is an argument so that it can be a constant.
    #[inline(always)]
    fn in_strips<const WIDTH: usize>(
        &self,
        dimension: usize,
        first: u64,
        count: usize,
        points: &mut [f64],
    ) {
        for (index, offset, len) in blocks(first, count) {
            let block = &mut points[offset * dimension..][..len * dimension];
            let rows = &self.words[index as usize % BASE * dimension..][..block.len()];
            for axis in strips(WIDTH, dimension) {
                let higher = self.higher_digits::<WIDTH>(dimension, axis, index);
                for point in 0..len {
                    // The compiler keeps this in a register, since it cannot overlap the table.
                    let (start, mut floats) = (point * dimension + axis, [0.0; WIDTH]);
                    combine(&rows[start..][..WIDTH], &higher, &mut floats);
                    block[start..][..WIDTH].copy_from_slice(&floats);
                }
            }
        }
    }

    /// Writes each block in the order of memory.
    #[inline(always)]
    fn in_rows(&self, first: u64, count: usize, points: &mut [f64]) {
        let (dimension, mut higher) = (self.dimension, vec![0; self.dimension]);
        for (index, offset, len) in blocks(first, count) {
            for axis in strips(WIDE, dimension) {
                higher[axis..][..WIDE]
                    .copy_from_slice(&self.higher_digits::<WIDE>(dimension, axis, index));
            }
            let block = points[offset * dimension..].chunks_exact_mut(dimension).take(len);
            let rows = self.words[index as usize % BASE * dimension..].chunks_exact(dimension);
            for (point, row) in block.zip(rows) {
                combine(row, &higher, point);
            }
        }
    }

    /// The exclusive or of the rows of all digits of `index` but the lowest, from `axis` on.
    #[inline(always)]
    fn higher_digits<const WIDTH: usize>(
        &self,
        dimension: usize,
        axis: usize,
        index: u64,
    ) -> [u64; WIDTH] {
        let (mut sum, mut digits, mut first_row) = ([0; WIDTH], index >> DIGIT_BITS, BASE);
        while digits != 0 {
            let row = first_row + digits as usize % BASE;
            let words = &self.words[row * dimension + axis..][..WIDTH];
            for lane in 0..WIDTH {
                sum[lane] ^= words[lane];
            }
            (digits, first_row) = (digits >> DIGIT_BITS, first_row + BASE);
        }
        sum
    }
}

/// Cuts `count` indices into blocks that differ only in the lowest digit. Each has its first index,
/// its offset from `first`, and its length.
#[inline(always)]
fn blocks(first: u64, count: usize) -> impl Iterator<Item = (u64, usize, usize)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (index, offset) = (first.wrapping_add(done as u64), done);
        let len = (count - offset).min(BASE - index as usize % BASE);
        done += len;
        (offset < count).then_some((index, offset, len))
    })
}

/// The first axis of each strip. The last overlaps the one before, so that it is whole.
#[inline(always)]
fn strips(width: usize, dimension: usize) -> impl Iterator<Item = usize> {
    (0..dimension.div_ceil(width)).map(move |strip| (strip * width).min(dimension - width))
}

#[inline(always)]
fn combine(lowest: &[u64], higher: &[u64], coordinates: &mut [f64]) {
    for ((coordinate, lowest), higher) in coordinates.iter_mut().zip(lowest).zip(higher) {
        *coordinate = f64::from_bits(lowest ^ higher) - NEARLY_ONE;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::derive_key;
    use crate::same_bits::levels;

    /// A hash of the points below. A release that changes it says so in the changelog.
    const PINNED: u64 = 10_969_667_497_751_866_202;

    #[test]
    fn every_level_gives_the_pinned_bits() {
        for level in levels() {
            FORCED_LEVEL.set(Some(level));
            let points = [3, 9, 33, 70].into_iter().flat_map(|dimension| {
                let mut points = vec![0.0; 40 * dimension];
                DigitTable::new(dimension, 1).write_points(u64::MAX / 3, 40, &mut points);
                points
            });
            assert_eq!(points.map(f64::to_bits).fold(0, derive_key), PINNED, "{level:?}");
        }
    }
}
