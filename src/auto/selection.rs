//! The set-up in several dimensions, from top to bottom.

use std::sync::Arc;

use super::choice::{self, Pilot};
use super::edges;
use crate::engine::{Interrupt, Plan, Stage};
use crate::logarithm::Scale;
use crate::methods::mixture::{self, Aim};
use crate::methods::vegas::{self, Training};
use crate::methods::{Fitted, MOST_SMOOTHED_AXES, Plain, rotation};
use crate::set_up::{LARGEST_SIZING, STAGE_PARTS, Search, SetUp, largest_size, unless_spent};
use crate::simd::LANES;
use crate::{Error, Method};

/// The search takes up to one part in this many of the budget,
const SEARCH_PARTS: u64 = 12;
/// until it has this many points.
const THOROUGH_SEARCH: u64 = 4_096;
/// A search for rare events goes on to one part in this many. It then sees most of those that plain points
/// would resolve, which no other method may do worse on.
const LONG_SEARCH_PARTS: u64 = 6;
/// Its scores are kept, and stored with each checkpoint, until the set-up ends: half a megabyte.
const LONGEST_SEARCH: u64 = 1 << 16;
/// Where plain points would do, a search for modes takes at most one part in this many. If it is in vain,
/// their error is then still within 1.5 times what the whole budget would give.
const OPTIONAL_PARTS: u64 = 4;
/// The fewest that give a usable error bar, so that each has as many points as can be.
const PILOT_REPLICATES: u64 = 8;

pub(super) struct Selection<'o, 'p> {
    pub set_up: SetUp<'o, 'p>,
    /// The evaluations for the set-up and the measurement together.
    available: u64,
    /// Modes that an earlier set-up found.
    hints: &'o [Vec<f64>],
    /// What the methods have learned so far.
    pub training: Option<Training>,
    pub mixture: Option<Arc<mixture::Fitted>>,
    pub rotation: Option<rotation::Fitted>,
    /// That of the last search for modes.
    pub last_aim: Option<Aim>,
    /// Whether any method has tried to adapt.
    pub has_adapted: bool,
    /// Places in corners of the cube that plain points may not reach.
    outer_places: Vec<Vec<f64>>,
}

impl<'o, 'p> Selection<'o, 'p> {
    pub(super) fn new(set_up: SetUp<'o, 'p>, available: u64, hints: &'o [Vec<f64>]) -> Self {
        Self {
            set_up,
            available,
            hints,
            training: None,
            mixture: None,
            rotation: None,
            last_aim: None,
            has_adapted: false,
            outer_places: Vec::new(),
        }
    }

    pub(super) fn run(&mut self) -> Result<Fitted, Interrupt> {
        let problem = self.set_up.problem;
        // A logarithm has no unit until its mode is known, and an infinite side has no scale.
        if problem.scale == Scale::Logarithmic
            || problem.has_infinite_side() && self.may_find_modes()
        {
            self.find_modes(
                None,
                if self.candidates().len() > 1 { Aim::Quick } else { Aim::Full },
            )?;
        } else if !problem.has_infinite_side() {
            // Over an infinite side, only zero could be subtracted from the integrand.
            self.set_up.probe()?;
        }
        if problem.method == Some(Method::Peaks) && self.may_find_modes() {
            self.find_modes(None, Aim::Full)?;
        }
        if let Some(map) = &problem.map {
            return Ok(Fitted::Vegas(map.fit(&mut self.set_up)?));
        }
        if let Some(round_len) = vegas::round_len(&self.set_up).filter(|_| self.wants_grids()) {
            let search = self.search(round_len)?;
            if let Some(aim) = self.aim_after(&search) {
                self.find_modes(Some(&search), aim)?;
            }
            if self.wants_grids() {
                self.train_grids(&search, round_len)?;
            }
        }
        if self.may_rotate() {
            (self.rotation, self.has_adapted) = (rotation::fit(&mut self.set_up)?, true);
        }
        let winner = match self.candidates()[..] {
            [only] => only,
            ref several => self.run_pilots(several)?,
        };
        if matches!(winner, Method::Sobol | Method::Lattice) && !self.outer_places.is_empty() {
            edges::find_jumps(&mut self.set_up, &self.outer_places)?;
            self.has_adapted = true;
        }
        Ok(self.fitted(winner))
    }

    /// The modes that it has found.
    pub(super) fn modes(&self) -> Vec<Vec<f64>> {
        self.mixture.as_ref().map_or(Vec::new(), |mixture| mixture.modes())
    }

    /// What a candidate has learned.
    fn fitted(&self, method: Method) -> Fitted {
        match (method, &self.mixture, &self.rotation) {
            (Method::Independent, ..) => Fitted::Plain(Plain::Independent),
            (Method::Lattice, ..) => Fitted::Plain(Plain::Lattice),
            (Method::SmoothedLattice, ..) => Fitted::Plain(Plain::SmoothedLattice),
            (Method::Vegas, ..) => {
                Fitted::Vegas(self.training.as_ref().map(Training::fitted).unwrap_or_default())
            }
            (Method::Peaks, Some(mixture), _) => Fitted::Mixture(mixture.clone()),
            (Method::Rotated, _, Some(rotation)) => Fitted::Rotation(rotation.clone()),
            _ => Fitted::Plain(Plain::Sobol),
        }
    }

    /// Looks everywhere with plain points, and doubles them while they find only a few large values.
    fn search(&mut self, round_len: u64) -> Result<Search, Interrupt> {
        let (set_up, training) = (&self.set_up, self.first_rounds() * round_len);
        let first =
            set_up.held((set_up.budget / SEARCH_PARTS).min(THOROUGH_SEARCH).max(2 * round_len));
        let longest = set_up.held((set_up.budget / LONG_SEARCH_PARTS).min(LONGEST_SEARCH));
        // Widened normal variables find a rare event far sooner than more plain ones do.
        let may_widen = set_up.problem.is_normal() && self.may_find_modes();
        Search::new(&mut self.set_up, first, |search, set_up| {
            search.len() < longest
                && set_up.has_room(search.len() + training)
                && set_up.axes() <= vegas::MOST_AXES_FOR_MORE_GRIDS
                && search.is_thin()
                && !(may_widen && search.is_sparse())
        })
    }

    fn find_modes(&mut self, search: Option<&Search>, aim: Aim) -> Result<(), Interrupt> {
        let (budget, mut largest) = (self.set_up.budget, None);
        let is_optional =
            search.is_some_and(|own| !own.is_sparse() && self.is_resolved(own.variance()));
        let fitted = self.set_up.explore(
            if is_optional { budget / OPTIONAL_PARTS } else { u64::MAX },
            |target| {
                let fitted =
                    unless_spent(mixture::search(target, budget, search, self.hints, aim))?
                        .flatten();
                if aim == Aim::Tails && fitted.is_none() && target.axes() <= MOST_SMOOTHED_AXES {
                    self.outer_places = edges::outer_visits(target, budget);
                }
                largest = target.largest;
                Ok(fitted)
            },
        )?;
        let ln_size = fitted.as_ref().map(|own| own.ln_typical).or(largest).unwrap_or(0.0);
        let at_the_peak = fitted.as_ref().is_some_and(|own| !own.is_unfinished);
        self.set_up.normalisation.exponent =
            self.set_up.problem.scale.exponent(ln_size, at_the_peak)?;
        (self.mixture, self.last_aim, self.has_adapted) = (fitted.map(Arc::new), Some(aim), true);
        Ok(())
    }

    fn first_rounds(&self) -> u64 {
        if self.set_up.problem.method.is_some() { 2 * vegas::ROUNDS } else { vegas::ROUNDS }
    }

    /// Trains a grid, and then goes after what it leaves out: by a search for modes, or else by more grids.
    fn train_grids(&mut self, search: &Search, round_len: u64) -> Result<(), Interrupt> {
        let mut training = Training::new(search, self.set_up.axes());
        // If the search has met nothing, the rounds go on with it.
        if (training.has_grids() || search.effective == 0.0) && !self.is_tame(&training) {
            let rounds = self.first_rounds();
            training.train(&mut self.set_up, rounds, round_len)?;
        }
        let isolated = loop {
            let (left_out, len) =
                (training.review(&self.set_up, search), training.next_round_len(&self.set_up));
            if (left_out.place.is_some() || training.is_first_poor()) && self.prefers_modes(search)
            {
                self.find_modes(Some(search), Aim::Full)?;
                if self.mixture.is_some() {
                    break left_out.isolated;
                }
            }
            let pilots =
                Some(self.candidates_with(Some(&training)).len() as u64).filter(|&count| count > 1);
            let to_come =
                vegas::ROUNDS * len + pilots.unwrap_or(0) * PILOT_REPLICATES * self.pilot_points();
            let place = left_out.place.filter(|_| self.set_up.has_room(to_come));
            if !place.is_some_and(|place| training.start_grid(search, place)) {
                break left_out.isolated;
            }
            training.train(&mut self.set_up, vegas::ROUNDS, len)?;
        };
        self.set_up.evidence.add_features(isolated);
        (self.training, self.has_adapted) = (Some(training), true);
        Ok(())
    }

    /// The points of each replicate of a pilot.
    fn pilot_points(&self) -> u64 {
        let len = self.set_up.held(self.set_up.budget.min(LARGEST_SIZING) / STAGE_PARTS);
        (len / PILOT_REPLICATES).max(2 * LANES as u64)
    }

    /// Takes a few short replicates of each candidate, and gives the one that promises the least error.
    fn run_pilots(&mut self, candidates: &[Method]) -> Result<Method, Interrupt> {
        let (problem, mut pilots) = (self.set_up.problem, Vec::new());
        let has_grids =
            self.training.as_ref().is_some_and(|own| own.is_safe() && !self.is_tame(own));
        for &method in candidates.iter().filter(|&&method| method != Method::Vegas || has_grids) {
            let fitted = self.fitted(method);
            let (points, set_up) =
                (self.pilot_points().max(fitted.least_points()), &mut self.set_up);
            // The choice goes by what the samples show, so that tuning an allowance cannot move it.
            let plan = Plan {
                error_budget: Vec::new(),
                ..fitted.plan(problem, &set_up.normalisation, points)
            };
            let replicates = 0..PILOT_REPLICATES as usize;
            let stage =
                Stage::replicated(plan, set_up.next_key(), replicates, points, set_up.budget);
            let samples = match set_up.sample(stage) {
                // A pilot whose weights overflow merely loses.
                Err(Interrupt::Failed(Error::Overflow)) => continue,
                samples => samples?,
            };
            if method == Method::SmoothedLattice {
                self.outer_places.extend(edges::see_smoothed(set_up, &samples));
            }
            let Some(summary) = samples.summary() else { continue };
            let (largest, Stage { plan, len, .. }) = (
                samples.scores.iter().map(|row| largest_size(row)).collect(),
                samples.pipeline.stage,
            );
            pilots.push(Pilot { plan, points, len, summary, largest });
        }
        let directions = self.set_up.evidence.directions(problem, &self.set_up.normalisation);
        for pilot in &pilots {
            let estimate = pilot.estimate(&self.set_up);
            self.set_up.evidence.add_estimate(&estimate, &directions);
        }
        Ok(choice::winner(&self.set_up, &pilots, self.available as f64).unwrap_or(Method::Sobol))
    }
}
