//! [`Method::Peaks`](crate::Method::Peaks): importance sampling from a mixture with a component for each
//! mode.
//!
//! 1. A multistart search finds the modes (`multistart`, `starts`, `maximise`), or the design points
//!    of a rare event (`design_point`, `tails`). `quick_search` stops early if plain points will do.
//! 2. Each mode gets a Laplace approximation (`laplace`), and then tabulated marginals (`scan`,
//!    `tables`).
//! 3. Population Monte Carlo corrects the shares and the fits (`refine`, `iteration`, `moments`).
//!    Values that the proposal does not explain get new components (`audit`, `layers`,
//!    `incremental`), and non-finite ones are judged by `non_finite`.
//!
//! The measurement samples the result (`proposal`, `component`, `profile`, `fitted`). *Plain*
//! points are those that would be drawn with no fit. A *width* is a standard deviation of a Laplace
//! approximation.

mod audit;
mod component;
mod design_point;
mod fitted;
mod incremental;
mod iteration;
mod laplace;
mod layers;
mod maximise;
mod moments;
mod multistart;
mod non_finite;
mod profile;
mod proposal;
mod quick_search;
mod refine;
mod scan;
mod starts;
mod tables;
mod tails;
#[cfg(test)]
mod tests;

pub(crate) use fitted::Fitted;

use crate::math::sort_by_key;
use component::Component;
use maximise::Mode;
use multistart::QUICK_STARTS;
use proposal::{Proposal, Sampler};

use crate::domain::Frame;
use crate::set_up::{Halt, LN_ZERO, Search, Target, unless_spent};

/// The Sobol table has 1,024 axes, and one is kept for a radius.
pub(crate) const MOST_AXES: usize = 1_023;
/// Every sample needs the density of every component, so time grows with their number.
const MOST_COMPONENTS: usize = 32;
/// A mass that is e^−this of another, under 10⁻⁹, is negligible beside it.
const LN_NEGLIGIBLE_MASS: f64 = 21.0;
/// A *blind* maximisation starts from a point that no valley separates from a known mode. Those
/// that find nothing may waste one part in this many of the budget.
const BLIND_PARTS: u64 = 32;
/// They may always waste this many evaluations, so that a small budget can afford a few.
const LEAST_BLIND_ALLOWANCE: u64 = 600;
/// Plain points resolve a mode if they give it this many effective samples, for an error of 6%.
pub(crate) const FEWEST_PLAIN: f64 = 300.0;

/// The state of the set-up, from the first start to the last iteration.
struct ModeSearch<'t, 'a> {
    target: &'t mut Target<'a>,
    /// The budget for which it is sized.
    budget: u64,
    is_quick: bool,
    proposal: Proposal,
    modes: Vec<Mode>,
    /// The logarithm of the mass of the heaviest of them.
    ln_heaviest: f64,
    /// The indices of the components that are not centred on a mode.
    off_mode: Vec<usize>,
    /// How many components have had their ridges followed.
    followed: usize,
    /// The evaluations that it took to reach the last new mode, other than a design point.
    maximisation_cost: u64,
    /// The evaluations that blind maximisations may still waste.
    blind_allowance: u64,
    /// How many random starts have led to a major mode.
    trials: u64,
    /// Whether the search has yet to meet its stopping rule.
    is_unfinished: bool,
    has_unconverged_mode: bool,
}

/// What a mode search looks for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aim {
    /// Every mode.
    Full,
    /// Only modes that plain points would not resolve.
    Quick,
    /// Only a rare event of normal variables, beyond the background that plain points have shown.
    Tails,
}

/// Fits a proposal for a run of `budget` evaluations, or gives none if it finds nothing of its
/// `aim`. The `hints` are extra starts, in unconstrained coordinates.
pub(crate) fn search(
    target: &mut Target,
    budget: u64,
    searched: Option<&Search>,
    hints: &[Vec<f64>],
    aim: Aim,
) -> Result<Option<Fitted>, Halt> {
    let mut search = ModeSearch {
        target,
        budget,
        is_quick: aim == Aim::Quick,
        proposal: Proposal::default(),
        modes: Vec::new(),
        ln_heaviest: LN_ZERO,
        off_mode: Vec::new(),
        followed: 0,
        maximisation_cost: u64::MAX,
        blind_allowance: (budget / BLIND_PARTS).max(LEAST_BLIND_ALLOWANCE),
        trials: 0,
        is_unfinished: true,
        has_unconverged_mode: false,
    };
    let fitted = search.run(searched, hints, aim)?;
    if let Some(Fitted { proposal, .. }) = &fitted {
        let (visits, jacobians) = target.visits.block();
        let sampler = Sampler::new(target.sides, proposal.clone(), proposal.slots());
        target.ln_proposals = sampler.ln_densities(&visits, jacobians.ln_plain);
    }
    Ok(fitted)
}

impl ModeSearch<'_, '_> {
    fn run(
        &mut self,
        searched: Option<&Search>,
        hints: &[Vec<f64>],
        aim: Aim,
    ) -> Result<Option<Fitted>, Halt> {
        let reserve = (2 * self.iteration_len() as u64).min(self.target.left / 4);
        self.with_reserve(reserve, |search| {
            let starts = match searched.filter(|_| aim == Aim::Tails) {
                Some(searched) => {
                    let len =
                        search.target.held((search.search_len() / 2).min(QUICK_STARTS) as u64);
                    tails::rare_event(search.target, searched, len)?
                }
                None => Some(search.starts(searched)?),
            };
            let Some(mut starts) = starts else { return Ok(()) };
            starts.add_hints(search.target, hints)?;
            search.multistart(starts)
        })?;
        self.modes = self.major().cloned().collect();
        sort_by_key(&mut self.modes, |own| -own.ln_mass());
        if self.modes.is_empty() || self.is_unimodal() && !self.has_distant_mass()? {
            return Ok(None);
        }
        self.with_reserve(reserve, |search| {
            search.scan()?;
            let concentric = search.modes[0].concentric(search.target)?;
            search.modes.extend(concentric);
            search.scan()
        })?;
        if self.curved_limit_states() > 0 {
            self.with_reserve(reserve, Self::surround)?;
        }
        self.target.ln_floors.clear();
        self.refine()
    }

    /// Does as much of some work as leaves a `reserve` of evaluations.
    fn with_reserve(
        &mut self,
        reserve: u64,
        work: impl FnOnce(&mut Self) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let reserve = reserve.min(self.target.left);
        self.target.left -= reserve;
        let outcome = work(self);
        self.target.left += reserve;
        Ok(unless_spent(outcome).map(drop)?)
    }

    /// Gives each new mode its component and its support.
    fn scan(&mut self) -> Result<(), Halt> {
        for mode in &self.modes[self.proposal.supports.len()..] {
            let (component, support) = mode.scanned(self.target)?;
            self.proposal.components.push(component);
            self.proposal.supports.push(support);
        }
        Ok(())
    }

    /// Adds a radial component at the origin, for an event that lies all around it.
    fn surround(&mut self) -> Result<(), Halt> {
        let origin = Mode::new(Frame::at(vec![0.0; self.target.axes()]), LN_ZERO);
        if let (Some(radius), _) = origin.scan_radius(self.target)? {
            self.proposal.components.push(Component {
                radius,
                shares: [1.0, 0.0],
                ..Component::normal(origin.frame)
            });
        }
        Ok(())
    }
}
