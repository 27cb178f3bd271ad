//! The transform of plain points: each axis of the cube onto its side of the domain.

use super::Axis;
use crate::batch::Batch;
use crate::engine::{Stage, Transform};
use crate::simd::*;

/// A smoothed point in a corner has a weight below this: 1.5e-4 on each of two axes, times their warps.
const CORNER_WEIGHT: f64 = 5e-8;

pub(crate) struct Sides<'a> {
    pub axes: &'a [Axis],
    /// Whether to crowd the points towards both ends of each side first.
    pub is_smoothed: bool,
}

impl Transform for Sides<'_> {
    fn ln_density(&self, point: &[f64]) -> f64 {
        let sides = self.axes.iter().zip(point).filter(|_| self.is_smoothed);
        sides.map(|(side, &y)| -crate::math::ln(smoothing_slope_at(side.in_the_cube(y)))).sum()
    }

    fn apply(&self, _: &Stage, batch: &mut Batch) {
        let (first, listed) = (batch.start + batch.used.start as u64, batch.outermost.len());
        for (index, axis) in self.axes.iter().enumerate() {
            let (row, weights) = batch.row_mut(index);
            if axis.apply(self.is_smoothed, row, weights) {
                let row = &batch.rows[index * batch.stride..][batch.used.clone()];
                batch.outermost.extend(axis.outermost(row).map(|sample| first + sample as u64));
            }
        }
        let any_is_light = || vectorised!(_ => batch.weights.iter().fold(false, |any, &weight| any | (weight < CORNER_WEIGHT)));
        if self.is_smoothed && self.axes.len() > 1 && any_is_light() {
            self.leave_corners(batch);
        }
        if batch.outermost.len() > listed + 1 {
            batch.outermost[listed..].sort_unstable();
            batch.outermost.dedup();
        }
    }
}

impl Sides<'_> {
    /// How many times sparser than uniform its points are at the centre, counting up to `most` axes.
    pub(crate) fn thinning(&self, most: usize) -> f64 {
        let smoothed = if self.is_smoothed { self.axes.len().min(most) } else { 0 };
        (0..smoothed).map(|_| smoothing_slope_at(0.0)).product()
    }

    /// Smoothing can put a point so deep in a corner that 1 + r² rounds to 1, where formulas such
    /// as 1 / (1 − cos x cos y) divide by zero. Such a point is moved out, and counts as outermost.
    fn leave_corners(&self, batch: &mut Batch) {
        for place in batch.used.clone().filter(|&place| batch.weights[place] < CORNER_WEIGHT) {
            let coordinates = batch.rows[place..].iter().step_by(batch.stride);
            if self.axes.iter().zip(coordinates).all(|(axis, &x)| axis.clear_of_ends(x) != x) {
                batch.rows[place] = self.axes[0].clear_of_ends(batch.rows[place]);
                batch.outermost.push(batch.start + place as u64);
            }
        }
    }
}

/// Where smoothing takes a coordinate of the cube.
pub(crate) fn smoothed(s: f64) -> f64 {
    s * (1.875 + s * s * (0.375 * s * s - 1.25))
}

/// The slope of the smoothing where it lands on `place`, to about a tenth.
fn smoothing_slope_at(place: f64) -> f64 {
    // The gap g from the nearer end becomes about 2.5 g³, so the slope goes as its ⅔ power.
    let room = 1.0 - place * place;
    libm::cbrt(room * room) * (1.875 + 0.5 * place * place)
}

#[cfg(test)]
mod tests {
    use super::super::Volume;
    use super::*;

    #[test]
    fn the_scalar_formulas_match_the_batches() {
        let axis = Axis::new((-1.0, 1.0), &mut { Volume::ONE }, |_| String::new()).unwrap();
        let before: Vec<f64> = (0..64).map(|step| (f64::from(step) + 0.5) / 32.0 - 1.0).collect();
        let (mut row, mut weights) = (before.clone(), vec![1.0; 64]);
        axis.apply(true, &mut row, &mut weights);
        for ((s, place), weight) in before.into_iter().zip(row).zip(weights) {
            assert!((smoothed(s) - place).abs() < 1e-15);
            assert!((smoothing_slope_at(place) / weight - 1.0).abs() < 0.1, "{s}");
        }
    }
}
