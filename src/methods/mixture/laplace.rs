//! The Laplace approximation at a mode: a frame in which the Hessian is a multiple of the identity.
//!
//! Every difference is taken at one radius. So a mode that is spherical in its frame shows no
//! correlation, whether its top is a parabola or a cusp.

use rand::RngExt;

use super::maximise::Mode;
use super::scan;
use crate::domain::{Block, Step};
use crate::math::linear::{eigen, scaled};
use crate::math::ln;
use crate::set_up::{Halt, LN_ZERO, Target};

/// Differences are taken this many widths out, where a smooth log density is still a parabola.
const RADIUS: f64 = 0.3;
/// A mode that looks uncorrelated on this many pairs of random directions is spared a Hessian,
/// which takes 2d² evaluations.
const TESTS: usize = 4;
/// Correlations whose squares add up to less than this one's add under 1% to the variance.
const HARMLESS_CORRELATION: f64 = 0.1;
/// The work on a Hessian grows as the cube of the axes, and takes a second at this many.
const MOST_HESSIAN_AXES: usize = 256;
/// The curvature is measured up to this many times, each in the frame that the last one gave.
const MOST_PASSES: usize = 4;
/// A mode must be this many floats wide, or rounding would distort its samples.
const FEWEST_FLOATS: f64 = 64.0;
/// One pass stretches a direction by at most this, since its curvature may be noise.
const MOST_STRETCH: f64 = 100.0;

impl Mode {
    /// Alternates `maximise` with fitting the frame, and returns whether there is a mode to sample.
    /// `maximise` gives a guess at the widths, or none to give up.
    pub(super) fn fit(
        &mut self,
        target: &mut Target,
        mut maximise: impl FnMut(&mut Self, &mut Target) -> Result<Option<Vec<f64>>, Halt>,
    ) -> Result<bool, Halt> {
        let reserve = scan::reserve(target);
        for pass in 0..=MOST_PASSES {
            let Some(widths) = maximise(self, target)? else { return Ok(false) };
            self.measure(target, widths)?;
            if pass == MOST_PASSES || self.is_pole || !self.decorrelate(target, reserve)? {
                break;
            }
        }
        // A spike on a few floats has no width to sample.
        let ln_spacings =
            self.frame.centre.iter().map(|y| ln(FEWEST_FLOATS * f64::EPSILON * y.abs()));
        Ok(self.frame.ln_volume() > ln_spacings.sum::<f64>())
    }

    /// Stretches the frame along the Hessian's eigenvectors, and returns whether that changed
    /// anything.
    fn decorrelate(&mut self, target: &mut Target, reserve: u64) -> Result<bool, Halt> {
        let axes = target.axes();
        let is_affordable = (2 * axes * axes + 4 * TESTS) as u64 + reserve <= target.left;
        if axes > MOST_HESSIAN_AXES || !is_affordable || !self.is_correlated(target)? {
            return Ok(false);
        }
        let (mut hessian, side) = (Vec::<Vec<f64>>::new(), RADIUS / 2f64.sqrt());
        for row in 0..axes {
            let mut block = Block::zeros(axes, 4 * row + 2);
            for corner in 0..4 * row {
                *block.at_mut(corner, row) = if corner % 2 == 0 { side } else { -side };
                *block.at_mut(corner, corner / 4) = if corner % 4 < 2 { side } else { -side };
            }
            (*block.at_mut(4 * row, row), *block.at_mut(4 * row + 1, row)) = (RADIUS, -RADIUS);
            let ln_densities = target.ln_densities(&self.frame.placed(block))?;
            if ln_densities.contains(&LN_ZERO) {
                return Ok(false);
            }
            let entries = Vec::from_iter(ln_densities.chunks(4).map(|corners| match *corners {
                [both, second, first, neither] => (first + second - both - neither) / 2.0,
                _ => 2.0 * self.ln_density - corners[0] - corners[1],
            }));
            hessian.iter_mut().zip(&entries).for_each(|(earlier, &entry)| earlier.push(entry));
            hessian.push(entries);
        }
        let mean = (0..axes).map(|axis| hessian[axis][axis]).sum::<f64>() / axes as f64;
        let before = self.frame.steps.len();
        for (value, direction) in eigen(hessian).into_iter().filter(|_| mean > 0.0) {
            let factor = (mean / value.abs()).sqrt().min(MOST_STRETCH);
            if (factor - 1.0).abs() > HARMLESS_CORRELATION / 2.0 / (axes as f64).sqrt() {
                self.frame.steps.push(Step::Stretch(direction, factor));
            }
        }
        Ok(self.frame.steps.len() > before)
    }

    /// With no correlations, the signs of a direction's parts do not matter.
    fn is_correlated(&self, target: &mut Target) -> Result<bool, Halt> {
        let (axes, mut rng, mut points) = (target.axes() as f64, target.rng(), Vec::new());
        let part = RADIUS / axes.sqrt();
        for _ in 0..TESTS {
            let signs = (0..target.axes()).map(|_| if rng.random() { part } else { -part });
            let first = Vec::from_iter(signs);
            let mut second = first.clone();
            second.iter_mut().step_by(2).for_each(|part| *part = -*part);
            points.extend([scaled(-1.0, &first), first, scaled(-1.0, &second), second]);
        }
        let ln_densities = target.ln_densities_in(&self.frame, &points)?;
        let drops = Vec::from_iter(
            ln_densities.chunks(2).map(|ends| 2.0 * self.ln_density - ends[0] - ends[1]),
        );
        let differs =
            |drop: &f64| (drop / drops[0] - 1.0).abs() > 2.0 * HARMLESS_CORRELATION / axes;
        Ok(!ln_densities.contains(&LN_ZERO) && drops.iter().any(differs))
    }
}
