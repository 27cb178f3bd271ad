//! Decides whether a quick search has found anything that calls for a mixture.

use std::f64::consts::LN_2;

use super::audit::Audit;
use super::component::Component;
use super::proposal::Proposal;
use super::{FEWEST_PLAIN, ModeSearch};
use crate::domain::{Axis, Block};
use crate::math::exp;
use crate::set_up::Halt;

impl ModeSearch<'_, '_> {
    /// Whether this is a quick search that has seen just one mode, which plain points resolve.
    pub(super) fn is_unimodal(&self) -> bool {
        let mut major = self.major();
        let (true, Some(mode), None) = (self.is_quick, major.next(), major.next()) else {
            return false;
        };
        let mut centre = Block::of_points(self.target.axes(), &[&mode.frame.centre]);
        // The effective share of plain points, for the Laplace approximation.
        let ln_share = mode.ln_mass() - mode.ln_density
            + centre.constrain(self.target.sides).ln_plain[0]
            + centre.axes as f64 * LN_2 / 2.0;
        let is_resolved = !self.target.sides.iter().any(Axis::is_infinite)
            || exp(ln_share) * self.budget as f64 > FEWEST_PLAIN;
        is_resolved && !self.target.has_non_finite()
    }

    /// Whether a quick search has met mass far beyond plain points, with a valley between it and
    /// the mode.
    pub(super) fn has_distant_mass(&mut self) -> Result<bool, Halt> {
        if self.target.is_finite_box() {
            return Ok(false);
        }
        let mode = &self.modes[0];
        let ln_densities = self.target.visit(&mode.frame)?;
        let ln_masses =
            Vec::from_iter(ln_densities.iter().map(|own| own + mode.ln_mass() - mode.ln_density));
        let components = vec![Component::normal(mode.frame.clone())];
        let proposal = Proposal { components, plain_share: 1.0, ..Proposal::default() };
        let audit = Audit::new(self.target.sides, &proposal, &ln_masses, self.budget);
        let ln_jacobian = self.target.ln_jacobian(&mode.frame.centre);
        let ln_values =
            Vec::from_iter(ln_densities.iter().map(|ln_density| ln_density - ln_jacobian));
        for audit in [&audit, &Audit::of_values(&ln_values, &ln_masses, self.budget)] {
            audit.follow_layers(self.target, &mode.frame)?;
        }
        let Some(worst) = audit.worst(&mut self.target.visits.clone()) else { return Ok(false) };
        let ln_density = self.target.sum(&worst.ln_densities);
        Ok(self.is_on_a_major_mode(&worst.point, ln_density)?.is_none())
    }
}
