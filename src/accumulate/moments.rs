//! The sum and spread of one output, right at any scale.

use super::{Lanes, Tail};
use crate::Error;
use crate::math::two_to;
use crate::points::Layout;
use crate::simd::*;

/// Sums are in multiples of [`Moments::unit`], so that squares neither overflow nor vanish.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moments {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
    /// The summed size of the scores on the domain's outermost floats.
    pub outermost: f64,
    /// Each replicate's sum. Empty for independent points.
    pub replicates: Vec<f64>,
    /// The lowest scores, negated, and the highest.
    pub tails: [Tail; 2],
}

/// A block's tail is kept if it reaches this many standard deviations. An exponential tail seldom
/// does, and Student's t copes with that.
const LONG_TAIL: f64 = 8.0;
/// Replicates cancel most of the bulk's variance, so a shorter tail already matters to them.
const LONG_TAIL_OF_REPLICATES: f64 = 5.0;

/// A mixture's plain points mostly score zero, which swells the deviation to the size of the mean.
const LONG_TAIL_BESIDE_ZEROS: f64 = 2.0;
/// If dozens of scores get this far towards the farthest, it is the top of a smooth hill.
const FLAT_TOP: f64 = 0.7;

/// The power of two in which to count scores of up to this size.
fn unit_for(size: f64) -> f64 {
    match size {
        _ if size > two_to(300) => two_to(700),
        _ if size < two_to(-300) => two_to(-700),
        _ => 1.0,
    }
}

impl Moments {
    pub(crate) fn unit(&self) -> f64 {
        unit_for(self.largest())
    }

    /// The size of the largest score.
    pub(crate) fn largest(&self) -> f64 {
        self.max.max(-self.min)
    }

    /// The mean of its `count` scores.
    pub(crate) fn mean(&self, count: u64) -> f64 {
        self.sum / count as f64 * self.unit()
    }

    /// Tallies at least one independent score.
    pub(crate) fn of(scores: &[f64]) -> Result<Self, Error> {
        Self::unscaled(scores, 0).completed(scores, 0, &[], 0.0)
    }

    /// Adds what the plain sums of `scores` leave out: their unit, outermost part and tails. The
    /// arguments are those of [`Sums::of`](super::Sums::of).
    pub(crate) fn completed(
        self,
        scores: &[f64],
        first: u64,
        outermost: &[u64],
        ordinary: f64,
    ) -> Result<Self, Error> {
        let (raw, replicates, mut moments) = (scores, self.replicates.len(), self);
        let (min, max, unit) = (moments.min, moments.max, moments.unit());
        let scaled: Vec<f64>;
        let mut scores = scores;
        if unit != 1.0 && (min, max) != (0.0, 0.0) {
            scaled = scores.iter().map(|score| score / unit).collect();
            scores = &scaled;
            moments = Self { min, max, ..Self::unscaled(scores, replicates) };
        }
        if !moments.squares.is_finite() {
            return Err(Error::Overflow);
        }
        let (count, is_replicated) = (scores.len() as f64, replicates > 0);
        let mean = moments.sum / count;
        // Replicates have had a typical value subtracted from their scores already.
        let typical = if is_replicated { 0.0 } else { mean };
        let sizes =
            outermost.iter().map(|index| (scores[(index - first) as usize] - typical).abs());
        moments.outermost = sizes.fold(0.0, |sum, size| sum + size);

        let long = match is_replicated {
            true if min == 0.0 || max == 0.0 => LONG_TAIL_BESIDE_ZEROS,
            true => LONG_TAIL_OF_REPLICATES,
            false => LONG_TAIL,
        };
        for (tail, (sign, extreme)) in moments.tails.iter_mut().zip([(-1.0, min), (1.0, max)]) {
            let reach = extreme / unit - mean;
            if min < max
                && extreme.abs() >= ordinary
                && reach * reach * count > long * long * moments.squares
            {
                *tail = Tail::of(raw, sign, first, sign * (mean + FLAT_TOP * reach) * unit);
            }
        }
        Ok(moments)
    }

    pub(super) fn unscaled(scores: &[f64], replicates: usize) -> Self {
        let origin = scores[0];
        let ((whole, rest), filler) = (scores.as_chunks(), [origin; LANES]);
        let mut last = filler;
        last[..rest.len()].copy_from_slice(rest);
        let (mut sums, width) = (vec![origin; replicates], replicates.max(1));
        let moments = vectorised!(simd => {
            let mut lanes = Lanes::new(simd, origin);
            let mut all = lanes.sum;
            for (replicate, count) in Layout::counts(scores.len() as u64, width).enumerate() {
                let mut vector = replicate;
                lanes.sum = splat(simd, 0.0);
                while vector + width < whole.len() {
                    lanes.add(load(simd, &whole[vector]), load(simd, &whole[vector + width]));
                    vector += 2 * width;
                }
                if vector <= whole.len() {
                    let next = if vector + width == whole.len() { &last } else { &filler };
                    lanes.add(load(simd, whole.get(vector).unwrap_or(&last)), load(simd, next));
                }
                if let Some(sum) = sums.get_mut(replicate) {
                    *sum = total(lanes.sum) + origin * count as f64;
                }
                all += lanes.sum;
            }
            Lanes { sum: all, ..lanes }.moments(scores.len())
        });
        Self { replicates: sums, ..moments }
    }

    /// Adds `other` by the update of Chan, Golub and LeVeque.
    pub(super) fn absorb(&mut self, other: &Self, counts: [f64; 2]) -> Merge {
        let units = [self.unit(), other.unit()];
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        let unit = self.unit();
        let [own, theirs] = units.map(|old| if old == unit { 1.0 } else { old / unit });
        let gap = other.sum * theirs / counts[1] - self.sum * own / counts[0];
        let merge = Merge { factors: [own, theirs], gap };
        self.squares = merge.products(&merge, [self.squares, other.squares], counts);
        self.sum = self.sum * own + other.sum * theirs;
        self.outermost = self.outermost * own + other.outermost * theirs;
        for (sum, other) in self.replicates.iter_mut().zip(&other.replicates) {
            *sum = *sum * own + other * theirs;
        }
        for (tail, other) in self.tails.iter_mut().zip(&other.tails) {
            tail.absorb(other);
        }
        merge
    }
}

/// How one output's two halves were joined.
pub(super) struct Merge {
    /// From each half's unit to the joint one.
    factors: [f64; 2],
    /// The distance between the halves' means.
    gap: f64,
}

impl Merge {
    /// Joins the halves' sums of products of this output's deviations with `other`'s.
    pub(super) fn products(
        &self,
        other: &Self,
        halves: [f64; 2],
        [first, second]: [f64; 2],
    ) -> f64 {
        let half = |side: usize| halves[side] * self.factors[side] * other.factors[side];
        half(0) + half(1) + self.gap * other.gap * (first * second / (first + second))
    }
}
