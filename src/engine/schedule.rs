//! What a run samples next: a probe, a search, hunts, training rounds, pilots, and then the measurement.
//!
//! The value comes from the measurement alone, on fresh points, so nothing that is learned before
//! it can bias it.

use std::sync::Arc;

use super::candidates::LEAST_FOR_TAME_GRIDS;
use super::measurement::{Measurement, TYPICAL_REPLICATES};
use super::pipeline::point_set;
use super::stages::{PILOT_REPLICATES, SHORTEST_ROUND};
use crate::Method;
use crate::adapt::cells::Survey;
use crate::adapt::peaks::Findings;
use crate::adapt::{Evidence, Pilot, Samples, Training, choose, edges, mean_size};
use crate::points::derive_key;
use crate::problem::Problem;
use crate::report::Summary;
use crate::stage::adapted_axes;
use crate::transform::Frame;

/// Below this there are too few points for a dozen replicates of eight.
pub(super) const LEAST_FOR_REPLICATES: u64 = 100;
/// The set-up stops growing with the budget here.
pub(super) const FARTHEST_HORIZON: u64 = 1 << 21;
/// A set-up that a run has outgrown is redone for this many times the samples.
const HORIZON_GROWTH: u64 = 16;
/// A set-up is outgrown once its measurement has this many times its horizon.
const OUTGROWN_AT: u64 = 2;
/// The set-up takes at most one part in this many of its horizon.
pub(super) const SET_UP_PARTS: u64 = 3;
/// A search for rare events takes up to one part in this many. It then sees most of those that
/// plain points would resolve, which no map may do worse on.
const LONG_SEARCH_PARTS: u64 = 6;
/// Its scores are kept, and stored with each checkpoint, until training ends: half a megabyte.
const LONGEST_SEARCH: u64 = 1 << 16;
/// The rounds that each grid is trained for. The first has twice as many if VEGAS was named.
const ROUNDS: usize = 5;
/// An integrand counts as nearly constant if the probe's values differ by less than this share.
const NEARLY_CONSTANT: f64 = 0.01;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Phase {
    /// The whole set-up of an adaptive run on a line.
    Survey,
    /// A few plain samples, for a typical value of the integrand.
    Probe,
    /// Plain Sobol points, which look everywhere. It doubles while it finds only a few large values.
    Search,
    /// A hunt for peaks that gives way to a VEGAS grid if it finds just one, which plain points resolve.
    Glance,
    /// A hunt that goes on only if widened normal variables meet a rare event.
    Tails,
    /// The hunt for peaks to fit.
    Hunt,
    /// Gradients, for a rotation of normal variables.
    Rotate,
    /// Values beside the edges of the cube, for jumps that plain points would miss.
    Edges,
    /// One refinement of a grid, with this many left to do, itself included.
    Train(usize),
    /// A few samples through a given map, for the size of the integrand.
    Gauge,
    Pilot(Method),
    Measure(Method, Measurement),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Schedule {
    pub key: u64,
    pub outputs: usize,
    /// The evaluations before this set-up, before the current stage, and before the current pass.
    pub begun: u64,
    pub stage_start: u64,
    pub spent: u64,
    /// The budget for which the set-up is sized.
    pub horizon: u64,
    pub phase: Phase,
    /// For each output, the probe's median, and whether its other values were nearly the same.
    pub probed: Vec<(f64, bool)>,
    pub training: Training,
    pub pilots: Vec<Pilot>,
    pub evidence: Evidence,
    pub survey: Option<Box<Survey>>,
    /// The phases of exploring that are done.
    pub explored: Vec<Phase>,
    pub findings: Option<Box<Findings>>,
    /// The summits that an outgrown set-up found, from which the next hunt starts too.
    pub hints: Vec<Vec<f64>>,
    pub rotation: Option<Arc<Frame>>,
    /// A logarithmic integrand is taken in units of 2^this.
    pub exponent: i32,
}

impl Schedule {
    /// For what a `budget` leaves after `spent` evaluations, with a set-up for `horizon` at most.
    pub(crate) fn new(
        problem: &Problem,
        outputs: usize,
        key: u64,
        spent: u64,
        budget: u64,
        horizon: u64,
    ) -> Self {
        let mut schedule = Self {
            key,
            outputs,
            begun: spent,
            stage_start: spent,
            spent,
            horizon: horizon.min(budget - spent),
            phase: Phase::Measure(Method::Independent, Measurement::INDEPENDENT),
            probed: Vec::new(),
            training: Training::default(),
            pilots: Vec::new(),
            evidence: Evidence::default(),
            survey: None,
            explored: Vec::new(),
            findings: None,
            hints: Vec::new(),
            rotation: None,
            exponent: 0,
        };
        if !problem.has_set_up() || budget - spent < LEAST_FOR_REPLICATES {
            return schedule;
        }
        if let Some(line) = problem.line.as_ref().filter(|_| problem.is_adaptive()) {
            let mut survey = Survey::new(line, outputs, derive_key(!key, spent), budget - spent);
            survey.fills_bins = problem.edges.is_some();
            (schedule.phase, schedule.survey) = (Phase::Survey, Some(Box::new(survey)));
        } else if problem.is_ln || problem.has_infinite_side() && schedule.may_hunt(problem) {
            let has_rivals = schedule.candidates(problem).len() > 1;
            schedule.phase = if has_rivals { Phase::Glance } else { Phase::Hunt };
        } else {
            // Over an infinite side, only zero can be subtracted from the integrand.
            let skips_probe = problem.has_infinite_side();
            schedule.phase =
                if skips_probe { schedule.after_probe(problem, budget) } else { Phase::Probe };
        }
        schedule
    }

    /// A fresh start with a larger set-up, if `measured` samples have outgrown this one's.
    pub(super) fn outgrown(&self, problem: &Problem, budget: u64, measured: u64) -> Option<Self> {
        let (spent, horizon) =
            (self.stage_start + measured, self.horizon.saturating_mul(HORIZON_GROWTH));
        let is_outgrown = (!self.training.channels.is_empty() || !self.explored.is_empty())
            && self.horizon < FARTHEST_HORIZON
            && measured >= OUTGROWN_AT * self.horizon
            && budget - spent >= SET_UP_PARTS * measured;
        let bulks = self.findings.iter().flat_map(|findings| &findings.mixture.bulks);
        is_outgrown.then(|| Self {
            // A logarithm's unit changes with its set-up, and only outliers do without one.
            evidence: match problem.is_ln {
                true => {
                    Evidence { outliers: self.evidence.outliers.clone(), ..Evidence::default() }
                }
                false => self.evidence.clone(),
            },
            hints: bulks.map(|bulk| bulk.frame.centre.clone()).collect(),
            ..Self::new(problem, self.outputs, self.key, spent, budget, horizon)
        })
    }

    /// Learns from a finished stage of the set-up, and moves on. A pilot comes with its estimate,
    /// unless its weights overflowed.
    pub(super) fn learn(
        &mut self,
        problem: &Problem,
        budget: u64,
        samples: Samples,
        summary: Option<&Summary>,
    ) {
        self.spent += samples.stage.len;
        self.stage_start = self.spent;
        self.evidence.see_samples(&problem.axes, samples);
        self.phase = match self.phase {
            Phase::Probe => {
                self.probed = samples.scores.iter().map(|row| probed(row)).collect();
                // Fitted peaks weigh a logarithm before there is a value to subtract from.
                self.probed.iter_mut().for_each(|(_, is_constant)| *is_constant &= !problem.is_ln);
                self.after_probe(problem, budget)
            }
            Phase::Search => {
                self.training.add_to_search(samples);
                self.after_search(problem, budget)
            }
            Phase::Train(left) => {
                self.training.learn_from_round(samples);
                if left > 1 { Phase::Train(left - 1) } else { self.after_grid(problem, budget) }
            }
            Phase::Gauge => {
                self.training.typical = samples.scores.iter().map(|row| mean_size(row)).collect();
                self.after_pilot(problem, budget)
            }
            Phase::Survey
            | Phase::Glance
            | Phase::Tails
            | Phase::Hunt
            | Phase::Rotate
            | Phase::Edges
            | Phase::Measure(..) => {
                unreachable!("it has no samples to learn from")
            }
            Phase::Pilot(_) => {
                let (origins, directions) = (self.origins(problem), self.directions(problem));
                summary.iter().for_each(|summary| self.evidence.see_estimate(summary, &directions));
                let points = (budget - self.begun) as f64 / TYPICAL_REPLICATES as f64;
                let mut pilot = Pilot::new(samples.stage, summary, &origins, points);
                if self.training.jumps.iter().any(|&jump| jump > 0.0) {
                    pilot.allow_for_regions();
                }
                self.pilots.push(pilot);
                if samples.stage.method.is_smoothed() && !problem.has_infinite_side() {
                    self.evidence.outer_places.extend(edges::outer_places(samples, self.horizon));
                }
                self.after_pilot(problem, budget)
            }
        };
        if self.measurement().is_some() {
            self.evidence.outer_places = Vec::new();
        }
    }

    pub(super) fn after_probe(&self, problem: &Problem, budget: u64) -> Phase {
        match self.candidates(problem)[..] {
            _ if problem.method == Some(Method::Peaks) && self.may_hunt(problem) => Phase::Hunt,
            _ if problem.map.is_some() && self.gauge_len() >= SHORTEST_ROUND => Phase::Gauge,
            [Method::Vegas, ..] if problem.map.is_none() && self.round_len(problem).is_some() => {
                Phase::Search
            }
            _ => self.after_pilot(problem, budget),
        }
    }

    fn after_search(&mut self, problem: &Problem, budget: u64) -> Phase {
        let (search, axes) = (self.search(problem), adapted_axes(problem.axes.len()));
        let longest = self.held((self.horizon / LONG_SEARCH_PARTS).min(LONGEST_SEARCH));
        let to_come =
            search.len + first_rounds(problem) as u64 * self.round_len(problem).unwrap_or(0);
        if search.len < longest
            && self.has_room(to_come)
            && self.training.is_search_thin(axes)
            && !(problem.is_normal() && self.may_hunt(problem) && self.training.is_search_sparse())
        {
            return Phase::Search;
        }
        if self.prefers_peaks(problem) && self.training.is_search_sparse() {
            return Phase::Hunt;
        }
        if self.prefers_peaks(problem)
            && self.training.is_search_uneven()
            && self.explored.is_empty()
            && (self.horizon >= LEAST_FOR_TAME_GRIDS || !problem.is_finite_box())
        {
            return Phase::Glance;
        }
        if problem.is_normal() && self.prefers_peaks(problem) && self.explored.is_empty() {
            return Phase::Tails;
        }
        self.start_training(problem, budget)
    }

    pub(super) fn start_training(&mut self, problem: &Problem, budget: u64) -> Phase {
        let (search, axes) = (self.search(problem), adapted_axes(problem.axes.len()));
        let points = &*point_set(problem, &search, None).0;
        if self.training.learn_from_search(&search, points, axes) && !self.is_tame(problem) {
            return Phase::Train(first_rounds(problem));
        }
        self.after_grid(problem, budget)
    }

    /// Whether the set-up, with this many more samples, stays within its share of the horizon.
    fn has_room(&self, to_come: u64) -> bool {
        self.spent - self.begun + to_come <= self.horizon / SET_UP_PARTS
    }

    fn after_grid(&mut self, problem: &Problem, budget: u64) -> Phase {
        self.training.finish_grid();
        self.after_review(problem, budget)
    }

    /// Holds the grids against the search, and goes after what they leave out.
    pub(super) fn after_review(&mut self, problem: &Problem, budget: u64) -> Phase {
        let pilots = match self.candidates(problem).len() {
            1 => 0,
            candidates => candidates,
        };
        let len = if self.training.has_grids() {
            self.later_round_len(problem)
        } else {
            self.round_len(problem).unwrap_or(0)
        };
        let to_come =
            ROUNDS as u64 * len + (pilots * PILOT_REPLICATES) as u64 * self.pilot_points();
        let (search, has_room) = (self.search(problem), self.has_room(to_come));
        let points = &*point_set(problem, &search, None).0;
        let suspect =
            self.training.review(points, &self.evidence.witnesses, &search.control_variates);
        if (suspect.is_some() || self.training.is_first_poor()) && self.prefers_peaks(problem) {
            return Phase::Hunt;
        }
        if suspect.is_some_and(|place| has_room && self.training.start_grid(place)) {
            return Phase::Train(ROUNDS);
        }
        self.training.searched = Vec::new();
        self.after_pilot(problem, budget)
    }

    /// The next pilot, or else the measurement.
    pub(super) fn after_pilot(&self, problem: &Problem, budget: u64) -> Phase {
        let candidates = self.candidates(problem);
        if !self.explored.contains(&Phase::Rotate) && self.may_rotate(problem) {
            return Phase::Rotate;
        }
        let mut tried = candidates.iter().filter(|&&method| {
            candidates.len() > 1
                && (method != Method::Vegas || self.training.is_safe() && !self.is_tame(problem))
        });
        if let Some(&method) = tried.nth(self.pilots.len()) {
            return Phase::Pilot(method);
        }
        let method = match candidates[..] {
            [only] => only,
            _ => choose(&self.pilots, &self.directions(problem)).unwrap_or(Method::Sobol),
        };
        if method.is_plain_sequence() && !self.evidence.outer_places.is_empty() {
            return Phase::Edges;
        }
        if method == Method::Independent {
            return Phase::Measure(method, Measurement::INDEPENDENT);
        }
        let (available, left) = (budget - self.begun, budget - self.spent);
        Phase::Measure(method, Measurement::replicated(available, left))
    }

    /// For each output, the integral of its typical value: what missing every feature would give.
    fn origins(&self, problem: &Problem) -> Vec<f64> {
        let control_variates = self.control_variates(Method::Sobol).into_iter();
        control_variates.map(|constant| problem.volume.times(constant).rounded()).collect()
    }

    /// For each output, the sign of what its largest feature adds to the integral.
    pub(super) fn directions(&self, problem: &Problem) -> Vec<f64> {
        let sign = problem.volume.fraction.signum();
        let direction = |(output, constant)| {
            if self.evidence.points_up(output, constant) { sign } else { -sign }
        };
        self.control_variates(Method::Sobol).into_iter().enumerate().map(direction).collect()
    }

    pub(crate) fn measurement(&self) -> Option<&Measurement> {
        if let Phase::Measure(_, measurement) = &self.phase { Some(measurement) } else { None }
    }

    /// The measurement's next pass, if the budget has grown enough for one.
    pub(super) fn next_pass(&self, budget: u64) -> Option<Measurement> {
        let measurement = self.measurement()?;
        measurement.next_pass(budget - self.spent - measurement.len())
    }

    pub(super) fn start_pass(&mut self, next: Measurement) {
        if let Phase::Measure(_, measurement) = &mut self.phase {
            self.spent += std::mem::replace(measurement, next).len();
        }
    }
}

fn first_rounds(problem: &Problem) -> usize {
    if problem.method.is_some() { 2 * ROUNDS } else { ROUNDS }
}

fn probed(scores: &[f64]) -> (f64, bool) {
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    let median = sorted[sorted.len() / 2];
    (median, sorted[sorted.len() - 1] - sorted[0] <= median.abs() * NEARLY_CONSTANT)
}
