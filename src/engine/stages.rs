//! The stage that each phase of the schedule calls for: its size, its layout and its transforms.

use std::ops::Range;
use std::sync::Arc;

use super::measurement::{TYPICAL_REPLICATES, floor_power_of_two};
use super::schedule::{FARTHEST_HORIZON, SET_UP_PARTS};
use super::{Phase, Schedule};
use crate::Method;
use crate::points::{Layout, derive_key};
use crate::problem::Problem;
use crate::simd::LANES;
use crate::stage::{Learned, Stage, adapted_axes};
use crate::transform::{BINS, Mixture, Sampler};

/// A training round, and a pilot, each take one part in this many.
const STAGE_PARTS: u64 = 64;
/// The search takes up to one part in this many, until it has `THOROUGH_SEARCH` points.
const SEARCH_PARTS: u64 = 12;
const THOROUGH_SEARCH: u64 = 4_096;
/// A stage of the set-up holds its scores in memory: at most 32 MB of them.
pub(super) const MOST_SCORES: u64 = 1 << 22;
/// The fewest that give a usable error bar, so that each has as many points as can be.
pub(super) const PILOT_REPLICATES: usize = 8;
/// A round needs a sample for every other bin to learn anything, and does well with four to a bin.
pub(super) const SHORTEST_ROUND: u64 = BINS as u64 / 2;
const FULL_ROUND: u64 = 4 * BINS as u64;
/// Past this many samples for every eight axes, a longer round no longer improves a grid.
const LONGEST_ROUND: u64 = 8_192;
/// A set-up of this many evaluations has room for ten of the shortest rounds and a search.
pub(crate) const LEAST_TRAINING: u64 = 500;
/// The warp should change the density of points by this share, so that replicates differ at a jump.
const WARP: f64 = 0.1;
/// It adds noise on every axis, so over all of them its changes add up to at most this,
const WARP_IN_ALL: f64 = 0.25;
/// unless that moves points by less than this many cells, on up to this share of an axis.
const LEAST_WARP: (f64, f64) = (1.5, 0.006);

/// So many groups of independent points give their error to an eighth, and fill a usual block.
const GROUPS: usize = 32;

/// An odd number has a median. A small budget can spare only the first.
const PROBE: (u64, u64) = (3, 7);

impl Schedule {
    /// The power of two up to `len` that a stage can hold.
    pub(super) fn held(&self, len: u64) -> u64 {
        floor_power_of_two(len.min(MOST_SCORES / self.outputs as u64))
    }

    /// The samples in a round of the first grid, or none if there are too few to train on.
    pub(super) fn round_len(&self, problem: &Problem) -> Option<u64> {
        let least = match problem.method {
            Some(_) if self.horizon < SET_UP_PARTS * LEAST_TRAINING => 0,
            Some(_) => SHORTEST_ROUND,
            None => (2 * self.horizon / STAGE_PARTS).min(FULL_ROUND),
        };
        let most = LONGEST_ROUND * floor_power_of_two(problem.axes.len() as u64 / 8).min(4);
        let len = self.held((self.horizon / STAGE_PARTS).clamp(least, most));
        // With fewer points than axes, some axes of a sequence are copies of others, and mislead.
        (len >= (adapted_axes(problem.axes.len()) as u64).max(SHORTEST_ROUND)).then_some(len)
    }

    /// The samples in a round of a later grid, which has one feature to learn and starts near it.
    pub(super) fn later_round_len(&self, problem: &Problem) -> u64 {
        let least =
            floor_power_of_two(self.horizon / (2 * STAGE_PARTS)).clamp(FULL_ROUND / 2, FULL_ROUND);
        self.round_len(problem).map_or(0, |len| (len / 4).max(len.min(least)))
    }

    pub(super) fn pilot_points(&self) -> u64 {
        let len = self.held(self.horizon.min(FARTHEST_HORIZON) / STAGE_PARTS);
        (len / PILOT_REPLICATES as u64).max(2 * LANES as u64)
    }

    pub(super) fn mixture(&self, problem: &Problem) -> Option<Mixture> {
        let Some(map) = &problem.map else { return self.training.mixture() };
        let mut typical = self.training.typical.clone();
        typical.resize(self.outputs, 0.0);
        (!map.grids.is_empty()).then(|| Mixture::new(map.grids.clone(), &typical, f64::INFINITY))
    }

    pub(super) fn control_variates(&self, method: Method) -> Vec<f64> {
        // A grid flattens f itself, which a shift would undo, unless f is nearly constant.
        let constant = |&(median, is_constant): &(f64, bool)| {
            if !matches!(method, Method::Vegas | Method::Peaks) || is_constant {
                median
            } else {
                0.0
            }
        };
        (0..self.outputs).map(|output| self.probed.get(output).map_or(0.0, constant)).collect()
    }

    /// The current stage, or the current pass of the measurement.
    pub(crate) fn stage(&self, problem: &Problem, budget: u64) -> Stage {
        let key = derive_key(self.key, self.stage_start);
        let single = |method, len| Stage {
            exponent: self.exponent,
            ..Stage::single(method, key, len, self.control_variates(method))
        };
        match &self.phase {
            Phase::Survey => single(Method::Adaptive, 0),
            Phase::Glance | Phase::Tails | Phase::Hunt | Phase::Rotate | Phase::Edges => {
                single(Method::Independent, 0)
            }
            Phase::Probe => single(
                Method::Independent,
                if self.horizon > STAGE_PARTS * PROBE.1 { PROBE.1 } else { PROBE.0 },
            ),
            Phase::Search => {
                let (mut stage, done) = (self.search(problem), self.training.searched_len());
                (stage.layout.first_point, stage.len) =
                    (done, if done > 0 { done } else { stage.len });
                stage
            }
            Phase::Train(_) => {
                let is_first = self.training.is_on_its_main_grid();
                let len = self
                    .round_len(problem)
                    .filter(|_| is_first)
                    .unwrap_or(self.later_round_len(problem));
                Stage {
                    learned: self.training.grid().cloned().map(Learned::Grid),
                    ..single(Method::Vegas, len)
                }
            }
            Phase::Gauge => self.mixed(problem, single(Method::Vegas, self.gauge_len())),
            &Phase::Pilot(method) => {
                let mixture = if method == Method::Vegas { self.mixture(problem) } else { None };
                let cycle = mixture.map_or(0, |mixture| mixture.cycle().len());
                let peaks = self.findings.as_ref().filter(|_| method == Method::Peaks);
                let cycle = peaks.map_or(cycle, |own| own.mixture.turns() / 2);
                let points = self.pilot_points().max((LANES * cycle) as u64);
                let stage = single(method, PILOT_REPLICATES as u64 * points);
                self.replicated(problem, stage, 0..PILOT_REPLICATES, points)
            }
            Phase::Measure(Method::Independent, _) => {
                let mut stage = single(Method::Independent, budget - self.spent);
                stage.layout.replicates.end = if problem.is_grouped() { GROUPS } else { 0 };
                Stage { is_measurement: true, ..stage }
            }
            Phase::Measure(method, measurement) => {
                let stage = Stage { is_measurement: true, ..single(*method, measurement.len()) };
                let mut stage = self.replicated(
                    problem,
                    stage,
                    measurement.pass.clone(),
                    measurement.planned_points,
                );
                stage.layout.first_point = measurement.first_point;
                if let Some((survey, line)) = self.survey.as_ref().zip(problem.line.as_ref()) {
                    stage.learned = Some(Learned::Cells(survey.control(line)));
                }
                stage
            }
        }
    }

    pub(super) fn search(&self, problem: &Problem) -> Stage {
        let thorough = (self.horizon / SEARCH_PARTS).min(THOROUGH_SEARCH);
        let first = self.held(thorough.max(2 * self.round_len(problem).unwrap_or(0)));
        let len = first.max(self.training.searched_len());
        let (key, constants) =
            (derive_key(!self.key, self.begun), self.control_variates(Method::Vegas));
        Stage { exponent: self.exponent, ..Stage::single(Method::Vegas, key, len, constants) }
    }

    /// Enough to give the size of a well-mapped integrand to about a tenth.
    pub(super) fn gauge_len(&self) -> u64 {
        floor_power_of_two(2 * self.horizon / STAGE_PARTS).min(FULL_ROUND)
    }

    fn replicated(
        &self,
        problem: &Problem,
        mut stage: Stage,
        replicates: Range<usize>,
        points: u64,
    ) -> Stage {
        // A cell is as wide as it is at the earliest count at which the run may report.
        let (axes, cells) = (
            problem.axes.len() as f64,
            points.min(self.horizon / TYPICAL_REPLICATES).max(1) as f64,
        );
        stage.largest_warp = (WARP / axes.sqrt())
            .min(WARP_IN_ALL / axes)
            .max((LEAST_WARP.0 / cells).min(LEAST_WARP.1));
        (stage.layout, stage.planned_points) = (Layout { replicates, ..Layout::SINGLE }, points);
        match (stage.method, &self.findings) {
            (Method::Vegas, _) => return self.mixed(problem, stage),
            (Method::Peaks, Some(findings)) => {
                let turns = findings.mixture.turns().min(points as usize / LANES);
                let sampler = Sampler::new(&problem.axes, findings.mixture.clone(), turns);
                stage.layout.cycle = sampler.cycle.clone();
                stage.learned = Some(Learned::Peaks(Arc::new(sampler)));
            }
            (Method::Rotated, _) => stage.learned = self.rotation.clone().map(Learned::Rotation),
            _ => {}
        }
        stage
    }

    /// Adds the mixture, if there is one and each of its parts gets a turn.
    fn mixed(&self, problem: &Problem, mut stage: Stage) -> Stage {
        if let Some(mixture) = self.mixture(problem)
            && let cycle = mixture.cycle()
            && stage.planned_points >= (LANES * cycle.len()) as u64
        {
            (stage.layout.cycle, stage.learned) = (cycle, Some(Learned::Mixture(mixture)));
        }
        stage
    }
}
