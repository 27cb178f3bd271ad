//! More components for what the fits leave out, such as the arms of a curved ridge: incremental
//! mixture importance sampling (Raftery and Bao 2010).

use super::audit::Audit;
use super::component::Component;
use super::iteration::Iteration;
use super::maximise::Mode;
use super::multistart::Reached;
use super::{MOST_COMPONENTS, ModeSearch};
use crate::domain::{Block, Frame};
use crate::math::exp;
use crate::math::linear::along;
use crate::set_up::{Halt, LN_ZERO, Target};

/// An iteration must have this many samples for each component, to estimate its share.
const SAMPLES_FOR_A_COMPONENT: usize = 16;
/// A ridge is longer than its curvature at one point says, so a component on it is this much wider
/// in two dimensions, and less in more.
const RIDGE_WIDENING: f64 = 1.3;
/// A component that is e^this times narrower than every mode, on each axis, lies deep in a pole.
const DEEP: f64 = 5.0;
/// If it still has this share of the mass, the pole is not seen to converge.
const MUCH_MASS: f64 = 1e-3;
/// Ridges are followed if the scores of fitted points have a relative variance above this.
const MISFIT: f64 = 0.2;
/// Components that are on no mode are the sign of a ridge if they hold this share of the mass.
const RIDGE: f64 = 0.25;
/// A ridge may go on if most components, and more than this many, have not been followed.
const FEW_COMPONENTS: usize = 4;
/// Following ridges takes up to one part in this many of what is left, since iterations must
/// follow.
const FOLLOWING_PARTS: u64 = 3;
/// Following from one component takes about this many evaluations, times the square of the axes.
const FOLLOWING_COST: u64 = 40;
/// A ridge is followed in strides of this many widths, so that neighbouring components overlap.
const RIDGE_STRIDE: f64 = 1.5;
/// After this many strides the frame no longer fits, and a later component takes over.
const MOST_RIDGE_STRIDES: usize = 12;
/// Each stride is followed by this many steps back onto the ridge, as in a predictor–corrector
/// method.
const CORRECTIONS: usize = 2;
/// Following ends this far below the highest log density, where about a millionth of the mass is
/// left.
const RIDGE_DEPTH: f64 = 12.0;

impl ModeSearch<'_, '_> {
    /// Adds components where the proposal is too thin for some visit, and returns whether it added
    /// any.
    pub(super) fn cover(&mut self, iteration: &Iteration) -> Result<bool, Halt> {
        let (before, len) = (self.proposal.components.len(), iteration.sizes.len());
        self.with_reserve(len as u64, |search| search.cover_all(iteration))?;
        Ok(self.proposal.components.len() > before)
    }

    /// Whether much of the mass lies along a ridge, which may go on where it was not followed.
    pub(super) fn has_unfollowed_ridges(&self, iteration: &Iteration) -> bool {
        let components = &self.proposal.components;
        let on_flanks =
            self.off_mode.iter().flat_map(|&index| components[index].shares).sum::<f64>();
        let may_go_on = components.len() - self.followed > self.followed.max(FEW_COMPONENTS);
        self.is_misfit(iteration) && on_flanks > RIDGE && may_go_on
    }

    fn is_misfit(&self, iteration: &Iteration) -> bool {
        !self.is_truncated() && iteration.misfit() > MISFIT
    }

    /// Follows inward the deep points that the mixture does not explain, and those with large values.
    pub(super) fn follow_layers(&mut self, iteration: &Iteration) -> Result<(), Halt> {
        let of_values = Audit::of_values(&iteration.ln_values, &iteration.ln_masses, self.budget);
        let mut audits = [self.audit(iteration), of_values].into_iter();
        audits.try_for_each(|audit| audit.follow_layers(self.target, &self.modes[0].frame))
    }

    fn audit<'r>(&self, iteration: &'r Iteration) -> Audit<'r> {
        Audit::new(self.target.sides, &self.proposal, &iteration.ln_masses, self.budget)
    }

    fn is_truncated(&self) -> bool {
        self.modes.iter().all(|mode| mode.is_truncated)
    }

    fn cover_all(&mut self, iteration: &Iteration) -> Result<(), Halt> {
        let (mut pending, mut allowance) =
            (self.target.visits.clone(), self.target.left / FOLLOWING_PARTS);
        while self.proposal.components.len()
            < MOST_COMPONENTS.min(iteration.sizes.len() / SAMPLES_FOR_A_COMPONENT)
        {
            if let Some(worst) = self.audit(iteration).worst(&mut pending) {
                let ln_density = self.target.sum(&worst.ln_densities);
                self.cover_point(&worst.point, ln_density, iteration.ln_mass)?;
            } else if let Some(component) = self.proposal.components.get(self.followed)
                && self.is_misfit(iteration)
                && allowance > FOLLOWING_COST * (self.target.axes() as u64).pow(2)
            {
                let (left, least) = (
                    self.target.left,
                    self.modes.iter().map(|own| own.ln_density).fold(f64::MIN, f64::max)
                        - RIDGE_DEPTH,
                );
                for frame in ridges(self.target, &component.frame, least)? {
                    self.target.visit(&frame)?;
                    self.target
                        .visits
                        .iter()
                        .next_back()
                        .into_iter()
                        .for_each(|own| pending.push(own));
                }
                (self.followed, allowance) =
                    (self.followed + 1, allowance.saturating_sub(left - self.target.left));
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Adds the component of a new mode if the point leads to one, and else a component at the
    /// point.
    fn cover_point(&mut self, point: &[f64], ln_density: f64, ln_mass: f64) -> Result<(), Halt> {
        let (axes, share) = (point.len(), |mode: &Mode| exp(mode.ln_mass() - ln_mass).min(0.5));
        let count = self.modes.len();
        let reached = match self.is_on_a_major_mode(point, ln_density)? {
            None => self.add_mode(point.to_vec(), ln_density, u64::MAX),
            Some(_) => Ok(Reached::Known),
        };
        self.modes.truncate(count + usize::from(matches!(reached, Ok(Reached::New))));
        if reached? == Reached::New {
            self.scan()?;
            let share = share(&self.modes[self.modes.len() - 1]);
            self.proposal
                .components
                .last_mut()
                .into_iter()
                .for_each(|component| component.shares = [share / 2.0; 2]);
            return Ok(());
        }
        let block = Block::of_points(axes, &[point]);
        let distances = self
            .proposal
            .components
            .iter()
            .map(|component| (component.standardised(&block).squares()[0], component));
        let steps = distances
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, component)| component.frame.steps.clone());
        let frame = Frame { centre: point.to_vec(), steps: steps.unwrap_or_default() };
        let mut mode = Mode::new(frame, ln_density);
        if !self.is_truncated() {
            let mut fitted = mode.clone();
            if !fitted.fit(self.target, |_, _| Ok(Some(vec![1.0; axes])))? {
                self.target.visits.retain(|_, visit| visit.point != point);
                return Ok(());
            }
            mode = if fitted.is_truncated { mode } else { fitted };
        }
        let is_deep =
            |own: &Mode| mode.frame.ln_volume() < own.frame.ln_volume() - DEEP * axes as f64;
        if share(&mode) > MUCH_MASS && self.modes.iter().all(is_deep) {
            self.proposal.supports.iter_mut().for_each(|support| support.is_unbounded = true);
        }
        let mut component =
            Component { shares: [0.0, share(&mode)], ..Component::normal(mode.frame.clone()) };
        component
            .frame
            .scale(vec![1.0 + (RIDGE_WIDENING - 1.0) * (2.0 / axes as f64).sqrt(); axes]);
        self.off_mode.push(self.proposal.components.len());
        self.proposal.components.push(component);
        Ok(())
    }
}

/// The highest points at ever greater distances along each axis of a frame, as in a profile
/// likelihood, down to the `least` log density.
fn ridges(target: &mut Target, frame: &Frame, least: f64) -> Result<Vec<Frame>, Halt> {
    let (axes, mut found) = (target.axes(), Vec::new());
    for (axis, sign) in (0..axes).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
        let (mut last, mut step) = (frame.centre.clone(), vec![0.0; axes]);
        step[axis] = sign * RIDGE_STRIDE;
        let mut next = frame.point(&step);
        for _ in 0..MOST_RIDGE_STRIDES {
            let ln_density = target.ln_density(&next)?;
            if ln_density == LN_ZERO {
                break;
            }
            let mut mode = Mode::new(Frame { centre: next, ..frame.clone() }, ln_density);
            let mut steps = 1..CORRECTIONS;
            mode.maximise(target, Some(axis), |_, _| steps.next().is_some())?;
            let centre = mode.frame.centre.clone();
            found.push(mode.frame);
            if mode.ln_density < least {
                break;
            }
            next = along(&centre, 1.0, &along(&centre, -1.0, &last));
            last = centre;
        }
    }
    Ok(found)
}
