//! Which methods are in the running, and which parts of the set-up are worth their cost.

use smallvec::{SmallVec, smallvec};

use super::selection::Selection;
use crate::Method::{self, *};
use crate::logarithm::Scale;
use crate::methods::MOST_SMOOTHED_AXES;
use crate::methods::mixture::{Aim, FEWEST_PLAIN, MOST_AXES};
use crate::methods::vegas::Training;
use crate::points::Sequence;
use crate::set_up::{POOR, Search};

/// Below this budget, pilots that could tell methods apart would take most of it.
const LEAST_FOR_PILOTS: u64 = 4_096;
/// Below this budget, VEGAS training costs more than it gains unless f is peaked. So does a quick search for
/// modes on a finite box.
const LEAST_FOR_TAME_GRIDS: u64 = 1 << 15;
/// In more axes than this, mild variation on each adds up to enough for a grid to gain on.
const MOST_TAME_AXES: usize = 12;
/// Below this, half of the budget is too little to find and fit a mode in two dimensions.
const LEAST_FOR_MODES: u64 = 1_500;
/// A proposal whose relative variance is below this leaves nothing for a VEGAS grid to gain.
const WELL_FITTED: f64 = 1.0;
/// A proposal's pilot needs 256 samples for each part, which must be a small share of the budget.
const BUDGET_FOR_A_PART: u64 = 2_500;

/// One that is too large for a pilot must have this many times less variance than plain points that resolve
/// f. A sequence gains less on a mixture than by itself, and a rough fit has heavy tails.
const UNTRIED_GAIN: f64 = 16.0;

pub(super) type Candidates = SmallVec<[Method; 6]>;

impl Selection<'_, '_> {
    /// The methods in the running. With only one there is no pilot.
    pub(super) fn candidates(&self) -> Candidates {
        self.candidates_with(self.training.as_ref())
    }

    pub(super) fn candidates_with(&self, training: Option<&Training>) -> Candidates {
        let (problem, budget) = (self.set_up.problem, self.set_up.budget);
        if let Some(method) = problem.method {
            return smallvec![method];
        }
        // Pilots compare errors, which have no common unit for a logarithm.
        let has_pilots = budget >= LEAST_FOR_PILOTS && problem.scale == Scale::Linear;
        let mut methods = SmallVec::from_slice(match (training, problem.axes.len()) {
            // A line comes here only for a logarithm, or if it has too few floats for cells.
            (_, 1) => &[Sobol],
            (Some(own), _) if own.is_sparse && own.is_safe() && self.set_up.outputs() == 1 => {
                &[Vegas]
            }
            (Some(own), _) if own.is_sparse && !own.is_safe() => &[Sobol],
            (Some(own), _) if own.is_sparse && !has_pilots => &[Vegas],
            _ if !has_pilots => &[Sobol],
            (_, ..=MOST_SMOOTHED_AXES) => &[Vegas, Sobol, Lattice, SmoothedLattice],
            (_, axes) if axes <= Sequence::Lattice.axes() => &[Vegas, Sobol, Lattice],
            _ => &[Vegas, Sobol],
        });
        if let Some(fitted) = &self.mixture {
            // Smoothing may tame a singular corner, on which plain points are hopeless.
            let may_smooth = methods.contains(&SmoothedLattice) && problem.is_finite_box();
            let is_hopeless =
                fitted.plain_variance * FEWEST_PLAIN > budget as f64 * (1.0 + fitted.variance);
            let is_untried = !has_pilots || budget < BUDGET_FOR_A_PART * fitted.parts() as u64;
            let is_needed = fitted.is_indispensable() || problem.scale == Scale::Logarithmic;
            let gains_little = self.is_resolved(fitted.plain_variance)
                && fitted.plain_variance < UNTRIED_GAIN * fitted.variance;
            let has_grids = training.is_some_and(Training::has_grids);
            if is_untried && gains_little && !is_needed {
                methods.retain(|method| has_grids || *method != Vegas);
            } else {
                let is_alone = is_untried || is_needed || is_hopeless && !may_smooth;
                let trains = has_grids || fitted.variance > WELL_FITTED;
                methods.retain(|method| !is_alone && (trains || *method != Vegas));
                methods.push(Peaks);
            }
        }
        methods.extend(self.rotation.as_ref().map(|_| Rotated));
        methods
    }

    /// Whether the budget resolves f with plain points that have this relative variance.
    pub(super) fn is_resolved(&self, variance: f64) -> bool {
        FEWEST_PLAIN * (1.0 + variance) < self.set_up.budget as f64
    }

    pub(super) fn wants_grids(&self) -> bool {
        self.candidates().contains(&Vegas)
    }

    pub(super) fn may_find_modes(&self) -> bool {
        let problem = self.set_up.problem;
        let is_wanted = match problem.method {
            Some(method) => method == Peaks,
            None => problem.axes.len() > 1 && self.set_up.budget >= LEAST_FOR_MODES,
        };
        is_wanted
            && problem.axes.len() <= MOST_AXES
            && self.last_aim != Some(Aim::Full)
            && self.mixture.is_none()
    }

    /// Grids do as well on a region in a box, and cost less.
    pub(super) fn prefers_modes(&self, search: &Search) -> bool {
        self.may_find_modes() && !(self.set_up.problem.is_finite_box() && search.has_regions())
    }

    /// The search for modes that plain points call for, if any.
    pub(super) fn aim_after(&self, search: &Search) -> Option<Aim> {
        let (problem, is_first) = (self.set_up.problem, self.last_aim.is_none());
        let is_affordable = self.set_up.budget >= LEAST_FOR_TAME_GRIDS || !problem.is_finite_box();
        match () {
            _ if !self.prefers_modes(search) => None,
            _ if search.is_sparse() => Some(Aim::Full),
            _ if is_first && search.variance() > POOR && is_affordable => Some(Aim::Quick),
            _ => (is_first && problem.is_normal()).then_some(Aim::Tails),
        }
    }

    pub(super) fn may_rotate(&self) -> bool {
        let problem = self.set_up.problem;
        let has_pilots = || problem.is_normal() && self.candidates().len() > 1;
        problem.method.map_or_else(has_pilots, |method| method == Rotated)
    }

    /// Whether training would take longer than the rest of a cheap run, and gain little.
    pub(super) fn is_tame(&self, training: &Training) -> bool {
        self.set_up.problem.method.is_none()
            && self.set_up.budget < LEAST_FOR_TAME_GRIDS
            && self.set_up.axes() <= MOST_TAME_AXES
            && training.is_even
    }
}
