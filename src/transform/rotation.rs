//! A rotation of normal variables, which leaves their distribution as it is.

use std::sync::Arc;

use super::{Axis, Cloud, Frame, Transform};
use crate::batch::Batch;
use crate::math::exp;
use crate::simd::*;

/// The first variable carries most of the integrand, and its outermost points most of the error. It
/// is drawn this much wider, so that their weights vanish.
const WIDENING: f64 = 1.3;

pub(crate) struct Rotation(pub Arc<Frame>);

impl Rotation {
    /// Where points of the cube land.
    pub(crate) fn placed(frame: &Frame, sides: &[Axis], mut cloud: Cloud) -> Cloud {
        cloud.open(sides);
        (0..cloud.len).for_each(|at| *cloud.at_mut(at, 0) *= WIDENING);
        frame.placed(cloud)
    }

    /// The density of its points at a place in the cube, relative to plain ones.
    pub(crate) fn density_at(frame: &Frame, place: &[f64]) -> f64 {
        // Only the first axes of a place are remembered.
        let mut cloud = Cloud::of_points(frame.centre.len(), &[place]);
        cloud.open(&vec![Axis::NORMAL; place.len()]);
        frame.standardise(&mut cloud);
        weight_at(cloud.at(0, 0) / WIDENING).recip()
    }
}

#[inline(always)]
fn weight_at(z: f64) -> f64 {
    WIDENING * exp((1.0 - WIDENING * WIDENING) / 2.0 * z * z)
}

impl Transform for Rotation {
    fn apply(&self, batch: &mut Batch) {
        let (first, weights) = batch.row_mut(0);
        vectorised!(_ => for (z, weight) in first.iter_mut().zip(weights) {
            *weight *= weight_at(*z);
            *z *= WIDENING;
        });
        let mut cloud = Cloud::zeros(self.0.centre.len(), 0);
        cloud.extend(batch);
        // Every step is done for one group before the next, which then stays in the cache.
        for group in cloud.lanes.chunks_exact_mut(cloud.axes) {
            self.0.steps.iter().rev().for_each(|step| step.apply(group, false));
        }
        cloud.write(batch.rows, batch.stride);
    }
}
