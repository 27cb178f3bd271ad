//! A density on the line of any shape, from a table, with exact quantiles.
//!
//! Its logarithm is piecewise linear in t = asinh u. Knots are thus dense near 0, and its tails,
//! which are exponential in t, fall as a power of u.

use std::f64::consts::LN_2;

use crate::math::{Lanes, ROUNDER, exp_within_range, ln_of_normal};
use crate::simd::*;

/// This many knots make 32 segments, a power of two, so that a look-up needs no bounds check.
pub(super) const KNOTS: usize = 31;
/// Those between the knots, and a tail at either end.
const SEGMENTS: usize = KNOTS + 1;
/// A quantile divides by the slope, and keeps twelve digits if the slope is at least this.
const LEAST_SLOPE: f64 = 1e-4;
/// Points stay within this t, so that their squares are finite.
const FARTHEST: f64 = 200.0;
/// Each step of a formula is done for this many vectors before the next step. The processor overlaps
/// the passes of a short loop, but stalls on one long chain of dependent operations.
const CHUNK: usize = 16;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Profile {
    first_knot: f64,
    /// The number of knots in a unit of t.
    knots_per_unit: f64,
    /// For each segment: its knot, the logarithm of the density in t there, and its slope.
    lines: [[f64; 4]; SEGMENTS],
    /// For each segment: its knot, the probability below that, slope / density, and 1 / slope.
    inverses: [[f64; 4]; SEGMENTS],
}

impl Profile {
    /// `ln_densities` are finite logarithms of a density in t, up to a constant, at even steps over
    /// `range`. Beyond it the density decays at the two `rates`.
    pub(super) fn new(
        [start, end]: [f64; 2],
        ln_densities: &[f64; KNOTS],
        rates: [f64; 2],
    ) -> Self {
        let step = (end - start) / (KNOTS - 1) as f64;
        let top = ln_densities.iter().copied().fold(f64::MIN, f64::max);
        let mut lines: [[f64; 4]; SEGMENTS] = std::array::from_fn(|segment| {
            let knot = segment.saturating_sub(1);
            let slope = match segment {
                0 => rates[0],
                KNOTS => -rates[1],
                _ => (ln_densities[segment] - ln_densities[knot]) / step,
            };
            let slope = slope.abs().max(LEAST_SLOPE).copysign(slope);
            [start + step * knot as f64, ln_densities[knot] - top, slope, 0.0]
        });
        let masses: [f64; SEGMENTS] = std::array::from_fn(|segment| {
            let [_, ln_density, slope, _] = lines[segment];
            let is_tail = segment == 0 || segment == KNOTS;
            libm::exp(ln_density)
                * if is_tail { slope.abs().recip() } else { libm::expm1(slope * step) / slope }
        });
        let whole = masses.iter().sum::<f64>();
        let (ln_whole, mut below) = (libm::log(whole), masses[0]);
        let inverses = std::array::from_fn(|segment| {
            below += if segment > 1 { masses[segment - 1] } else { 0.0 };
            let [knot, ln_density, slope, _] = &mut lines[segment];
            *ln_density -= ln_whole;
            [*knot, below / whole, *slope * libm::exp(-*ln_density), slope.recip()]
        });
        Self { first_knot: start, knots_per_unit: step.recip(), lines, inverses }
    }

    /// Replaces each s in (−1, 1) by the quantile at (1 + s) / 2.
    pub(super) fn quantiles(&self, row: &mut [f64]) {
        // The search for a segment first finds its group of four.
        let groups: [[f64; 4]; SEGMENTS / 4] =
            std::array::from_fn(|group| std::array::from_fn(|at| self.inverses[4 * group + at][1]));
        vectorised!(simd => for chunk in vectors(row).chunks_mut(CHUNK) {
            let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
            let (mut found, mut lines) = ([[0; LANES]; CHUNK], [[zero; 2]; CHUNK]);
            for (lanes, found) in chunk.iter_mut().zip(&mut found) {
                let (share, mut group) = (load(simd, lanes) * 0.5 + 0.5, zero);
                for &[below, ..] in &groups[1..] {
                    group += share.simd_ge(splat(simd, below)).select(one, zero);
                }
                let mut segment = group * 4.0 + ROUNDER;
                for &below in &gather(simd, &groups, &indices(group + ROUNDER))[1..] {
                    segment += share.simd_ge(below).select(one, zero);
                }
                *found = indices(segment);
                share.store_array(lanes);
            }
            for ((lanes, found), line) in chunk.iter_mut().zip(&found).zip(&mut lines) {
                let [knot, below, growth, run] = gather(simd, &self.inverses, found);
                let ratio = (load(simd, lanes) - below) * growth + 1.0;
                ratio.max(splat(simd, f64::EPSILON)).store_array(lanes);
                *line = [knot, run];
            }
            for (lanes, &[knot, run]) in chunk.iter_mut().zip(&lines) {
                let t = ln_of_normal(load(simd, lanes)) * run + knot;
                t.within(-FARTHEST, FARTHEST).store_array(lanes);
            }
            for lanes in chunk {
                let power = exp_within_range(load(simd, lanes));
                ((power - one / power) * 0.5).store_array(lanes);
            }
        });
    }

    /// Multiplies each exp(`logs`) / `divisors` by the density at u, whose square must be finite. A
    /// divisor grows by a factor from 1 to 2, so that all axes can share one logarithm. It overwrites `us`.
    pub(super) fn multiply(&self, us: &mut [f64], logs: &mut [f64], divisors: &mut [f64]) {
        vectorised!(simd => {
            for (us, divisors) in vectors(us).iter_mut().zip(vectors(divisors)) {
                // du / dt = cosh t, which is e^|t| / 2 times this factor.
                let u = load(simd, us);
                let cosh = (u * u + 1.0).sqrt();
                let power = u.abs() + cosh;
                (load(simd, divisors) * ((cosh + cosh) / power)).store_array(divisors);
                power.copysign(u).store_array(us);
            }
            for lanes in vectors(us) {
                let power = load(simd, lanes);
                ln_of_normal(power.abs()).copysign(power).store_array(lanes);
            }
            for (ts, logs) in vectors(us).iter().zip(vectors(logs)) {
                let t = load(simd, ts);
                let segment = ((t - self.first_knot) * self.knots_per_unit + 0.5).within(0.0, KNOTS as f64);
                let [knot, ln_density, slope, _] = gather(simd, &self.lines, &indices(segment + ROUNDER));
                ((t - knot) * slope + ln_density - t.abs() + LN_2 + load(simd, logs)).store_array(logs);
            }
        });
    }
}

/// The small integers that adding [`ROUNDER`] left in the low bits.
#[inline(always)]
fn indices<S: Simd>(rounded: f64x8<S>) -> [u64; LANES] {
    let mut indices = [0; LANES];
    rounded.bitcast::<u64x8<S>>().store_array(&mut indices);
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_density_is_the_slope_of_the_distribution_in_every_segment_and_both_tails() {
        let ln_densities = std::array::from_fn(|knot| (knot as f64 * 0.7).sin().max(0.0));
        let profile = Profile::new([-1.0, 2.0], &ln_densities, [2.0, 0.5]);
        for step in 1..1_000 {
            let s = f64::from(step) / 500.0 - 1.0;
            let mut us: [f64; LANES] = std::array::from_fn(|at| s + [0.0, -1e-7, 1e-7][at % 3]);
            profile.quantiles(&mut us);
            let (slope, mut logs, mut divisors) =
                ((us[2] - us[1]) / 1e-7, [0.0; LANES], [1.0; LANES]);
            profile.multiply(&mut us, &mut logs, &mut divisors);
            assert!((slope * logs[0].exp() / divisors[0] - 1.0).abs() < 1e-4, "{s}");
        }
    }
}
