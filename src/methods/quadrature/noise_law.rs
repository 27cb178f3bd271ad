//! A power law for rounding noise along a scan, and the check of values beyond the scan's
//! truncation.
//!
//! Values beyond a truncation are discarded. That is right only for those that rounding could have
//! made, so the noise that was measured before it is extrapolated too. What exceeds that noise goes
//! into the tail's error.

use std::ops::Range;

use super::Line;
use super::audit::KeptValues;
use super::endpoint_scan::EndpointScan;
use super::fit::Fit;
use super::power_law::ScanNode;
use crate::math::{exp, ln};

/// One value's rounding error is within this many times the last coefficients of a fit through its
/// neighbours, which average it down.
const LARGEST_ROUNDING_ERROR: f64 = 100.0;
/// Sixteen nodes give the logarithm of the noise to within this.
const LN_UNCERTAINTY: f64 = 1.5;

/// The largest exponent of the noise. A formula that cancels to a higher order has no digits left a
/// hundredth of the way in.
const STEEPEST_NOISE: f64 = 8.0;

/// An output's rounding noise, as mass, which follows a power of the distance.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct NoiseLaw {
    /// The last distance at which it was measured, and its mass there.
    pub distance: f64,
    pub mass: f64,
    /// Its growth for each factor of e towards the end, and how far off that may be.
    pub growth: f64,
    pub uncertainty: f64,
}

impl EndpointScan {
    /// The factors of e from one distance to another, which are positive towards the end.
    fn e_folds_between(&self, from: f64, to: f64) -> f64 {
        (ln(to) - ln(from)) * if self.is_outward { 1.0 } else { -1.0 }
    }

    /// The law through the first of an output's `fits` around these nodes and the last that is
    /// jagged, or the one before that if it is steeper: a fit may have landed on one flat rounding
    /// step.
    pub(super) fn noise_law(&self, nodes: Range<usize>, fits: &[Fit]) -> Option<NoiseLaw> {
        let measured = |index: usize| {
            let (fit, node) = (&fits[index], nodes.start + index);
            let noise = if fit.is_jagged() { fit.error.max(fit.noise) } else { fit.noise };
            let distance = (self.xs[node] - self.anchor).abs();
            (distance, noise / self.around(node).rate * distance)
        };
        let last = (1..fits.len()).rfind(|&index| fits[index].is_jagged())?;
        // Rounding noise only grows towards the end, so a real feature made any jaggedness that
        // fades. The last fit may be an exception, since its nodes can fall in phase with the
        // rounding steps.
        if last + 2 < fits.len() && !fits[last..].is_sorted_by_key(|fit| fit.error / fit.size) {
            return None;
        }
        let ((first_distance, first_mass), (distance, mass)) = (measured(0), measured(last));
        let e_folds = self.e_folds_between(first_distance, distance);
        let growth = (ln(mass / first_mass) / e_folds).min(STEEPEST_NOISE);
        let uncertainty = 2.0 * LN_UNCERTAINTY / e_folds;
        (mass > 0.0).then_some(NoiseLaw { distance, mass, growth, uncertainty })
    }

    /// The mass of an output's noise at a distance, and the most that it could add to one value's.
    pub(super) fn noise_at(&self, output: usize, distance: f64) -> [f64; 2] {
        let Some(Some(law)) = self.noise.get(output) else { return [0.0; 2] };
        let e_folds = self.e_folds_between(law.distance, distance);
        let likely = law.mass * exp(law.growth * e_folds);
        [
            likely,
            LARGEST_ROUNDING_ERROR
                * law.mass
                * exp(law.growth * e_folds + law.uncertainty * e_folds.abs()),
        ]
    }

    /// The signed mass that an output's power law at node `last` has at a distance beyond it.
    pub(super) fn power_law(&self, output: usize, last: usize) -> impl Fn(f64) -> f64 {
        let node = self.profiles[output][last];
        move |distance| match node.decay.is_finite() {
            true => {
                let e_folds = self.e_folds_between(node.distance, distance);
                node.mass.copysign(node.value) * exp(-node.decay * e_folds)
            }
            false => 0.0,
        }
    }

    /// The most that one value beyond node `last` may add to an output's integral, for differing
    /// from the `model` of its mass by more than rounding could.
    pub(super) fn unexplained(
        &self,
        line: &Line,
        kept: &[KeptValues],
        (output, last): (usize, usize),
        model: impl Fn(f64) -> f64,
    ) -> f64 {
        let profile = &self.profiles[output];
        let own = kept.iter().filter(|own| own.output == output);
        let samples = own.flat_map(|own| own.xs.into_iter().zip(own.values));
        let excess = |(x, value): (f64, f64)| {
            let distance = (x - self.anchor) * (self.xs[0] - self.anchor).signum();
            let is_before = |other: f64| self.e_folds_between(other, distance) > 0.0;
            let nodes = profile.partition_point(|node| is_before(node.distance));
            if nodes <= last {
                return 0.0;
            }
            let gap = (value * (distance * line.density(x)) - model(distance)).abs();
            let gap = gap - self.noise_at(output, distance)[1];
            // It may keep its height all the way back to the node before.
            gap * (profile[nodes - 1].distance / distance).max(1.0)
        };
        samples.map(excess).fold(0.0, f64::max)
    }

    /// What an output's noise would add to its integral if cells went on past node `last`, and the
    /// part of that which they could not see, since a formula with no digits left is smooth again.
    pub(super) fn noise_beyond(&self, output: usize, last: usize) -> [f64; 2] {
        let (model, mut sums) = (self.power_law(output, last), [0.0; 2]);
        for &ScanNode { distance, mass, gap, .. } in &self.profiles[output][last + 1..] {
            let (noise, modelled) = (self.noise_at(output, distance)[0], model(distance).abs());
            sums =
                [sums[0] + noise.min(mass + modelled) * gap, sums[1] + noise.min(modelled) * gap];
        }
        sums
    }
}
