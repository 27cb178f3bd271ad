//! The buffers that carry samples from one piece of the pipeline to the next.

use std::fmt;
use std::ops::Range;

use crate::simd::*;

/// Points are made this many at a time.
pub(crate) const STEP: usize = 2 * LANES;

/// A row can be read this far from any of its places, so that a loop needs no bounds checks.
pub(crate) const WINDOW: usize = 256;

/// Fills a slice with words from the caller's generator.
pub(crate) type CallerWords<'a> = &'a dyn Fn(&mut [u64]);

/// Usually up to a thousand points, few enough to stay in the fastest cache. They are made in whole
/// steps, so there may be unused places at either end.
pub(crate) struct Batch<'a> {
    /// The index of the sample in the first place.
    pub start: u64,
    /// The number of places.
    pub len: usize,
    pub used: Range<usize>,
    /// One row of coordinates for each axis, `stride` apart.
    pub rows: &'a mut [f64],
    pub row_count: usize,
    pub stride: usize,
    pub weights: &'a mut [f64],
    /// Rows in which a transform keeps what it needs until the values are known.
    pub notes: &'a mut [f64],
    /// The logarithm of one more factor of each weight, which may be too large for a float. Empty unless the
    /// transform has reserved it.
    pub ln_weights: &'a mut [f64],
    /// The samples that lie on the domain's outermost floats.
    pub outermost: &'a mut Vec<u64>,
    /// Replaces the keyed generator, when every number is to come from the caller's.
    pub caller: Option<CallerWords<'a>>,
}

impl Batch<'_> {
    /// Gives every point the same weight.
    pub(crate) fn reset_weights(&mut self) {
        vectorised!(_ => self.weights.fill(1.0));
    }

    pub(crate) fn row(&self, axis: usize) -> &[f64] {
        &self.rows[axis * self.stride..][..self.len]
    }

    /// An axis's coordinates, and the weights.
    pub(crate) fn row_mut(&mut self, axis: usize) -> (&mut [f64], &mut [f64]) {
        (&mut self.rows[axis * self.stride..][..self.len], self.weights)
    }

    /// The used places, as a kernel sees them.
    pub(crate) fn points(&self, dimension: usize) -> Points<'_> {
        Points {
            first: self.start + self.used.start as u64,
            len: self.used.len(),
            dimension,
            rows: &self.rows[self.used.start..],
            stride: self.stride,
        }
    }
}

/// The shape of a stage's batches.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shape {
    pub rows: usize,
    pub notes: usize,
    pub is_weighted: bool,
    pub has_ln_weights: bool,
    /// The most samples in a batch: a power of two.
    pub capacity: usize,
    /// A batch ends at most that many samples after the last multiple of this power of two.
    pub alignment: usize,
}

impl Shape {
    /// Weighted points of this dimension.
    pub(crate) fn new(dimension: usize) -> Self {
        // 16 kB of coordinates leave room in the fastest cache, but a short row is mostly overhead.
        let capacity = (2_048 / dimension.next_power_of_two()).clamp(128, 1_024);
        Self {
            rows: dimension.max(1),
            notes: 0,
            is_weighted: true,
            has_ln_weights: false,
            capacity,
            alignment: capacity,
        }
    }

    /// For a batched integrand, whose every call may be costly.
    pub(crate) fn large(dimension: usize, outputs: usize) -> Self {
        /// A batch's coordinates and values take 8 MB, which stay in cache, unless that leaves too few points.
        const MOST_NUMBERS: usize = 1 << 20;
        let capacity = (MOST_NUMBERS / (dimension + outputs)).clamp(256, 8_192);
        Self { capacity: 1 << capacity.ilog2(), alignment: STEP, ..Self::new(dimension) }
    }

    /// Hands `work` a blank batch for each part of `samples` in turn.
    pub(crate) fn for_each<E>(
        self,
        samples: Range<u64>,
        outermost: &mut Vec<u64>,
        caller: Option<CallerWords>,
        mut work: impl FnMut(&mut Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let wanted = (samples.end - samples.start).min(self.capacity as u64) as usize;
        let stride = row_stride(self.capacity.min(wanted + STEP));
        let mut memory = Aligned::new((2 + self.notes + self.rows) * stride + WINDOW);
        let (weights, rest) = memory.split_at_mut(stride);
        let (ln_weights, rest) = rest.split_at_mut(stride);
        let (notes, rows) = rest.split_at_mut(self.notes * stride);
        let mut first = samples.start;
        while first < samples.end {
            let end =
                samples.end.min((first & !(self.alignment as u64 - 1)) + self.capacity as u64);
            let start = first - first % STEP as u64;
            let used = (first - start) as usize..(end - start) as usize;
            let len = used.end.next_multiple_of(STEP);
            let weights = &mut weights[..if self.is_weighted { len } else { 0 }];
            work(&mut Batch {
                start,
                len,
                used,
                rows,
                row_count: self.rows,
                stride,
                weights,
                notes,
                ln_weights: &mut ln_weights[..if self.has_ln_weights { len } else { 0 }],
                outermost,
                caller,
            })?;
            first = end;
        }
        Ok(())
    }
}

/// Room for `len` numbers and a spare vector. An odd number of cache lines also keeps rows out of
/// each other's cache sets.
pub(crate) fn row_stride(len: usize) -> usize {
    len.next_multiple_of(STEP) + LANES
}

/// A batch of points, at which the integrand of [`Integral::batched`](crate::Integral::batched) is
/// to be evaluated. They are laid out axis by axis.
///
/// ```
/// use mcquad::{Error, Estimator, Integral, Points, rand};
///
/// fn first_coordinate(points: &Points, values: &mut [f64]) -> Result<(), Error> {
///     assert_eq!((points.dimension(), points.len()), (2, values.len()));
///     values.copy_from_slice(points.axis(0));
///     Ok(())
/// }
/// let integral = Integral::batched(first_coordinate, [(0.0, 1.0); 2], 1)?;
/// assert!((integral.estimate(10_000, &mut rand::rng())?[0].value() - 0.5).abs() < 1e-3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Points<'a> {
    /// The index of the first sample in its stage of the run.
    pub(crate) first: u64,
    pub(crate) len: usize,
    /// Zero for an estimator that draws its own numbers, whose one row holds a seed a sample.
    pub(crate) dimension: usize,
    pub(crate) rows: &'a [f64],
    pub(crate) stride: usize,
}

impl<'a> Points<'a> {
    /// The number of points, which is at least one.
    #[expect(clippy::len_without_is_empty, reason = "no batch is empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The number of axes.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Each point's coordinate on one axis.
    ///
    /// # Panics
    /// If `axis` is not below the dimension, as an index into a slice would.
    #[track_caller]
    pub fn axis(&self, axis: usize) -> &'a [f64] {
        assert!(axis < self.dimension, "there is no axis {axis} among {}", self.dimension);
        self.row(axis)
    }

    /// An axis, or a row that follows them.
    #[inline(always)]
    pub(crate) fn row(&self, axis: usize) -> &'a [f64] {
        &self.rows[axis * self.stride..][..self.len]
    }

    /// An axis's coordinates from sample `first`, and then whatever lies past the last.
    #[inline(always)]
    pub(crate) fn window(&self, axis: usize, first: usize) -> &'a [f64; WINDOW] {
        self.rows[axis * self.stride + first..].first_chunk().expect("a batch has room to spare")
    }

    pub(crate) fn part(self, samples: Range<usize>) -> Self {
        let first = self.first + samples.start as u64;
        Self { first, len: samples.len(), rows: &self.rows[samples.start..], ..self }
    }

    pub(crate) fn point(&self, sample: usize) -> Vec<f64> {
        (0..self.dimension).map(|axis| self.row(axis)[sample]).collect()
    }

    /// Lays out the points from `first` one by one, `width` apart. It fills `slices`, whose length
    /// is a multiple of eight points.
    pub(crate) fn transpose(&self, first: usize, width: usize, slices: &mut [f64]) {
        vectorised!(simd => for (group, slices) in slices.chunks_exact_mut(LANES * width).enumerate() {
            for first_axis in (0..width).step_by(LANES) {
                let mut square = [splat(simd, 0.0); LANES];
                for (axis, vector) in (first_axis..).zip(&mut square) {
                    let row = axis.min(self.dimension - 1) * self.stride + first;
                    *vector = f64x8::from_slice(simd, &self.rows[row + group * LANES..][..LANES]);
                }
                for (sample, vector) in transposed(square).into_iter().enumerate() {
                    vector.store_slice(&mut slices[sample * width + first_axis..][..LANES]);
                }
            }
        });
    }
}

impl fmt::Debug for Points<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries((0..self.len).map(|sample| self.point(sample))).finish()
    }
}

/// One row of numbers for each output: a kernel's raw values, and later their weighted scores.
pub struct Values<'a> {
    pub(crate) len: usize,
    pub(crate) rows: &'a mut [f64],
    pub(crate) stride: usize,
    /// Whether a histogram's observables are wanted too, in the row after its values.
    pub(crate) is_observed: bool,
}

impl<'a> Values<'a> {
    pub(crate) fn new(len: usize, rows: &'a mut [f64], stride: usize) -> Self {
        Self { len, rows, stride, is_observed: false }
    }

    #[inline(always)]
    pub(crate) fn row(&mut self, output: usize) -> &mut [f64] {
        &mut self.rows[output * self.stride..][..self.len]
    }

    /// The same rows, cut down to `samples`.
    #[inline(always)]
    pub(crate) fn part(&mut self, samples: Range<usize>) -> Values<'_> {
        Values { len: samples.len(), rows: &mut self.rows[samples.start..], ..*self }
    }
}
