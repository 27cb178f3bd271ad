//! What a set-up learns: cells on a line, VEGAS grids, peaks, a rotation, the choice of method, and
//! evidence to hold the result against.

pub(crate) mod cells;
mod choice;
pub(crate) mod edges;
mod evidence;
pub(crate) mod isolated;
pub(crate) mod peaks;
mod refinement;
mod review;
mod rotation;
mod terrain;
mod training;
mod visits;

pub(crate) use choice::{Pilot, choose};
#[cfg(feature = "serde")]
pub(crate) use evidence::Outlier;
pub(crate) use evidence::{Evidence, Witness};
pub(crate) use rotation::rotation;
pub(crate) use terrain::{Halt, Terrain};
#[cfg(feature = "serde")]
pub(crate) use training::Channel;
pub(crate) use training::Training;

use crate::points::PointSet;
use crate::simd::sum_of;
use crate::stage::Stage;

/// A finished stage of the set-up.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub stage: &'a Stage,
    pub points: &'a dyn PointSet,
    /// The axes that the set-up adapts.
    pub axes: usize,
    /// A row for each output.
    pub scores: &'a [Vec<f64>],
}

/// The mean size of some scores, which cannot overflow.
pub(crate) fn mean_size(scores: &[f64]) -> f64 {
    let share = (scores.len() as f64).recip();
    sum_of(scores, |score| score.abs() * share)
}
