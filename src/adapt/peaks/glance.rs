//! Whether a glance has found anything that calls for a whole hunt.

use std::f64::consts::LN_2;

use super::audit::Audit;
use super::{FEWEST_PLAIN, Hunt};
use crate::adapt::terrain::Halt;
use crate::math::exp;
use crate::transform::{Axis, Cloud, Peak, Peaks};

impl Hunt<'_, '_> {
    /// Whether it is a glance that has seen just one summit, which plain points resolve.
    pub(super) fn is_ordinary(&self) -> bool {
        let mut major = self.major();
        let (true, Some(summit), None) = (self.is_glance, major.next(), major.next()) else {
            return false;
        };
        let mut centre = Cloud::of_points(self.terrain.axes(), &[&summit.frame.centre]);
        // The share of plain points that a normal peak of its widths is worth.
        let ln_share = summit.ln_mass() - summit.height
            + centre.close(self.terrain.sides).ln_plain[0]
            + centre.axes as f64 * LN_2 / 2.0;
        let is_resolved = !self.terrain.sides.iter().any(Axis::is_infinite)
            || exp(ln_share) * self.horizon as f64 > FEWEST_PLAIN;
        is_resolved && !self.terrain.has_voids()
    }

    /// Whether a glance has met, far beyond plain points, something that a valley parts from its summit.
    pub(super) fn has_strays(&mut self) -> Result<bool, Halt> {
        if self.terrain.is_finite_box() {
            return Ok(false);
        }
        let summit = &self.summits[0];
        let heights = self.terrain.visit(&summit.frame)?;
        let ln_masses =
            Vec::from_iter(heights.iter().map(|own| own + summit.ln_mass() - summit.height));
        let peaks = vec![Peak::normal(summit.frame.clone())];
        let mixture = Peaks { peaks, plain_share: 1.0, ..Peaks::default() };
        let audit = Audit::new(self.terrain.sides, &mixture, &ln_masses, self.horizon);
        let ln_jacobian = self.terrain.ln_jacobian(&summit.frame.centre);
        let ln_values = Vec::from_iter(heights.iter().map(|height| height - ln_jacobian));
        for audit in [&audit, &Audit::of_values(&ln_values, &ln_masses, self.horizon)] {
            audit.sound_layers(self.terrain, &summit.frame)?;
        }
        let Some(worst) = audit.worst(&mut self.terrain.visits.clone()) else { return Ok(false) };
        let height = self.terrain.sum(&worst.heights);
        Ok(self.is_on_a_major_summit(&worst.point, height)?.is_none())
    }
}
