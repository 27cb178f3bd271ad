//! The hand-over between the driver and an estimator: points in, scores out.

use crate::Error;
use crate::simd::*;

/// Up to a thousand samples, few enough to stay in the fastest cache.
pub struct Batch<'a> {
    /// The index of the first sample in its stage of the run.
    pub(crate) first: u64,
    pub(crate) len: usize,
    pub(crate) dimension: usize,
    /// One row of coordinates for each axis, `stride` apart, and a spare vector after the last.
    pub(crate) rows: &'a [f64],
    pub(crate) stride: usize,
    /// A score is (value − centre) × weight, or just the value if there are no weights.
    pub(crate) weights: &'a [f64],
    pub(crate) centres: &'a [f64],
    /// For each sample in turn, each of its outputs.
    pub(crate) scores: &'a mut [f64],
}

/// Notes whether any value was NaN or infinite, in a way that compiles to vector code.
#[derive(Default, Clone, Copy)]
pub struct FiniteWatch(u64);

impl FiniteWatch {
    pub(crate) fn over(values: &[f64]) -> Self {
        vectorised!(_ => {
            let mut watch = Self::default();
            for &value in values {
                watch.see(value);
            }
            watch
        })
    }

    /// Only an exponent of all ones carries into the sign bit.
    #[inline(always)]
    pub(crate) fn see(&mut self, value: f64) {
        self.0 |= value.to_bits().wrapping_add(1 << 52) ^ value.to_bits();
    }
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub(crate) fn row(&self, axis: usize) -> &'a [f64] {
        &self.rows[axis * self.stride..][..self.len]
    }

    pub(crate) fn point(&self, sample: usize) -> Vec<f64> {
        (0..self.dimension).map(|axis| self.row(axis)[sample]).collect()
    }

    /// The error for the first score that is NaN or infinite, if `watch` saw such a value.
    #[inline]
    pub(crate) fn check(&self, watch: FiniteWatch) -> Result<(), Error> {
        if watch.0 >> 63 == 0 { Ok(()) } else { Err(self.not_finite()) }
    }

    #[cold]
    fn not_finite(&self) -> Error {
        let place = self.scores.iter().position(|score| !score.is_finite()).unwrap_or(0);
        let (sample, value) = (place / self.centres.len(), self.scores[place]);
        match self.dimension {
            0 => Error::NotFiniteSample { index: self.first + sample as u64, value },
            _ => Error::NotFinite { x: self.point(sample), value },
        }
    }
}

/// Lays out points one by one, `width` apart, from rows that are `stride` apart. It fills
/// `points`, whose length is a multiple of eight points.
pub(crate) fn transpose(
    rows: &[f64],
    stride: usize,
    dimension: usize,
    width: usize,
    points: &mut [f64],
) {
    vectorised!(simd => for (group, points) in points.chunks_exact_mut(LANES * width).enumerate() {
        for first_axis in (0..width).step_by(LANES) {
            let mut square = [splat(simd, 0.0); LANES];
            for (axis, vector) in (first_axis..).zip(&mut square) {
                let row = axis.min(dimension - 1) * stride;
                *vector = f64x8::from_slice(simd, &rows[row + group * LANES..][..LANES]);
            }
            for (sample, vector) in transposed(square).into_iter().enumerate() {
                vector.store_slice(&mut points[sample * width + first_axis..][..LANES]);
            }
        }
    });
}
