//! The integrand as an exploring set-up sees it: the logarithm of its size, in open coordinates.
//!
//! Such a set-up is ordinary code that asks for values as it goes. It depends on nothing but its key
//! and those values, so a paused run starts it again, and answers from the values that it has kept.

use super::visits::{Visit, Visits};
use crate::Error;
use crate::batch::{Points, WINDOW, row_stride};
use crate::math::ln;
use crate::points::{Layout, PointSet, Qmc, Randomness, Sequence, WyRand, derive_key};
use crate::simd::*;
use crate::transform::{Axis, Closing, Cloud, Frame, add_in_logs};

/// The height of a zero. It is finite, so that sums and differences of heights are numbers.
pub(crate) const NOTHING: f64 = -1e300;
/// One cloud has at most this many coordinates, or values: 16 MB.
pub(super) const MOST_NUMBERS: usize = 1 << 21;

/// Why an exploration cannot go on.
pub(crate) enum Halt {
    Failed(Error),
    Paused,
    /// Its share of the budget is used up.
    Spent,
}

/// Gives a row of values for each output.
pub(crate) type Evaluate<'a> = &'a mut dyn FnMut(Points) -> Result<Vec<Vec<f64>>, Halt>;

pub(crate) struct Terrain<'a> {
    pub sides: &'a [Axis],
    evaluate: Evaluate<'a>,
    /// The evaluations that it may still make.
    pub left: u64,
    key: u64,
    /// Whether the integrand gives its own logarithm.
    is_ln: bool,
    /// For each output, its constant control variate.
    pub constants: Vec<f64>,
    /// For each output, the height that counts as 0 when several are added up.
    pub ln_units: Vec<f64>,
    /// The points of the last cloud at which a value was not finite, and that value.
    pub voids: Vec<(usize, f64)>,
    /// Whether there have been any, on a domain that has no bounds.
    pub has_far_voids: bool,
    /// For each output or for none, the logarithm of the size up to which a value counts as zero.
    pub ln_floors: Vec<f64>,
    pub visits: Visits<'a>,
}

/// What the integrand is at each point of a cloud.
pub(crate) struct Soundings {
    /// For each output, the logarithm of its size times the Jacobian.
    pub outputs: Vec<Vec<f64>>,
    pub closing: Closing,
}

impl<'a> Terrain<'a> {
    pub(crate) fn new(
        sides: &'a [Axis],
        is_ln: bool,
        constants: Vec<f64>,
        key: u64,
        left: u64,
        evaluate: Evaluate<'a>,
    ) -> Self {
        let (ln_units, voids) = (vec![NOTHING; constants.len()], Vec::new());
        let (visits, ln_floors) = (Visits::new(sides, constants.len()), Vec::new());
        Self {
            sides,
            evaluate,
            left,
            key,
            is_ln,
            constants,
            ln_units,
            voids,
            has_far_voids: false,
            ln_floors,
            visits,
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

    /// Whether there have been voids on a domain where plain points go as far out.
    pub(crate) fn has_voids(&self) -> bool {
        self.has_far_voids && !self.is_normal()
    }

    /// The power of two up to `len` that one cloud can hold.
    pub(crate) fn held(&self, len: u64) -> usize {
        let most = MOST_NUMBERS / self.axes().max(self.constants.len());
        1 << (len.min(most as u64) as usize).max(2 * LANES).ilog2()
    }

    pub(crate) fn rng(&mut self) -> WyRand {
        self.key = derive_key(self.key, 0);
        WyRand::new(self.key)
    }

    /// Fresh Sobol points in a cube with this many axes.
    pub(crate) fn cube(&mut self, axes: usize, len: usize) -> Cloud {
        let randomness = Randomness { key: self.rng().word(), caller: None };
        let points = Qmc::new(Sequence::Sobol, axes, Layout::SINGLE, len as u64, 0.0, randomness);
        cloud_of(&points, axes, len)
    }

    /// The values at a cloud that is already on the domain.
    pub(crate) fn values(&mut self, closed: &Cloud) -> Result<Vec<Vec<f64>>, Halt> {
        self.left = self.left.checked_sub(closed.len as u64).ok_or(Halt::Spent)?;
        let (len, dimension, stride) = (closed.len, closed.axes, row_stride(closed.len));
        let mut rows = Aligned::new(dimension * stride + WINDOW);
        closed.write(&mut rows, stride);
        (self.evaluate)(Points { first: 0, len, dimension, rows: &rows, stride })
    }

    /// The heights at a cloud, which it leaves to the caller to add to the visits. A value that is not
    /// finite counts as zero, and is noted.
    pub(crate) fn sample(&mut self, cloud: &Cloud) -> Result<Soundings, Halt> {
        let mut closed = cloud.clone();
        let closing = closed.close(self.sides);
        let values = self.values(&closed)?;
        Ok(self.soundings(values, closing))
    }

    fn soundings(&mut self, mut outputs: Vec<Vec<f64>>, closing: Closing) -> Soundings {
        self.voids.clear();
        for (row, &constant) in outputs.iter_mut().zip(&self.constants) {
            let is_void = |value: f64| !(value.is_finite() || self.is_ln && value < 0.0);
            self.voids.extend(row.iter().copied().enumerate().filter(|&(_, value)| is_void(value)));
            to_heights(row, (!self.is_ln).then_some(constant), &closing.ln_jacobians);
        }
        self.has_far_voids |= !self.voids.is_empty() && !self.is_finite_box();
        Soundings { outputs, closing }
    }

    /// Visits a cloud that was drawn at random, and gives the values themselves.
    pub(crate) fn values_at_drawn(&mut self, cloud: &Cloud) -> Result<Vec<Vec<f64>>, Halt> {
        let mut closed = cloud.clone();
        let closing = closed.close(self.sides);
        let values = self.values(&closed)?;
        let soundings = self.soundings(values.clone(), closing);
        self.visits.add(cloud, &soundings, true);
        Ok(values)
    }

    /// Visits a cloud, which a search may have drawn at random, and gives what lies above the floors.
    pub(crate) fn sound(&mut self, cloud: &Cloud, is_drawn: bool) -> Result<Soundings, Halt> {
        let mut soundings = self.sample(cloud)?;
        self.visits.add(cloud, &soundings, is_drawn);
        for (row, floor) in soundings.outputs.iter_mut().zip(&self.ln_floors) {
            for (height, ln_jacobian) in row.iter_mut().zip(&soundings.closing.ln_jacobians) {
                *height = if *height > floor + ln_jacobian { *height } else { NOTHING };
            }
        }
        Ok(soundings)
    }

    /// Visits a point that stands for a volume, and gives each output's height.
    pub(crate) fn visit_at(&mut self, point: &[f64], ln_volume: f64) -> Result<Vec<f64>, Halt> {
        let rows = self.sample(&Cloud::of_points(point.len(), &[point]))?.outputs;
        let heights = Vec::from_iter(rows.iter().map(|row| row[0]));
        self.visits.push(Visit { point, heights: &heights, ln_volume });
        Ok(heights)
    }

    /// The same for the centre of a frame, which stands for its unit ball.
    pub(crate) fn visit(&mut self, frame: &Frame) -> Result<Vec<f64>, Halt> {
        self.visit_at(&frame.centre, frame.ln_ball())
    }

    /// The logarithm of the Jacobian at a point.
    pub(crate) fn ln_jacobian(&self, point: &[f64]) -> f64 {
        Cloud::of_points(point.len(), &[point]).close(self.sides).ln_jacobians[0]
    }

    /// One height for all outputs.
    pub(crate) fn combined(&mut self, mut outputs: Vec<Vec<f64>>) -> Vec<f64> {
        if outputs.len() == 1 {
            return outputs.remove(0);
        }
        let mut sums = vec![NOTHING; outputs[0].len()];
        for (row, unit) in outputs.iter().zip(&mut self.ln_units) {
            if *unit == NOTHING {
                *unit = highest(row);
            }
            if *unit > NOTHING {
                add_in_logs(&mut sums, row, -*unit);
            }
        }
        sums
    }

    /// The same for one height of each.
    pub(crate) fn sum(&mut self, heights: &[f64]) -> f64 {
        self.combined(heights.iter().map(|&height| vec![height; LANES]).collect())[0]
    }

    pub(crate) fn heights(&mut self, cloud: &Cloud) -> Result<Vec<f64>, Halt> {
        let outputs = self.sound(cloud, false)?.outputs;
        let mut heights = self.combined(outputs);
        heights.truncate(cloud.len);
        Ok(heights)
    }

    pub(crate) fn height(&mut self, point: &[f64]) -> Result<f64, Halt> {
        Ok(self.heights(&Cloud::of_points(point.len(), &[point]))?[0])
    }

    /// The heights of some points in a frame's standard coordinates.
    pub(crate) fn heights_in(
        &mut self,
        frame: &Frame,
        points: &[impl AsRef<[f64]>],
    ) -> Result<Vec<f64>, Halt> {
        self.heights(&frame.placed(Cloud::of_points(self.axes(), points)))
    }
}

/// Turns values into heights, and pads them as `ln_jacobians` are. With no `constant` to subtract,
/// they are logarithms already.
pub(crate) fn to_heights(row: &mut Vec<f64>, constant: Option<f64>, ln_jacobians: &[f64]) {
    row.resize(ln_jacobians.len(), f64::NAN);
    vectorised!(_ => for (value, ln_jacobian) in row.iter_mut().zip(ln_jacobians) {
        let ln_size = if let Some(constant) = constant { ln((*value - constant).abs()) } else { *value };
        let height = ln_size + ln_jacobian;
        *value = if height.abs() < -NOTHING { height } else { NOTHING };
    });
}

pub(crate) fn highest(heights: &[f64]) -> f64 {
    heights.iter().copied().fold(NOTHING, f64::max)
}

/// The first points of a set.
pub(crate) fn cloud_of(points: &dyn PointSet, axes: usize, len: usize) -> Cloud {
    let mut cloud = Cloud::zeros(axes, 0);
    points.replay(axes, 0..len as u64, |batch| cloud.extend(batch));
    cloud
}
