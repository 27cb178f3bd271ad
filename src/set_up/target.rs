//! The log target: the logarithm of the integrand's size times the Jacobian, in unconstrained coordinates.
//!
//! Mode searches and gradients see the integrand through this, a few points at a time.

use super::visits::{Visit, Visits};
use crate::batch::{Points, Values, WINDOW, row_stride};
use crate::domain::{Axis, Block, Frame, Jacobians};
use crate::engine::{Interrupt, Oracle};
use crate::logarithm::Scale;
use crate::math::LogSums;
use crate::points::{Layout, PointSet, Qmc, Randomness, Sequence, WyRand, derive_key};
use crate::simd::*;

/// Stands for the logarithm of zero. It is finite, so that sums and differences are never NaN.
pub(crate) const LN_ZERO: f64 = -1e300;
/// A block has at most this many coordinates, or values, which take 16 MB.
pub(super) const MOST_NUMBERS: usize = 1 << 21;

/// Why work on the target cannot go on.
pub(crate) enum Halt {
    Interrupted(Interrupt),
    /// Its share of the budget is used up.
    Spent,
}

/// What some work gave, or none if it ran out of evaluations.
pub(crate) fn unless_spent<T>(outcome: Result<T, Halt>) -> Result<Option<T>, Interrupt> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(Halt::Spent) => Ok(None),
        Err(Halt::Interrupted(interrupt)) => Err(interrupt),
    }
}

impl From<Interrupt> for Halt {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupted(interrupt)
    }
}

pub(crate) struct Target<'a> {
    pub sides: &'a [Axis],
    oracle: &'a mut dyn Oracle,
    /// The evaluations that it may still make.
    pub left: u64,
    key: u64,
    scale: Scale,
    /// For each output, its constant control variate.
    pub constants: Vec<f64>,
    /// For each output, the log density that counts as 0 when outputs are added up.
    pub ln_units: Vec<f64>,
    /// The indices in the last block at which a value was not finite, each with that value.
    pub non_finite: Vec<(usize, f64)>,
    /// Whether any value has been non-finite, on a domain that is not a finite box.
    pub has_far_non_finite: bool,
    /// For each output or for none, the logarithm of the size up to which a value counts as zero.
    pub ln_floors: Vec<f64>,
    pub visits: Visits<'a>,
    /// The logarithm of a fitted proposal's density at each visit. Empty unless the work has left one.
    pub ln_proposals: Vec<f64>,
    /// The largest finite value of the first output so far.
    pub largest: Option<f64>,
}

/// The log target at each point of a block.
pub(crate) struct LnValues {
    /// For each output, the logarithm of its size times the Jacobian.
    pub outputs: Vec<Vec<f64>>,
    pub jacobians: Jacobians,
}

impl<'a> Target<'a> {
    pub(crate) fn new(
        sides: &'a [Axis],
        scale: Scale,
        constants: Vec<f64>,
        key: u64,
        left: u64,
        oracle: &'a mut dyn Oracle,
    ) -> Self {
        let (ln_units, non_finite) = (vec![LN_ZERO; constants.len()], Vec::new());
        let (visits, ln_floors) = (Visits::new(sides, constants.len()), Vec::new());
        Self {
            sides,
            oracle,
            left,
            key,
            scale,
            constants,
            ln_units,
            non_finite,
            has_far_non_finite: false,
            ln_floors,
            visits,
            ln_proposals: Vec::new(),
            largest: None,
        }
    }

    pub(crate) fn axes(&self) -> usize {
        self.sides.len()
    }

    pub(crate) fn is_normal(&self) -> bool {
        self.sides[0].is_normal()
    }

    pub(crate) fn is_finite_box(&self) -> bool {
        self.sides.iter().all(Axis::is_linear)
    }

    /// Whether any value has been non-finite on an infinite side, where plain points would meet it
    /// too.
    pub(crate) fn has_non_finite(&self) -> bool {
        self.has_far_non_finite && !self.is_normal()
    }

    /// The largest power of two up to `len` that one block can hold, and at least 16.
    pub(crate) fn held(&self, len: u64) -> usize {
        let most = MOST_NUMBERS / self.axes().max(self.constants.len());
        1 << (len.min(most as u64) as usize).max(2 * LANES).ilog2()
    }

    pub(crate) fn rng(&mut self) -> WyRand {
        self.key = derive_key(self.key, 0);
        WyRand::new(self.key)
    }

    /// Fresh Sobol points in a cube with this many axes.
    pub(crate) fn cube(&mut self, axes: usize, len: usize) -> Block {
        let randomness = Randomness { key: self.rng().word(), caller: None };
        let points = Qmc::new(Sequence::Sobol, axes, Layout::SINGLE, len as u64, 0.0, randomness);
        block_of(&points, axes, len)
    }

    /// The integrand's values at a block that is already on the domain.
    pub(crate) fn values(&mut self, constrained: &Block) -> Result<Vec<Vec<f64>>, Halt> {
        self.left = self.left.checked_sub(constrained.len as u64).ok_or(Halt::Spent)?;
        let (len, dimension, stride) =
            (constrained.len, constrained.axes, row_stride(constrained.len));
        let mut rows = Aligned::new(dimension * stride + WINDOW);
        constrained.write(&mut rows, stride);
        let mut values = vec![0.0; self.constants.len() * len];
        let points = Points { first: 0, len, dimension, rows: &rows, stride };
        if len > 0 {
            self.oracle.evaluate(points, &mut Values::new(len, &mut values, len))?;
        }
        let finite = values[..len].iter().copied().filter(|value| value.is_finite());
        self.largest = finite.chain(self.largest).reduce(f64::max);
        Ok((0..self.constants.len()).map(|output| values[output * len..][..len].to_vec()).collect())
    }

    /// The log target at a block, with no visit recorded. A non-finite value counts as zero, and is
    /// noted in `non_finite`.
    pub(crate) fn sample(&mut self, block: &Block) -> Result<LnValues, Halt> {
        let (values, jacobians) = self.values_at(block)?;
        Ok(self.ln_values(values, jacobians))
    }

    fn values_at(&mut self, block: &Block) -> Result<(Vec<Vec<f64>>, Jacobians), Halt> {
        let mut constrained = block.clone();
        let jacobians = constrained.constrain(self.sides);
        Ok((self.values(&constrained)?, jacobians))
    }

    fn ln_values(&mut self, mut outputs: Vec<Vec<f64>>, jacobians: Jacobians) -> LnValues {
        self.non_finite.clear();
        for (row, &constant) in outputs.iter_mut().zip(&self.constants) {
            let is_bad = |value: f64| !self.scale.is_finite(value);
            self.non_finite
                .extend(row.iter().copied().enumerate().filter(|&(_, value)| is_bad(value)));
            to_ln_densities(row, self.scale, constant, &jacobians.ln_jacobians);
        }
        self.has_far_non_finite |= !self.non_finite.is_empty() && !self.is_finite_box();
        LnValues { outputs, jacobians }
    }

    /// Records a block that was drawn at random, and gives the integrand's own values.
    pub(crate) fn values_at_drawn(&mut self, block: &Block) -> Result<Vec<Vec<f64>>, Halt> {
        let (values, jacobians) = self.values_at(block)?;
        let ln_values = self.ln_values(values.clone(), jacobians);
        self.visits.add(block, &ln_values, true);
        Ok(values)
    }

    /// Records a block, which `is_drawn` at random or not, and gives the log target. Values below
    /// the floors count as zero.
    pub(crate) fn evaluate(&mut self, block: &Block, is_drawn: bool) -> Result<LnValues, Halt> {
        let mut ln_values = self.sample(block)?;
        self.visits.add(block, &ln_values, is_drawn);
        for (row, floor) in ln_values.outputs.iter_mut().zip(&self.ln_floors) {
            for (ln_density, ln_jacobian) in row.iter_mut().zip(&ln_values.jacobians.ln_jacobians) {
                *ln_density = if *ln_density > floor + ln_jacobian { *ln_density } else { LN_ZERO };
            }
        }
        Ok(ln_values)
    }

    /// Records a point that stands for a volume. It gives each output's log density, and the log
    /// Jacobian.
    pub(crate) fn visit_at(
        &mut self,
        point: &[f64],
        ln_volume: f64,
    ) -> Result<(Vec<f64>, f64), Halt> {
        let LnValues { outputs, jacobians } =
            self.sample(&Block::of_points(point.len(), &[point]))?;
        let ln_densities = Vec::from_iter(outputs.iter().map(|row| row[0]));
        self.visits.push(Visit { point, ln_densities: &ln_densities, ln_volume });
        Ok((ln_densities, jacobians.ln_jacobians[0]))
    }

    /// Records the centre of a frame, which stands for its unit ball, and gives each output's log
    /// density.
    pub(crate) fn visit(&mut self, frame: &Frame) -> Result<Vec<f64>, Halt> {
        Ok(self.visit_at(&frame.centre, frame.ln_ball())?.0)
    }

    /// The logarithm of the Jacobian at a point.
    pub(crate) fn ln_jacobian(&self, point: &[f64]) -> f64 {
        Block::of_points(point.len(), &[point]).constrain(self.sides).ln_jacobians[0]
    }

    /// One log density for all outputs: that of their sum, with each in its own unit.
    pub(crate) fn combined(&mut self, mut outputs: Vec<Vec<f64>>) -> Vec<f64> {
        if outputs.len() == 1 {
            return outputs.remove(0);
        }
        let mut sums = LogSums::new(vec![LN_ZERO; outputs[0].len()]);
        for (row, unit) in outputs.iter().zip(&mut self.ln_units) {
            if *unit == LN_ZERO {
                *unit = highest(row);
            }
            if *unit > LN_ZERO {
                sums.add(row, -*unit);
            }
        }
        sums.ln()
    }

    /// As [`combined`](Self::combined), at one point.
    pub(crate) fn sum(&mut self, ln_densities: &[f64]) -> f64 {
        self.combined(ln_densities.iter().map(|&ln_density| vec![ln_density; LANES]).collect())[0]
    }

    pub(crate) fn ln_densities(&mut self, block: &Block) -> Result<Vec<f64>, Halt> {
        let outputs = self.evaluate(block, false)?.outputs;
        let mut ln_densities = self.combined(outputs);
        ln_densities.truncate(block.len);
        Ok(ln_densities)
    }

    pub(crate) fn ln_density(&mut self, point: &[f64]) -> Result<f64, Halt> {
        Ok(self.ln_densities(&Block::of_points(point.len(), &[point]))?[0])
    }

    /// The log densities at some points in a frame's standard coordinates.
    pub(crate) fn ln_densities_in(
        &mut self,
        frame: &Frame,
        points: &[impl AsRef<[f64]>],
    ) -> Result<Vec<f64>, Halt> {
        self.ln_densities(&frame.placed(Block::of_points(self.axes(), points)))
    }
}

/// Turns values into log densities, and pads them to the length of `ln_jacobians`.
pub(crate) fn to_ln_densities(
    row: &mut Vec<f64>,
    scale: Scale,
    constant: f64,
    ln_jacobians: &[f64],
) {
    row.resize(ln_jacobians.len(), f64::NAN);
    vectorised!(_ => for (value, ln_jacobian) in row.iter_mut().zip(ln_jacobians) {
        let ln_size = scale.ln_distance(*value, constant);
        let ln_density = ln_size + ln_jacobian;
        *value = if ln_density.abs() < -LN_ZERO { ln_density } else { LN_ZERO };
    });
}

pub(crate) fn highest(ln_densities: &[f64]) -> f64 {
    ln_densities.iter().copied().fold(LN_ZERO, f64::max)
}

/// The first points of a set.
pub(crate) fn block_of(points: &dyn PointSet, axes: usize, len: usize) -> Block {
    let mut block = Block::zeros(axes, 0);
    points.replay(axes, 0..len as u64, |batch| block.extend(batch));
    block
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    impl<F: Fn(&[f64]) -> f64> Oracle for F {
        fn evaluate(&mut self, points: Points, values: &mut Values) -> Result<(), Interrupt> {
            values
                .row(0)
                .iter_mut()
                .enumerate()
                .for_each(|(at, value)| *value = self(&points.point(at)));
            Ok(())
        }

        fn evaluations(&self) -> u64 {
            0
        }
    }

    /// Does some work on the target of `f`, with so many evaluations `left`.
    pub(crate) fn with_target<T>(
        sides: &[Axis],
        scale: Scale,
        (key, left): (u64, u64),
        mut f: impl Fn(&[f64]) -> f64,
        work: impl FnOnce(&mut Target) -> Result<T, Halt>,
    ) -> Result<T, crate::Error> {
        match work(&mut Target::new(sides, scale, vec![0.0], key, left, &mut f)) {
            Ok(found) => Ok(found),
            Err(Halt::Interrupted(Interrupt::Failed(error))) => Err(error),
            Err(_) => panic!("it ran out of evaluations"),
        }
    }
}
