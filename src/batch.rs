//! The hand-over between the driver and an estimator: points in, scores out.

use crate::Error;
use crate::simd::*;

/// A few hundred samples, small enough to stay in the fastest cache.
pub struct Batch<'a> {
    /// The index of the first sample in its stage of the run.
    pub(crate) first: u64,
    pub(crate) len: usize,
    pub(crate) dimension: usize,
    /// One row of coordinates for each axis, `stride` apart.
    pub(crate) rows: &'a [f64],
    pub(crate) stride: usize,
    /// For each sample in turn, each of its outputs.
    pub(crate) scores: &'a mut [f64],
    /// Room to lay the points out one by one.
    pub(crate) spare: &'a mut Aligned,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub(crate) fn row(&self, axis: usize) -> &'a [f64] {
        &self.rows[axis * self.stride..][..self.len]
    }

    pub(crate) fn point(&self, sample: usize) -> Vec<f64> {
        (0..self.dimension)
            .map(|axis| self.row(axis)[sample])
            .collect()
    }

    /// The points one by one, and the places for their scores.
    pub(crate) fn points(&mut self) -> (std::slice::ChunksExact<'_, f64>, &mut [f64]) {
        let points = self.spare.reserve(self.len * self.dimension);
        for (axis, row) in self
            .rows
            .chunks(self.stride)
            .take(self.dimension)
            .enumerate()
        {
            for (point, &x) in points.chunks_exact_mut(self.dimension).zip(row) {
                point[axis] = x;
            }
        }
        (points.chunks_exact(self.dimension), self.scores)
    }

    /// The error for the first score that is NaN or infinite.
    pub(crate) fn check_finite(&self) -> Result<(), Error> {
        let Some(place) = first_outside(self.scores, f64::MIN, f64::MAX) else {
            return Ok(());
        };
        let (sample, value) = (place / (self.scores.len() / self.len), self.scores[place]);
        Err(match self.dimension {
            0 => Error::NotFiniteSample {
                index: self.first + sample as u64,
                value,
            },
            _ => Error::NotFinite {
                x: self.point(sample),
                value,
            },
        })
    }
}
