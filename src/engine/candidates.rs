//! Which methods are in the running, and which parts of the set-up are worth their cost.

use smallvec::{SmallVec, smallvec};

use super::{Phase, Schedule};
use crate::Method;
use crate::adapt::peaks::{FEWEST_PLAIN, MOST_AXES};
use crate::points::Sequence;
use crate::problem::Problem;
use crate::stage::MOST_SMOOTHED_AXES;

/// Below this, pilots that could tell methods apart would take most of the budget.
const LEAST_FOR_PILOTS: u64 = 4_096;
/// Below this, an even integrand in a few dimensions gets only the grid that its search gives, which
/// serves to show small features. An uneven one on a finite box gets no glance, which is as slow.
pub(super) const LEAST_FOR_TAME_GRIDS: u64 = 1 << 15;
const MOST_TAME_AXES: usize = 12;
/// Below this, half of the budget is too little to climb and fit a peak in two dimensions.
const LEAST_FOR_A_HUNT: u64 = 1_500;
/// A mixture whose relative variance is below this leaves nothing for a VEGAS grid to gain.
const WELL_FITTED: f64 = 1.0;
/// A mixture's pilot needs 256 samples for each part, which must be a small share of the budget.
const BUDGET_FOR_A_PART: u64 = 2_500;

impl Schedule {
    /// The methods in the running. With only one there is no pilot.
    pub(super) fn candidates(&self, problem: &Problem) -> SmallVec<[Method; 6]> {
        use Method::*;
        let mut methods = SmallVec::from_slice(match (problem.method, problem.axes.len()) {
            (Some(Peaks), _) if self.findings.is_none() => &[Sobol],
            (Some(Rotated), _) if self.rotation.is_none() => &[Sobol],
            // A line comes here only if it has too few floats for cells.
            (Some(Adaptive), _) | (None, 1) => &[Sobol],
            (Some(method), _) => return smallvec![method],
            _ if self.training.is_sparse && self.training.is_safe() => &[Vegas],
            _ if self.training.is_sparse => &[Sobol],
            _ if self.horizon < LEAST_FOR_PILOTS || problem.is_ln => &[Sobol],
            (None, ..=MOST_SMOOTHED_AXES) => &[Vegas, Sobol, Lattice, SmoothedLattice],
            (None, axes) if axes <= Sequence::Lattice.axes() => &[Vegas, Sobol, Lattice],
            (None, _) => &[Vegas, Sobol],
        });
        if let Some(findings) = self.findings.as_ref().filter(|_| problem.method.is_none()) {
            // Smoothing may tame a singular corner, on which plain points are hopeless.
            let may_smooth = methods.contains(&SmoothedLattice) && problem.is_finite_box();
            let is_alone = findings.has_voids
                || findings.mixture.exponent != 0
                || findings.plain_variance * FEWEST_PLAIN
                    > self.horizon as f64 * (1.0 + findings.variance)
                    && !may_smooth
                || self.horizon
                    < LEAST_FOR_PILOTS.max(BUDGET_FOR_A_PART * findings.mixture.parts() as u64)
                || problem.is_ln;
            let trains = findings.variance > WELL_FITTED || self.training.has_grids();
            methods.retain(|method| !is_alone && (trains || *method != Vegas));
            methods.push(Peaks);
        }
        methods
            .extend(self.rotation.as_ref().filter(|_| problem.method.is_none()).map(|_| Rotated));
        methods
    }

    pub(super) fn may_hunt(&self, problem: &Problem) -> bool {
        let is_wanted = match problem.method {
            Some(method) => method == Method::Peaks,
            None => problem.axes.len() > 1 && self.horizon >= LEAST_FOR_A_HUNT,
        };
        is_wanted
            && problem.axes.len() <= MOST_AXES
            && !self.explored.contains(&Phase::Hunt)
            && self.findings.is_none()
    }

    /// Grids do as well on a region in a box, and cost less.
    pub(super) fn prefers_peaks(&self, problem: &Problem) -> bool {
        self.may_hunt(problem) && !(problem.is_finite_box() && self.training.has_regions())
    }

    pub(super) fn may_rotate(&self, problem: &Problem) -> bool {
        let has_pilots = || problem.is_normal() && self.candidates(problem).len() > 1;
        problem.method.map_or_else(has_pilots, |method| method == Method::Rotated)
    }

    /// Whether training would take longer than the rest of a cheap run, and gain little.
    pub(super) fn is_tame(&self, problem: &Problem) -> bool {
        problem.method.is_none()
            && self.horizon < LEAST_FOR_TAME_GRIDS
            && problem.axes.len() <= MOST_TAME_AXES
            && self.training.is_even
    }
}
