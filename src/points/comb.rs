//! The smoothed lattice on one finite side, where it can be both cheaper and more accurate.
//!
//! A turn of eight points has one in each eighth of the unit interval. Only the outer two are
//! smoothed, by a ramp whose slope rises from 0 to 1 as 10t³ − 15t⁴ + 6t⁵. The six between are
//! evenly spaced with equal weights, which costs one addition and suits kinks, steps and peaks.

use super::{Layout, PointSet, Randomness, Spread};
use crate::batch::Batch;
use crate::simd::*;

/// The turns in the largest batch.
const MOST_TURNS: usize = 128;

/// Replicates of a shifted, evenly spaced rule, already mapped onto their side.
pub(crate) struct Comb {
    span: Span,
    layout: Layout,
    shifts: Vec<u64>,
}

/// The side that a comb covers, and the outermost points at which it may sample.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub ends: (f64, f64),
    pub inner: (f64, f64),
}

/// The distance from its end at `t` along a ramp, in steps of the even part.
///
/// The ramp's length is ½ + `stretch`. Each replicate stretches its two ramps at random, which
/// slides and squeezes the points between them, and so does the work of a sequence's warp.
#[inline(always)]
fn ramp<S: Simd>(t: f64x8<S>, stretch: f64x8<S>) -> f64x8<S> {
    let square = t * t;
    let extra = (t * -20.0 + 70.0) * square + (t * -84.0 + 35.0);
    square * square * (square + (t * -3.0 + 2.5) + stretch * extra)
}

impl Comb {
    pub(crate) fn new(span: Span, layout: Layout, randomness: Randomness) -> Self {
        let mut shifts = vec![0; layout.width()];
        randomness.fill(0, layout.replicates.start, &mut shifts);
        Self { span, layout, shifts }
    }

    /// For each turn of eight points from sample `first`, a word whose top 52 bits place the turn
    /// and whose low 12 bits set its replicate's stretches.
    #[inline(always)]
    fn fill_offsets(&self, first: u64, words: &mut [u64]) {
        for round in self.layout.rounds(first, words.len()) {
            let shifts = &self.shifts[round.first_replicate..];
            for (word, shift) in words[round.vectors].iter_mut().zip(shifts) {
                *word = shift.wrapping_add(round.index.reverse_bits() & !0xfff);
            }
        }
    }
}

impl PointSet for Comb {
    fn fill(&self, batch: &mut Batch) {
        let (first, span) = (batch.start, self.span);
        let (row, weights) = (&mut batch.rows[..batch.len], &mut *batch.weights);
        let mut on_outermost = |place: usize| {
            batch.outermost.extend(batch.used.contains(&place).then_some(first + place as u64));
        };
        let (row, weights) = (vectors(row), vectors(weights));
        let turns = row.len().next_multiple_of(LANES);
        let mut words = [0; MOST_TURNS];
        // For each turn: the points and weights on its two ramps, and those of the even part.
        let mut memory = Aligned::new(7 * MOST_TURNS);
        let [lefts, rights, left_weights, right_weights, offsets, steps, evens] =
            memory.as_chunks_mut::<MOST_TURNS>().0
        else {
            return;
        };
        let Span { ends: (a, b), inner: (low, high) } = span;
        let was_reached = vectorised!(simd => {
            self.fill_offsets(first, &mut words[..turns]);
            let (eighth, a, b) = (splat(simd, (b - a) / 8.0), splat(simd, a), splat(simd, b));
            let (low, high, one) = (splat(simd, low), splat(simd, high), splat(simd, 1.0));
            let (mut lowest, mut highest) = (b, a);
            for at in (0..turns.min(MOST_TURNS)).step_by(LANES) {
                let words = u64x8::from_slice(simd, &words[at..][..LANES]);
                let t = Spread { scale: 0.5, offset: -1.0 }.place(words >> 12);
                // Both ramps grow by 0.07 to 0.67, and then one gives up to 0.1 to the other.
                let both = Spread { scale: 0.3, offset: -0.53 }.place(words << 40);
                let slide = Spread { scale: 0.1, offset: -0.3 }.place(words << 46);
                let (first, last) = (both + slide, both - slide);
                let even = splat(simd, 4.0) / (both + 3.5);
                let (step, square) = (even * eighth, t * t);
                let (left, right) = (a + ramp(t, first) * step, b - ramp(one - t, last) * step);
                let (rise, bump) = (square * t * (square * 6.0 + (t * -15.0 + 10.0)), t - square);
                let bulge = (bump * 140.0) * (bump * bump);
                (lowest, highest) = (lowest.min(left), highest.max(right));
                left.max(low).store_slice(&mut lefts[at..][..LANES]);
                right.min(high).store_slice(&mut rights[at..][..LANES]);
                ((rise + first * bulge) * even).store_slice(&mut left_weights[at..][..LANES]);
                ((one - rise + last * bulge) * even).store_slice(&mut right_weights[at..][..LANES]);
                ((t + (first - 0.5)) * step).store_slice(&mut offsets[at..][..LANES]);
                step.store_slice(&mut steps[at..][..LANES]);
                even.store_slice(&mut evens[at..][..LANES]);
            }
            let lane = f64x8::from_fn(simd, |lane| lane as f64);
            let (is_first, is_last) = (lane.simd_eq(splat(simd, 0.0)), lane.simd_eq(splat(simd, 7.0)));
            for ((points, weights), turn) in row.iter_mut().zip(weights).zip(0..MOST_TURNS) {
                let between = is_last.select(splat(simd, rights[turn]), lane * steps[turn] + offsets[turn] + a);
                is_first.select(splat(simd, lefts[turn]), between).store_array(points);
                let between = is_last.select(splat(simd, right_weights[turn]), splat(simd, evens[turn]));
                is_first.select(splat(simd, left_weights[turn]), between).store_array(weights);
            }
            (lowest.simd_le(low) | highest.simd_ge(high)).any_true()
        });
        for turn in (0..row.len()).take_while(|_| was_reached) {
            if lefts[turn] == low {
                on_outermost(turn * LANES);
            }
            if rights[turn] == high {
                on_outermost(turn * LANES + LANES - 1);
            }
        }
    }
}
