//! Independently shifted replicates of a lattice or Sobol sequence.
//!
//! The replicates take turns, eight points at a time. Any prefix of a run is then a set of
//! unbiased replicates, and each vector of eight samples belongs to just one.

use super::{coordinates, lattice, sobol};
use crate::simd::*;

/// A low-discrepancy sequence. Point i combines one direction for each set bit of i.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Sequence {
    /// Directions combine by exclusive or.
    Sobol,
    /// Directions combine by addition modulo 1.
    Lattice,
    /// The lattice through the tent map, which makes any integrand periodic.
    FoldedLattice,
}

impl Sequence {
    /// How many axes its table covers.
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::Sobol => sobol::AXES,
            Self::Lattice | Self::FoldedLattice => lattice::AXES,
        }
    }

    #[inline(always)]
    fn combine(self, a: u64, b: u64) -> u64 {
        if self == Self::Sobol { a ^ b } else { a.wrapping_add(b) }
    }

    #[inline(always)]
    fn point(self, directions: &[u64], mut index: u64) -> u64 {
        let mut point = 0;
        while index != 0 {
            point = self.combine(point, directions[index.trailing_zeros() as usize]);
            index &= index - 1;
        }
        point
    }
}

pub(crate) struct Net {
    sequence: Sequence,
    replicates: usize,
    bits: usize,
    /// For each axis: its first eight points, a shift for each replicate, and its directions.
    words: Vec<u64>,
    /// For each axis and replicate: the a and b of the warp s + (a + bs)(1 − s²).
    ///
    /// Replicates of a net all cut a jump in the integrand at the same place within a cell. If
    /// that is near the cell's edge they all agree, and all are wrong. The warp moves each jump
    /// differently in each replicate, and changes the distance between any two.
    warps: Vec<[f64; 2]>,
}

impl Net {
    /// A net for `len` samples in all. `random(axis, words)` supplies each axis's randomness.
    /// The points do not depend on `len`, so a run can be extended.
    pub(crate) fn new(
        sequence: Sequence,
        axes: usize,
        replicates: usize,
        len: u64,
        largest_warp: f64,
        mut random: impl FnMut(usize, &mut [u64]),
    ) -> Self {
        let last_point = (len / replicates as u64) | (LANES as u64 - 1);
        let bits = last_point.ilog2() as usize + 1;
        let row_len = LANES + replicates + bits;
        let mut words = vec![0; axes * row_len];
        let mut warps = Vec::with_capacity(axes * replicates);
        for (axis, row) in words.chunks_exact_mut(row_len).enumerate() {
            let (first_points, drawn) = row.split_at_mut(LANES);
            random(axis, drawn);
            let (shifts, directions) = drawn.split_at_mut(replicates);
            if sequence == Sequence::Sobol {
                let mut matrix = [0; 64];
                matrix[..bits].copy_from_slice(directions);
                sobol::directions(axis, directions);
                sobol::scramble(directions, &matrix[..bits]);
            } else {
                lattice::directions(axis, directions);
            }
            for (point, index) in first_points.iter_mut().zip(0..) {
                *point = sequence.point(directions, index);
            }
            // A coordinate ignores the low 12 bits of its shift, which are thus free to use.
            let from_six_bits =
                |bits: u64| (f64::from(bits as u8 & 63) / 31.5 - 1.0) * largest_warp;
            let warp = |&shift: &u64| [from_six_bits(shift), from_six_bits(shift >> 6)];
            warps.extend(shifts.iter().map(warp));
        }
        Self { sequence, replicates, bits, words, warps }
    }

    pub(crate) fn axes(&self) -> usize {
        self.warps.len() / self.replicates
    }

    pub(crate) fn coordinate(&self, axis: usize, sample: u64) -> f64 {
        let (mut lanes, lane) = ([0.0; LANES], sample % LANES as u64);
        self.fill(axis, sample - lane, &mut lanes, &mut [0.0; LANES]);
        lanes[lane as usize]
    }

    /// Writes one coordinate of the samples from `first`, a multiple of eight, and multiplies
    /// their weights by the slope of the warp.
    pub(crate) fn fill(&self, axis: usize, first: u64, row: &mut [f64], weights: &mut [f64]) {
        let (sequence, replicates) = (self.sequence, self.replicates);
        let row_len = LANES + replicates + self.bits;
        let (first_points, rest) = self.words[axis * row_len..][..row_len].split_at(LANES);
        let (shifts, directions) = rest.split_at(replicates);
        let warps = &self.warps[axis * replicates..][..replicates];
        let vector = first / LANES as u64;
        let (mut turn, mut replicate) =
            (vector / replicates as u64, (vector % replicates as u64) as usize);
        let (mut row, mut weights) = (vectors(row), vectors(weights));
        vectorised!(simd => while !row.is_empty() {
            let first_points = u64x8::from_slice(simd, first_points);
            let start = sequence.point(directions, turn * LANES as u64);
            let points = if sequence == Sequence::Sobol { first_points ^ start } else { first_points + start };
            let count = row.len().min(replicates - replicate);
            let (places, slopes);
            (places, row) = row.split_at_mut(count);
            (slopes, weights) = weights.split_at_mut(count);
            let randomness = shifts[replicate..].iter().zip(&warps[replicate..]);
            for ((place, weight), (&shift, &[slide, squeeze])) in places.iter_mut().zip(slopes).zip(randomness) {
                let one = splat(simd, 1.0);
                let s = match sequence {
                    Sequence::Sobol => coordinates(points ^ shift),
                    Sequence::Lattice => coordinates(points + shift),
                    Sequence::FoldedLattice => one - coordinates(points + shift).abs() * 2.0,
                };
                let (room, pull) = (one - s * s, s * squeeze + slide);
                (s + room * pull).store_array(place);
                (load(simd, weight) * ((room * squeeze + one) - (s + s) * pull)).store_array(weight);
            }
            (turn, replicate) = (turn + 1, 0);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use ::sobol::Sobol;
    use ::sobol::params::JoeKuoD6;

    use super::super::WyRand;
    use super::*;

    /// One replicate's coordinates in [0, 1), from sample `first`.
    fn row(sequence: Sequence, axis: usize, first: u64, len: usize) -> Vec<f64> {
        let random = |axis: usize, words: &mut [u64]| {
            let mut generator = WyRand::new(axis as u64 + 1);
            words.fill_with(|| generator.word().rotate_left(7));
        };
        let net = Net::new(sequence, axis + 1, 1, first + len as u64, 0.0, random);
        let mut row = vec![0.0; len];
        net.fill(axis, first, &mut row, &mut vec![1.0; len]);
        row.iter().map(|s| (s + 1.0) / 2.0).collect()
    }

    #[test]
    fn unscrambled_points_match_the_sobol_crate() {
        let theirs = Sobol::<u64>::new(sobol::AXES, &JoeKuoD6::extended());
        let mut directions = vec![[0; 64]; sobol::AXES];
        directions.iter_mut().enumerate().for_each(|(axis, out)| sobol::directions(axis, out));
        // That crate walks in Gray code order. 2¹⁵ points use the recurrence of every axis.
        for (index, point) in (0u64..1 << 15).zip(theirs) {
            let ours =
                directions.iter().map(|axis| Sequence::Sobol.point(axis, index ^ index >> 1));
            assert!(ours.eq(point), "point {index}");
        }
    }

    #[test]
    fn scrambled_points_fill_every_elementary_interval_even_past_two_to_the_32() {
        for first in [0, 1 << 10, (1 << 40) + (5 << 10)] {
            let [x, y] = [0, 1].map(|axis| row(Sequence::Sobol, axis, first, 1 << 10));
            for columns in (0..=10).map(|bits| f64::from(1 << bits)) {
                let cell =
                    |(x, y): (&f64, &f64)| ((x * columns) as u32, (y * 1_024.0 / columns) as u32);
                assert_eq!(x.iter().zip(&y).map(cell).collect::<HashSet<_>>().len(), 1 << 10);
            }
        }
    }

    #[test]
    fn every_axis_is_stratified_and_does_not_repeat_at_two_to_the_32() {
        for sequence in [Sequence::Sobol, Sequence::Lattice] {
            for axis in [0, 1, 2, 50, sequence.axes() - 1] {
                let [early, late] = [0, 1 << 32].map(|first| row(sequence, axis, first, 256));
                assert_eq!(
                    late.iter().map(|x| (x * 256.0) as u32).collect::<HashSet<_>>().len(),
                    256
                );
                assert!(late.iter().all(|x| !early.contains(x)));
            }
        }
    }
}
