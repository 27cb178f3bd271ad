//! What a run samples next: a probe, training rounds, pilots, and then the measurement.
//!
//! The answer comes from the measurement alone, on fresh points, so nothing that is learned
//! before it can bias it.

mod choice;

use crate::Method;
use crate::map::{Landmark, VegasMap};
use crate::points::{FillWords, Sequence, derive_key};
use crate::problem::Problem;
use crate::sampler::{Design, Sampler};
use crate::simd::LANES;

/// Below this there are too few points for a dozen replicates of eight.
const LEAST_FOR_NETS: u64 = 100;
const LEAST_FOR_PILOTS: u64 = 4_096;
/// The set-up stops growing with the budget here.
const FARTHEST_HORIZON: u64 = 1 << 21;
/// A run with a tolerance may need only a sliver of its budget, so it plans for this at first.
const FIRST_HORIZON: u64 = 1 << 13;
const PILOT_REPLICATES: u64 = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// A few plain samples, for a typical value of the integrand.
    Probe,
    /// One refinement of the VEGAS map.
    Train,
    /// A trial of one method.
    Pilot(Method),
    Measure,
}

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Plan {
    /// The budget that was left when this plan was made.
    available: u64,
    /// The part of it for which the set-up is sized.
    horizon: u64,
    /// Evaluations made before the current stage.
    pub spent: u64,
    stages_done: usize,
    /// The probe's lowest, median and highest value of each output.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    probed: Vec<f64>,
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub map_edges: Vec<f64>,
    pub landmarks: Vec<Landmark>,
    /// The value and the error of each output in the first pilot, which is that of the map.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    reference: Vec<f64>,
    /// Each finished pilot's loss.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    losses: Vec<f64>,
}

fn floor_power_of_two(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

/// A VEGAS map adapts only the axes that Sobol points cover.
fn adapted_axes(problem: &Problem) -> usize {
    problem.axes.len().min(Sequence::Sobol.axes())
}

impl Plan {
    pub(crate) fn new(budget: u64, has_tolerance: bool) -> Self {
        Self::after(0, budget, if has_tolerance { FIRST_HORIZON } else { budget })
    }

    fn after(spent: u64, budget: u64, horizon: u64) -> Self {
        let available = budget - spent;
        Self { available, horizon: horizon.min(available), spent, ..Self::default() }
    }

    /// A fresh start with a larger set-up, if `measured` samples have outgrown this one's.
    pub(crate) fn outgrown(&self, problem: &Problem, budget: u64, measured: u64) -> Option<Self> {
        let (spent, horizon) = (self.spent + measured, self.horizon.saturating_mul(16));
        (self.training(problem).1 > 0
            && self.horizon < FARTHEST_HORIZON
            && measured >= 2 * self.horizon
            && budget - spent >= horizon)
            .then(|| Self::after(spent, budget, horizon))
    }

    /// The number of training rounds, and the samples in each.
    fn training(&self, problem: &Problem) -> (usize, u64) {
        let (rounds, least) = match self.candidates(problem) {
            _ if problem.map.is_some() => return (0, 0),
            [Method::Vegas] => (12, 0),
            [Method::Vegas, ..] => (6, if self.horizon < 2 * LEAST_FOR_PILOTS { 128 } else { 256 }),
            _ => return (0, 0),
        };
        // A round's scores are held in memory. More axes need more of them to learn from.
        let most = 8_192 * floor_power_of_two(problem.axes.len() as u64 / 8).min(4);
        let len = floor_power_of_two(self.horizon / 64).clamp(least, most);
        // With fewer points than axes, some axes of a net are copies of others, and mislead the map.
        let axes = adapted_axes(problem) as u64;
        (if len < axes.max(32) { 0 } else { rounds }, len)
    }

    fn probes(&self, problem: &Problem) -> bool {
        // Over an infinite side, only zero can be subtracted from the integrand.
        self.candidates(problem) != [Method::Independent] && !problem.has_infinite_side()
    }

    pub(crate) fn stage(&self, problem: &Problem) -> Stage {
        let Some(step) = self.stages_done.checked_sub(usize::from(self.probes(problem))) else {
            return Stage::Probe;
        };
        let Some(pilot) = step.checked_sub(self.training(problem).0) else {
            return Stage::Train;
        };
        match self.candidates(problem) {
            candidates if candidates.len() > 1 && pilot < candidates.len() => {
                Stage::Pilot(candidates[pilot])
            }
            _ => Stage::Measure,
        }
    }

    pub(crate) fn design(&self, problem: &Problem, budget: u64) -> Design {
        let dimension = problem.axes.len();
        let plain =
            |method, len| Design { method, replicates: 1, points: len, len, largest_warp: 0.0 };
        let replicated = |method, replicates: u64, points: u64, len| {
            // The warp should change the density of points by a tenth. But it adds noise on every
            // axis, so among many it shrinks until it moves them by just a cell or so, at the
            // earliest count at which the run may report.
            let (axes, earliest) = (dimension as f64, points.min(self.horizon / 16).max(1) as f64);
            let largest_warp =
                (0.1 / axes.sqrt()).min(0.25 / axes).max((1.5 / earliest).min(0.006));
            Design { method, replicates: replicates as usize, points, len, largest_warp }
        };
        match self.stage(problem) {
            Stage::Probe => plain(
                Method::Independent,
                if dimension > 1 && self.available > 500 { 7 } else { 3 },
            ),
            Stage::Train => plain(Method::Vegas, self.training(problem).1),
            Stage::Pilot(method) => {
                let points = floor_power_of_two(self.horizon.min(FARTHEST_HORIZON) / 512).max(16);
                replicated(method, PILOT_REPLICATES, points, PILOT_REPLICATES * points)
            }
            Stage::Measure => {
                let method = self.choice(problem);
                if method == Method::Independent {
                    return plain(method, budget - self.spent);
                }
                // Nets are best at a power of two points, so the replicates take up the slack.
                let left = self.available - self.set_up_cost(problem);
                let points = floor_power_of_two(left / if dimension == 1 { 20 } else { 12 })
                    .max(LANES as u64);
                let (replicates, turn) = (left / points, left / points * LANES as u64);
                let was_extended = budget - self.spent > left;
                let len = if was_extended {
                    (budget - self.spent) / turn * turn
                } else {
                    replicates * points
                };
                replicated(method, replicates, points, len)
            }
        }
    }

    /// The evaluations that this plan's finished stages took.
    fn set_up_cost(&self, problem: &Problem) -> u64 {
        let mut earlier = Self::after(0, self.available, self.horizon);
        while earlier.stages_done < self.stages_done && earlier.stage(problem) != Stage::Measure {
            earlier.finish_stage(earlier.design(problem, self.available).len);
        }
        earlier.spent
    }

    /// The map trained so far.
    fn map(&self, problem: &Problem) -> Option<VegasMap> {
        problem.map.clone().or_else(|| VegasMap::from_edges(problem.axes.len(), &self.map_edges))
    }

    pub(crate) fn sampler<'p>(
        &self,
        problem: &'p Problem,
        outputs: usize,
        budget: u64,
        key: u64,
        caller: Option<FillWords>,
    ) -> Sampler<'p> {
        let design = self.design(problem, budget);
        let is_vegas = design.method == Method::Vegas;
        let mut centres = vec![0.0; outputs];
        for (centre, &[low, median, high]) in centres.iter_mut().zip(self.probed.as_chunks().0) {
            // A map flattens f itself, which a shift would undo, unless f is nearly constant.
            if !is_vegas || high - low <= median.abs() / 100.0 {
                *centre = median;
            }
        }
        let map = if is_vegas { self.map(problem) } else { None };
        Sampler::new(problem, design, derive_key(key, self.spent), map, centres, caller)
    }

    pub(crate) fn finish_stage(&mut self, samples: u64) {
        self.spent += samples;
        self.stages_done += 1;
    }

    pub(crate) fn learn_from_probe(&mut self, scores: &[f64], outputs: usize) {
        for output in 0..outputs {
            let mut values: Vec<f64> =
                scores.iter().copied().skip(output).step_by(outputs).collect();
            values.sort_by(f64::total_cmp);
            self.probed.extend([0, values.len() / 2, values.len() - 1].map(|rank| values[rank]));
        }
    }

    /// Whether a run on this budget could have reached this plan.
    pub(crate) fn is_possible(&self, problem: &Problem, outputs: usize, budget: u64) -> bool {
        let probes = usize::from(self.probes(problem));
        let pilots = match self.candidates(problem).len() {
            1 => 0,
            candidates => candidates,
        };
        let axes = adapted_axes(problem);
        let before_pilots = probes + self.training(problem).0;
        (1..=self.available).contains(&self.horizon)
            && self.stages_done <= before_pilots + pilots
            && self.probed.len() == 3 * outputs * probes.min(self.stages_done)
            && self.probed.iter().all(|value| value.is_finite())
            && self.losses.len() == self.stages_done.saturating_sub(before_pilots)
            && self.map(problem).is_some()
            && self.landmarks.iter().all(|landmark| landmark.is_possible(axes, outputs))
            && [0, 2 * outputs].contains(&self.reference.len())
            && (self.spent.checked_sub(self.set_up_cost(problem)))
                .and_then(|earlier| earlier.checked_add(self.available))
                .is_some_and(|planned| planned <= budget)
    }
}
