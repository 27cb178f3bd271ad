//! The correlations at a summit, from its Hessian.
//!
//! Every difference is taken at one radius. So a peak that is round in its frame shows none, whether
//! its top is a parabola or a cusp.

use rand::RngExt;

use super::climb::Summit;
use super::scan;
use crate::adapt::terrain::{Halt, NOTHING, Terrain};
use crate::math::linear::{eigen, scaled};
use crate::math::ln;
use crate::transform::{Cloud, Step};

/// Differences are taken this many widths out, where a smooth peak is still a parabola.
const RADIUS: f64 = 0.3;
/// The pairs of random directions on which a peak must look uncorrelated.
const TESTS: usize = 4;
/// Correlations whose squares add up to less than this one's add under 1% to the variance.
const NEGLIGIBLE: f64 = 0.1;
/// The work on a Hessian grows as the cube of the axes, and takes a second at this many.
const MOST_AXES: usize = 256;
/// The curvature is measured up to this many times, each in the frame that the last one gave.
const MOST_PASSES: usize = 4;
/// A peak is at least this many floats wide.
const FEWEST_FLOATS: f64 = 64.0;
/// One pass stretches a direction by at most this, since its curvature may be noise.
const MOST_STRETCH: f64 = 100.0;

impl Summit {
    /// Finds a frame in which the peak is round, after each climb that `climb` makes. That gives a
    /// guess at the widths, or none to give up. It returns whether there is a peak.
    pub(super) fn fit(
        &mut self,
        terrain: &mut Terrain,
        mut climb: impl FnMut(&mut Self, &mut Terrain) -> Result<Option<Vec<f64>>, Halt>,
    ) -> Result<bool, Halt> {
        let reserve = scan::reserve(terrain);
        for pass in 0..=MOST_PASSES {
            let Some(widths) = climb(self, terrain)? else { return Ok(false) };
            self.measure(terrain, widths)?;
            if pass == MOST_PASSES || self.is_pole || !self.decorrelate(terrain, reserve)? {
                break;
            }
        }
        // A spike on a few floats has no width to sample.
        let ln_spacings =
            self.frame.centre.iter().map(|y| ln(FEWEST_FLOATS * f64::EPSILON * y.abs()));
        Ok(self.frame.ln_volume() > ln_spacings.sum::<f64>())
    }

    /// Stretches the frame until the peak is round in it. It returns whether that changed anything.
    fn decorrelate(&mut self, terrain: &mut Terrain, reserve: u64) -> Result<bool, Halt> {
        let axes = terrain.axes();
        let is_affordable = (2 * axes * axes + 4 * TESTS) as u64 + reserve <= terrain.left;
        if axes > MOST_AXES || !is_affordable || !self.is_correlated(terrain)? {
            return Ok(false);
        }
        let (mut hessian, side) = (Vec::<Vec<f64>>::new(), RADIUS / 2f64.sqrt());
        for row in 0..axes {
            let mut cloud = Cloud::zeros(axes, 4 * row + 2);
            for corner in 0..4 * row {
                *cloud.at_mut(corner, row) = if corner % 2 == 0 { side } else { -side };
                *cloud.at_mut(corner, corner / 4) = if corner % 4 < 2 { side } else { -side };
            }
            (*cloud.at_mut(4 * row, row), *cloud.at_mut(4 * row + 1, row)) = (RADIUS, -RADIUS);
            let heights = terrain.heights(&self.frame.placed(cloud))?;
            if heights.contains(&NOTHING) {
                return Ok(false);
            }
            let entries = Vec::from_iter(heights.chunks(4).map(|corners| match *corners {
                [both, second, first, neither] => (first + second - both - neither) / 2.0,
                _ => 2.0 * self.height - corners[0] - corners[1],
            }));
            hessian.iter_mut().zip(&entries).for_each(|(earlier, &entry)| earlier.push(entry));
            hessian.push(entries);
        }
        let mean = (0..axes).map(|axis| hessian[axis][axis]).sum::<f64>() / axes as f64;
        let before = self.frame.steps.len();
        for (value, direction) in eigen(hessian).into_iter().filter(|_| mean > 0.0) {
            let factor = (mean / value.abs()).sqrt().min(MOST_STRETCH);
            if (factor - 1.0).abs() > NEGLIGIBLE / 2.0 / (axes as f64).sqrt() {
                self.frame.steps.push(Step::Stretch(direction, factor));
            }
        }
        Ok(self.frame.steps.len() > before)
    }

    /// With no correlations, the signs of a direction's parts do not matter.
    fn is_correlated(&self, terrain: &mut Terrain) -> Result<bool, Halt> {
        let (axes, mut rng, mut points) = (terrain.axes() as f64, terrain.rng(), Vec::new());
        let part = RADIUS / axes.sqrt();
        for _ in 0..TESTS {
            let signs = (0..terrain.axes()).map(|_| if rng.random() { part } else { -part });
            let first = Vec::from_iter(signs);
            let mut second = first.clone();
            second.iter_mut().step_by(2).for_each(|part| *part = -*part);
            points.extend([scaled(-1.0, &first), first, scaled(-1.0, &second), second]);
        }
        let heights = terrain.heights_in(&self.frame, &points)?;
        let drops =
            Vec::from_iter(heights.chunks(2).map(|ends| 2.0 * self.height - ends[0] - ends[1]));
        let differs = |drop: &f64| (drop / drops[0] - 1.0).abs() > 2.0 * NEGLIGIBLE / axes;
        Ok(!heights.contains(&NOTHING) && drops.iter().any(differs))
    }
}
