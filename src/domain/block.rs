//! Points in groups of eight, for transforms that mix the axes.

use crate::batch::Batch;
use crate::simd::*;

/// One coordinate of eight points.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Lane(pub [f64; LANES]);

impl Lane {
    #[inline(always)]
    pub(crate) fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        load(simd, &self.0)
    }

    #[inline(always)]
    pub(crate) fn set<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }

    /// Fills groups of `lanes` from a row for each axis.
    pub(crate) fn interleave(rows: &[&mut [f64]], lanes: &mut [Self]) {
        for (axis, row) in rows.iter().enumerate() {
            for (group, numbers) in row.as_chunks().0.iter().enumerate() {
                lanes[group * rows.len() + axis].0 = *numbers;
            }
        }
    }
}

/// The axes of a group lie side by side, so that a sum over them stays in the fastest cache.
#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub axes: usize,
    /// The last group may be part empty.
    pub len: usize,
    pub(crate) lanes: Vec<Lane>,
}

impl Block {
    pub(crate) fn zeros(axes: usize, len: usize) -> Self {
        Self { axes, len, lanes: vec![Lane::default(); axes * len.div_ceil(LANES)] }
    }

    pub(crate) fn of_points(axes: usize, points: &[impl AsRef<[f64]>]) -> Self {
        let mut block = Self::zeros(axes, points.len());
        for (index, point) in points.iter().enumerate() {
            point.as_ref().iter().enumerate().for_each(|(axis, &x)| *block.at_mut(index, axis) = x);
        }
        block
    }

    /// Appends the first rows of a batch. The last group so far must be full.
    pub(crate) fn extend(&mut self, batch: &Batch) {
        let first = self.lanes.len();
        self.lanes.resize(first + self.axes * batch.len / LANES, Lane::default());
        for axis in 0..self.axes {
            let lanes = self.lanes[first + axis..].iter_mut().step_by(self.axes);
            lanes.zip(batch.row(axis).as_chunks().0).for_each(|(lane, row)| lane.0 = *row);
        }
        self.len += batch.used.end;
    }

    /// Writes each axis to its row.
    pub(crate) fn write(&self, rows: &mut [f64], stride: usize) {
        (0..self.axes).for_each(|axis| self.write_axis(axis, &mut rows[axis * stride..]));
    }

    /// Writes one axis to a row.
    pub(crate) fn write_axis(&self, axis: usize, row: &mut [f64]) {
        let groups = self.lanes.chunks_exact(self.axes);
        groups.zip(vectors(row)).for_each(|(group, numbers)| *numbers = group[axis].0);
    }

    pub(crate) fn at(&self, index: usize, axis: usize) -> f64 {
        self.lanes[index / LANES * self.axes + axis].0[index % LANES]
    }

    pub(crate) fn at_mut(&mut self, index: usize, axis: usize) -> &mut f64 {
        &mut self.lanes[index / LANES * self.axes + axis].0[index % LANES]
    }

    pub(crate) fn point(&self, index: usize) -> Vec<f64> {
        (0..self.axes).map(|axis| self.at(index, axis)).collect()
    }

    /// Some of the points, in the order given.
    pub(crate) fn select(&self, indices: &[usize]) -> Self {
        let mut block = Self::zeros(self.axes, indices.len());
        for (place, &index) in indices.iter().enumerate() {
            (0..self.axes).for_each(|axis| *block.at_mut(place, axis) = self.at(index, axis));
        }
        block
    }

    /// A number for each place in the groups, used or not.
    pub(crate) fn filled(&self, value: f64) -> Vec<f64> {
        vec![value; self.len.next_multiple_of(LANES)]
    }

    /// The square of each point's distance from the origin.
    pub(crate) fn squares(&self) -> Vec<f64> {
        let mut all = self.filled(0.0);
        vectorised!(simd => for (group, sums) in self.lanes.chunks_exact(self.axes).zip(vectors(&mut all)) {
            let mut sum = splat(simd, 0.0);
            for lane in group {
                sum += lane.get(simd) * lane.get(simd);
            }
            sum.store_array(sums);
        });
        all
    }

    /// The sum over the points of weight × one coordinate × another, or of the first two alone.
    pub(crate) fn moment(&self, weights: &[f64], axis: usize, other: Option<usize>) -> f64 {
        vectorised!(simd => {
            let mut sum = splat(simd, 0.0);
            for (group, weights) in self.lanes.chunks_exact(self.axes).zip(weights.as_chunks().0) {
                let term = group[axis].get(simd) * load(simd, weights);
                sum += if let Some(other) = other { term * group[other].get(simd) } else { term };
            }
            total(sum)
        })
    }
}
