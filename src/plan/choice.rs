//! The automatic choice: which methods get a pilot, and how their pilots are judged.

use super::{LEAST_FOR_NETS, LEAST_FOR_PILOTS, Plan};

use crate::points::Sequence;
use crate::problem::Problem;
use crate::report::{Summary, gain_over_independent};
use crate::sampler::Design;
use crate::tally::Tally;
use crate::{Estimate, Method};

impl Plan {
    /// The methods in the running. With only one there is no pilot.
    pub(super) fn candidates(&self, problem: &Problem) -> &'static [Method] {
        use Method::*;
        match (problem.method, problem.axes.len()) {
            _ if self.available < LEAST_FOR_NETS => &[Independent],
            (Some(Independent), _) => &[Independent],
            (Some(Sobol), _) => &[Sobol],

            (Some(Lattice), _) => &[Lattice],
            (Some(Vegas), _) => &[Vegas],
            (Some(SmoothedLattice), _) | (None, 1) => &[SmoothedLattice],
            _ if self.horizon < LEAST_FOR_PILOTS => &[Sobol],
            (None, ..=5) => &[Vegas, Sobol, Lattice, SmoothedLattice],
            (None, ..=128) => &[Vegas, Sobol, Lattice],
            (None, _) => &[Vegas, Sobol],
        }
    }

    pub(super) fn choice(&self, problem: &Problem) -> Method {
        let candidates = self.candidates(problem);
        let best = self.losses.iter().zip(candidates).min_by(|a, b| a.0.total_cmp(b.0));
        *best.map_or(&candidates[0], |(_, method)| method)
    }

    /// Records a pilot's loss. One that gave no estimate loses.
    pub(crate) fn learn_from_pilot(&mut self, design: &Design, pilot: Option<(Summary, Tally)>) {
        let Some((summary, tally)) = pilot else { return self.losses.push(f64::INFINITY) };
        if design.method == Method::Vegas {
            let pairs =
                summary.estimates.iter().map(|estimate| [estimate.value(), estimate.std_error()]);
            (self.reference, self.landmarks) = (pairs.flatten().collect(), Vec::new());
        }
        let mut total = 0.0;
        for (output, (estimate, moments)) in
            summary.estimates.iter().zip(&tally.outputs).enumerate()
        {
            let gain = libm::log(gain_over_independent(moments, tally.count));
            total += self.loss(design, output, estimate, gain) + doubt(design.method, estimate);
        }
        // Smoothing costs a rough integrand much more than noise in a pilot can show.
        let margin = if design.method.is_smoothed() { 0.4 } else { 0.0 };
        self.losses.push(total / tally.outputs.len() as f64 + margin);
    }

    /// The logarithm of the error that a method promises at the full budget. `gain` is the
    /// logarithm of what its pilot gained on independent points.
    fn loss(&self, design: &Design, output: usize, estimate: &Estimate, gain: f64) -> f64 {
        let (value, error) = (estimate.value(), estimate.std_error());
        // A pilot that falls short of the map's, which knows where to look, has missed a peak.
        if let Some(&[known, known_error]) = self.reference.as_chunks().0.get(output)
            && known.abs() - value.abs() > 4.0 * (error + known_error)
        {
            return libm::log((value - known).abs());
        }
        // The gain so far shows the rate of convergence, and so the gain to come.
        let points = design.points as f64;
        let growth = libm::log(self.available as f64 / 16.0 / points) / libm::log(points);
        // On a smooth integrand, the odd Sobol scramble is far worse than the one on trial.
        let is_scrambled = design.method.sequence() == Some(Sequence::Sobol);
        let risk = if is_scrambled { (0.8 * (gain - 1.0)).clamp(0.0, 1.8) } else { 0.0 };
        libm::log(error.max(f64::MIN_POSITIVE)) - growth.min(1.0) * gain + risk
    }
}

/// What a caveat adds to a pilot's loss. A pilot that is lost, with an error near its value, ranks
/// last however small that error is. If all are lost, the map is the best hope.
fn doubt(method: Method, estimate: &Estimate) -> f64 {
    let is_lost = estimate.std_error() >= estimate.value().abs() / 5.0;
    match (estimate.caveat(), is_lost, method) {
        (None, ..) => 0.0,
        (_, false, Method::Vegas) => 0.5,
        (_, false, _) => 2.0,
        (_, true, Method::Vegas) => 1e4,
        (_, true, _) => 2e4,
    }
}
