//! A density on the line of any shape, from a table, with exact quantiles.
//!
//! Its logarithm is piecewise linear in t = asinh u. Knots are thus dense near 0, and its tails,
//! which are exponential in t, fall as a power of u.

use crate::math::{ROUNDER, exp_within_range, ln_of_normal};
use crate::simd::*;

pub(crate) const KNOTS: usize = 31;
/// Those between the knots, and a tail at either end.
const SEGMENTS: usize = KNOTS + 1;
/// A quantile divides by the slope, and keeps twelve digits at this one.
const LEAST_SLOPE: f64 = 1e-4;
/// Points stay within this t, so that their squares are finite.
const FARTHEST: f64 = 200.0;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Profile {
    /// The first knot, and the number of knots in a unit of t.
    pub knots: [f64; 2],
    /// For each segment: its knot, the logarithm of the density in t there, and its slope.
    pub lines: [[f64; 4]; SEGMENTS],
    /// For each segment: its knot, the probability below that, slope / density, and 1 / slope.
    pub inverses: [[f64; 4]; SEGMENTS],
}

impl Profile {
    /// `ln_densities` are finite logarithms of a density in t, up to a constant, at even steps over
    /// `range`. Beyond it the density decays at the two `rates`.
    pub(crate) fn new(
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
        Self { knots: [start, step.recip()], lines, inverses }
    }

    /// The quantile at (1 + s) / 2.
    #[inline(always)]
    pub(super) fn quantile<S: Simd>(&self, simd: S, s: f64x8<S>) -> f64x8<S> {
        let (share, mut count) = (s * 0.5 + 0.5, splat(simd, ROUNDER));
        for &[_, below, ..] in &self.inverses[1..] {
            count = share.simd_ge(splat(simd, below)).select(count + 1.0, count);
        }
        let [knot, below, growth, run] = gather(simd, &self.inverses, &indices(count));
        let ratio = ((share - below) * growth + 1.0).max(splat(simd, f64::EPSILON));
        let t = ln_of_normal(ratio) * run + knot;
        let power = exp_within_range(t.max(splat(simd, -FARTHEST)).min(splat(simd, FARTHEST)));
        (power - splat(simd, 1.0) / power) * 0.5
    }

    /// The logarithm of the density at u, whose square must be finite.
    #[inline(always)]
    pub(super) fn ln_density<S: Simd>(&self, simd: S, u: f64x8<S>) -> f64x8<S> {
        let cosh = (u * u + 1.0).sqrt();
        let t = ln_of_normal(u.abs() + cosh).copysign(u);
        let segment = ((t - self.knots[0]) * self.knots[1] + 0.5).max(splat(simd, 0.0));
        let rounded = segment.min(splat(simd, KNOTS as f64)) + ROUNDER;
        let [knot, ln_density, slope, _] = gather(simd, &self.lines, &indices(rounded));
        (t - knot) * slope + ln_density - ln_of_normal(cosh)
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
            let (slope, ln_proposal) = vectorised!(simd => {
                let at = |s: f64| profile.quantile(simd, splat(simd, s));
                ((at(s + 1e-7) - at(s - 1e-7))[0] / 1e-7, profile.ln_density(simd, at(s))[0])
            });
            assert!((slope * ln_proposal.exp() - 1.0).abs() < 1e-4, "{s}");
        }
    }
}
