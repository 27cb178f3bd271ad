//! An affine map from standard coordinates, as a product of cheap steps.
//!
//! A step costs two operations an axis, so a few important directions among many axes are cheap,
//! where a matrix would cost the square of the axes.

use super::{Block, Lane};
use crate::math::linear::{dot, normalised};
use crate::simd::*;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Step {
    /// Multiplies each axis by its own factor.
    Scale(Vec<f64>),
    /// Multiplies the part along a unit vector. A factor of −1 is a Householder reflection.
    Stretch(Vec<f64>, f64),
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Frame {
    pub centre: Vec<f64>,
    /// The last is applied first.
    pub steps: Vec<Step>,
}

impl Frame {
    pub(crate) fn at(centre: Vec<f64>) -> Self {
        Self { centre, steps: Vec::new() }
    }

    /// Makes a unit step along each standard axis go so many times as far.
    pub(crate) fn scale(&mut self, factors: Vec<f64>) {
        match self.steps.last_mut() {
            Some(Step::Scale(own)) => own.iter_mut().zip(factors).for_each(|(own, by)| *own *= by),
            _ => self.steps.push(Step::Scale(factors)),
        }
    }

    /// Rotates a standard `axis` towards `direction` by a Householder reflection, as far as it can
    /// with the axes before it fixed.
    pub(crate) fn turn(&mut self, axis: usize, direction: &[f64]) {
        let mut mirror = Block::of_points(direction.len(), &[direction]);
        Self { centre: vec![0.0; direction.len()], ..self.clone() }.standardise(&mut mirror);
        let mut mirror = mirror.point(0);
        mirror[..axis].fill(0.0);
        // This sign avoids cancellation. The axis then points against the direction, or with it.
        mirror[axis] += dot(&mirror, &mirror).sqrt().copysign(mirror[axis]);
        self.steps.extend(normalised(mirror).map(|mirror| Step::Stretch(mirror, -1.0)));
    }

    /// The logarithm of the volume of its unit cube.
    pub(crate) fn ln_volume(&self) -> f64 {
        let of_step = |step: &Step| match step {
            Step::Scale(factors) => factors.iter().map(|&factor| libm::log(factor)).sum(),
            Step::Stretch(_, factor) => libm::log(factor.abs()),
        };
        self.steps.iter().map(of_step).sum()
    }

    /// The same for its unit ball.
    pub(crate) fn ln_ball(&self) -> f64 {
        let half = self.centre.len() as f64 / 2.0;
        self.ln_volume() + half * libm::log(std::f64::consts::PI) - libm::lgamma(half + 1.0)
    }

    /// Where one point in standard coordinates lies.
    pub(crate) fn point(&self, standard: &[f64]) -> Vec<f64> {
        self.placed(Block::of_points(standard.len(), &[standard])).point(0)
    }

    pub(crate) fn placed(&self, mut block: Block) -> Block {
        self.place(&mut block.lanes);
        block
    }

    pub(crate) fn place(&self, lanes: &mut [Lane]) {
        self.steps.iter().rev().for_each(|step| step.apply(lanes, false));
        self.shift(lanes, 1.0);
    }

    /// The inverse of [`placed`](Self::placed).
    pub(crate) fn standardise(&self, block: &mut Block) {
        self.shift(&mut block.lanes, -1.0);
        self.steps.iter().for_each(|step| step.apply(&mut block.lanes, true));
    }

    fn shift(&self, lanes: &mut [Lane], sign: f64) {
        vectorised!(simd => for group in lanes.chunks_exact_mut(self.centre.len()) {
            for (lane, centre) in group.iter_mut().zip(&self.centre) {
                lane.set(lane.get(simd) + sign * centre);
            }
        });
    }
}

impl Step {
    pub(crate) fn apply(&self, lanes: &mut [Lane], is_inverse: bool) {
        let by = |factor: f64| if is_inverse { factor.recip() } else { factor };
        match self {
            Self::Scale(factors) => {
                let factors = Vec::from_iter(factors.iter().copied().map(by));
                vectorised!(simd => for group in lanes.chunks_exact_mut(factors.len()) {
                    for (lane, &factor) in group.iter_mut().zip(&factors) {
                        lane.set(lane.get(simd) * factor);
                    }
                });
            }
            Self::Stretch(direction, factor) => {
                let (excess, (fours, rest)) = (by(*factor) - 1.0, direction.as_chunks::<4>());
                vectorised!(simd => for group in lanes.chunks_exact_mut(direction.len()) {
                    // Four sums shorten the chain of dependent additions.
                    let (mut sums, (whole, last)) = ([splat(simd, 0.0); 4], group.as_chunks::<4>());
                    for (lanes, parts) in whole.iter().zip(fours) {
                        for place in 0..4 {
                            sums[place] += lanes[place].get(simd) * parts[place];
                        }
                    }
                    for (lane, &part) in last.iter().zip(rest) {
                        sums[0] += lane.get(simd) * part;
                    }
                    let along = ((sums[0] + sums[1]) + (sums[2] + sums[3])) * excess;
                    for (lane, &part) in group.iter_mut().zip(direction) {
                        lane.set(lane.get(simd) + along * part);
                    }
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turning_puts_directions_on_the_first_axes_and_standardising_undoes_placing() {
        let mut frame = Frame::at(vec![0.0; 5]);
        frame.turn(0, &[3.0, 0.0, 4.0, 0.0, 0.0]);
        frame.turn(1, &[3.0, 0.0, 4.0, 0.0, 2.0]);
        let [first, second] =
            [[1.0, 0.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0, 0.0]].map(|axis| frame.point(&axis));
        assert!((dot(&first, &[0.6, 0.0, 0.8, 0.0, 0.0]).abs() - 1.0).abs() < 1e-14);
        assert!((second[4].abs() - 1.0).abs() < 1e-14);

        frame.scale(vec![1.0, 2.0, 3.0, 4.0, 5.0]);
        frame.steps.push(Step::Stretch(first, 0.5));
        frame.centre[1] = 7.0;
        let point = [0.1, -2.0, 3.0, 0.4, 5.0];
        let mut block = frame.placed(Block::of_points(5, &[point]));
        frame.standardise(&mut block);
        assert!(block.point(0).iter().zip(point).all(|(back, own)| (back - own).abs() < 1e-14));
        assert!((frame.ln_volume() - 60f64.ln()).abs() < 1e-14);
    }
}
