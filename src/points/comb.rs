//! The smoothed lattice on one finite side, where it can be both cheaper and more accurate.
//!
//! A turn of eight points has one in each eighth of the unit interval. Only the outer two are
//! smoothed, by a ramp whose slope rises from 0 to 1 as 10t³ − 15t⁴ + 6t⁵. The six between are
//! evenly spaced with equal weights, which costs one addition and suits kinks, steps and peaks.

use super::Spread;
use crate::simd::*;

/// Replicates of a shifted, evenly spaced rule, in the order of [`Net`](super::Net).
pub(crate) struct Comb {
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
/// slides and squeezes the points between them, and so does the work of a net's warp.
#[inline(always)]
fn ramp<S: Simd>(t: f64x8<S>, stretch: f64x8<S>) -> f64x8<S> {
    let square = t * t;
    let extra = (t * -20.0 + 70.0) * square + (t * -84.0 + 35.0);
    square * square * (square + (t * -3.0 + 2.5) + stretch * extra)
}

impl Comb {
    pub(crate) fn new(replicates: usize, random: impl FnOnce(&mut [u64])) -> Self {
        let mut shifts = vec![0; replicates];
        random(&mut shifts);
        Self { shifts }
    }

    /// For each turn of eight points from sample `first`, a word whose top 52 bits place the turn
    /// and whose low 12 bits set its replicate's stretches.
    #[inline(always)]
    fn fill_offsets(&self, first: u64, mut words: &mut [u64]) {
        let (turn, replicates) = (first / LANES as u64, self.shifts.len() as u64);
        let (mut round, mut shifts) =
            (turn / replicates, &self.shifts[(turn % replicates) as usize..]);
        while !words.is_empty() {
            let these;
            (these, words) = words.split_at_mut(shifts.len().min(words.len()));
            for (word, shift) in these.iter_mut().zip(shifts) {
                *word = shift.wrapping_add(round.reverse_bits() & !0xfff);
            }
            (round, shifts) = (round + 1, &self.shifts);
        }
    }

    /// Writes up to 1,024 points and weights from sample `first`, a multiple of eight, and passes
    /// `on_outermost` the place of each that lies on the outermost floats.
    pub(crate) fn fill(
        &self,
        span: Span,
        first: u64,
        row: &mut [f64],
        weights: &mut [f64],
        mut on_outermost: impl FnMut(usize),
    ) {
        const MOST_TURNS: usize = 128;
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
