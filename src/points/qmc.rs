//! Randomised quasi-Monte Carlo: independently shifted replicates of a lattice or Sobol sequence.

use super::key::GOLDEN_GAMMA;
use super::{Independent, Layout, PointSet, Randomness, Spread, lattice, sobol};
use crate::batch::Batch;
use crate::simd::*;

/// A low-discrepancy sequence. Point i combines one direction for each set bit of i.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Sequence {
    /// Directions combine by exclusive or.
    Sobol,
    /// Directions combine by addition modulo 1.
    Lattice,
    /// The lattice through the baker's transform, which makes any integrand periodic.
    BakerLattice,
}

impl Sequence {
    /// How many axes its table covers.
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::Sobol => sobol::AXES,
            Self::Lattice | Self::BakerLattice => lattice::AXES,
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

pub(crate) struct Qmc {
    sequence: Sequence,
    layout: Layout,
    /// The bits in the index of the last point.
    bits: usize,
    /// For each axis: its first eight points, a shift for each replicate, and its directions.
    words: Vec<u64>,
    /// For each axis and replicate: the a and b of the warp s + (a + bs)(1 − s²).
    ///
    /// Replicates all cut a jump in the integrand at the same place within a cell. If that is near
    /// the cell's edge they all agree, and all are wrong. The warp moves each jump differently in
    /// each replicate, and changes the distance between any two.
    warps: Vec<[f64; 2]>,
    /// The points on axes past the sequence's table.
    padding: Independent<'static>,
}

/// Spreads words over [−1, 1) by their top 52 bits.
#[inline(always)]
fn coordinates<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    Spread::CENTRED.place(words >> 12)
}

impl Qmc {
    /// Room for `len` samples. The points do not depend on it, so a run can be extended.
    pub(crate) fn new(
        sequence: Sequence,
        dimension: usize,
        layout: Layout,
        len: u64,
        largest_warp: f64,
        randomness: Randomness,
    ) -> Self {
        let (axes, replicates) = (dimension.min(sequence.axes()), layout.width());
        let last_point = (layout.first_point + len / replicates as u64) | (LANES as u64 - 1);
        let bits = last_point.ilog2() as usize + 1;
        let row_len = LANES + replicates + bits;
        let mut words = vec![0; axes * row_len];
        let mut warps = Vec::with_capacity(axes * replicates);
        for (axis, row) in words.chunks_exact_mut(row_len).enumerate() {
            let (first_points, drawn) = row.split_at_mut(LANES);
            let (shifts, directions) = drawn.split_at_mut(replicates);
            randomness.fill(2 * axis, layout.replicates.start, shifts);
            randomness.fill(2 * axis + 1, 0, directions);
            if sequence == Sequence::Sobol {
                sobol::scrambled_directions(axis, directions);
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
        let padding = Independent::padding(layout.pass_key(randomness.key), axes);
        Self { sequence, layout, bits, words, warps, padding }
    }

    /// Leaves all but the first so many axes unwarped.
    pub(crate) fn warp_only(&mut self, axes: usize) {
        self.warps.iter_mut().skip(axes * self.layout.width()).for_each(|warp| *warp = [0.0; 2]);
    }
}

impl PointSet for Qmc {
    fn fill(&self, batch: &mut Batch) {
        batch.reset_weights();
        // Naming the sequence gives each a loop with no branch in it.
        vectorised!(simd => match self.sequence {
            Sequence::Sobol => self.fill_as(simd, Sequence::Sobol, batch),
            Sequence::Lattice => self.fill_as(simd, Sequence::Lattice, batch),
            Sequence::BakerLattice => self.fill_as(simd, Sequence::BakerLattice, batch),
        });
        self.padding.fill_rows(batch);
    }
}

impl Qmc {
    #[inline(always)]
    fn fill_as<S: Simd>(&self, simd: S, sequence: Sequence, batch: &mut Batch) {
        let (replicates, one) = (self.layout.width(), splat(simd, 1.0));
        let (row_len, axes) =
            (LANES + replicates + self.bits, batch.row_count.min(self.warps.len() / replicates));
        for round in self.layout.rounds(batch.start, batch.len / LANES) {
            let (index, count) = (self.layout.first_index(round.index), round.vectors.len());
            let weights = &mut vectors(batch.weights)[round.vectors.start..][..count];
            // Parts that shared their shifts would make the same error on peaks that are alike.
            let own_shift = (self.layout.part(round.index) as u64).wrapping_mul(GOLDEN_GAMMA);
            for axis in 0..axes {
                let (first_points, rest) = self.words[axis * row_len..][..row_len].split_at(LANES);
                let (shifts, directions) = rest.split_at(replicates);
                let (first_points, start) =
                    (u64x8::from_slice(simd, first_points), sequence.point(directions, index));
                let points = if sequence == Sequence::Sobol {
                    first_points ^ (start ^ own_shift.wrapping_mul(2 * axis as u64 + 1))
                } else {
                    first_points + start
                };
                let shifts = &shifts[round.first_replicate..][..count];
                let warps = &self.warps[axis * replicates + round.first_replicate..][..count];
                let places = &mut vectors(&mut batch.rows[axis * batch.stride..])
                    [round.vectors.start..][..count];
                for vector in 0..count {
                    let (shift, [slide, squeeze]) = (shifts[vector], warps[vector]);
                    let s = match sequence {
                        Sequence::Sobol => coordinates(points ^ shift),
                        Sequence::Lattice => coordinates(points + shift),
                        Sequence::BakerLattice => one - coordinates(points + shift).abs() * 2.0,
                    };
                    let (room, pull) = (one - s * s, s * squeeze + slide);
                    (s + room * pull).store_array(&mut places[vector]);
                    let slope = (room * squeeze + one) - (s + s) * pull;
                    (load(simd, &weights[vector]) * slope).store_array(&mut weights[vector]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use ::sobol::Sobol;
    use ::sobol::params::JoeKuoD6;

    use super::*;

    /// One replicate's coordinates in [0, 1), from sample `first`.
    fn row(sequence: Sequence, axis: usize, first: u64, len: u64) -> Vec<f64> {
        let randomness = Randomness { key: 1, caller: None };
        let points = Qmc::new(sequence, axis + 1, Layout::SINGLE, first + len, 0.0, randomness);
        let mut row = Vec::new();
        <dyn PointSet>::replay(&points, axis + 1, first..first + len, |batch| {
            row.extend(batch.row(axis).iter().map(|s| (s + 1.0) / 2.0));
        });
        row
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
