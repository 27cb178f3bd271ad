//! A VEGAS grid (Lepage 1978, 2021): on each axis, bins of equal probability that are narrow
//! where the integrand is large.
//!
//! Bins are joined by a monotone cubic and not by straight lines. The weights then have no
//! jumps, which would slow the convergence of lattice and Sobol points.

use std::ops::Range;
use std::sync::OnceLock;

use crate::batch::Batch;
use crate::math::ROUNDER;
use crate::simd::*;

pub(crate) const BINS: usize = 64;
const LAST_BIN: usize = BINS - 1;
/// The bins in a unit of length, before any are moved.
const BINS_PER_UNIT: f64 = BINS as f64 / 2.0;
/// The cells of a guide table. With eight to a bin, few hold an edge.
const CELLS: usize = 8 * BINS;
/// Products over many axes are clamped to this and its reciprocal, so that their ratios stay finite.
const WIDEST: f64 = 1e150;

/// The lower edges of one axis's bins.
pub(crate) type BinEdges = [f64; BINS];

#[derive(Debug, Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(from = "Vec<f64>", into = "Vec<f64>")
)]
pub(crate) struct Grid {
    pub edges: Vec<BinEdges>,
    /// For each axis and bin, the cubic in the position within the bin.
    cubics: Vec<[[f64; 4]; BINS]>,
    /// One for each axis. A grid in training needs none.
    guides: OnceLock<Vec<Guide>>,
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.edges == other.edges
    }
}

impl Grid {
    pub(crate) fn new(edges: Vec<BinEdges>) -> Self {
        Self { cubics: edges.iter().map(cubics).collect(), edges, guides: OnceLock::new() }
    }

    pub(crate) fn uniform(axes: usize) -> Self {
        Self::new(vec![std::array::from_fn(|bin| bin as f64 / BINS_PER_UNIT - 1.0); axes])
    }

    /// Whether no edge has moved by more than rounding would move it.
    pub(crate) fn is_uniform(&self) -> bool {
        self.edges.iter().flat_map(widths).all(|width| (width * BINS_PER_UNIT - 1.0).abs() < 1e-9)
    }

    pub(super) fn apply(&self, batch: &mut Batch) {
        self.map(batch, 0..batch.len, &mut []);
    }

    /// Maps the `places` of a batch. It multiplies `sparseness`, which may be empty, as
    /// [`thin`](Self::thin) would.
    pub(super) fn map(&self, batch: &mut Batch, places: Range<usize>, sparseness: &mut [f64]) {
        /// The vectors whose bins are held at once, on the stack.
        const AT_ONCE: usize = 24;
        let (mut bins, weights) =
            ([[0; LANES]; AT_ONCE], vectors(&mut batch.weights[places.clone()]));
        let sparseness = vectors(sparseness);
        vectorised!(simd => for (cubics, row) in self.cubics.iter().zip(batch.rows.chunks_exact_mut(batch.stride).take(batch.row_count)) {
            let parts = vectors(&mut row[places.clone()]).chunks_mut(AT_ONCE).zip(weights.chunks_mut(AT_ONCE));
            for ((row, weights), first) in parts.zip((0..).step_by(AT_ONCE)) {
                // Finding the bins in a loop of their own keeps each chain of dependent steps short.
                for (lanes, bins) in row.iter_mut().zip(&mut bins) {
                    let from_first_middle = load(simd, lanes) * BINS_PER_UNIT + (BINS_PER_UNIT - 0.5);
                    let last = splat(simd, BINS as f64 - 1.0);
                    let rounded = from_first_middle.max(splat(simd, 0.0)).min(last) + ROUNDER;
                    (from_first_middle - (rounded - ROUNDER) + 0.5).store_array(lanes);
                    (rounded.bitcast::<u64x8<_>>() & (BINS as u64 - 1)).store_array(bins);
                }
                for (((lanes, weights), bins), index) in row.iter_mut().zip(weights).zip(&bins).zip(first..) {
                    let (t, [edge, linear, square, cube]) = (load(simd, lanes), gather(simd, cubics, bins));
                    let (first, second) = (square * t, cube * (t * t));
                    let (both, weight) = (first + second, load(simd, weights) * BINS_PER_UNIT);
                    ((both + linear) * t + edge).store_array(lanes);
                    ((both + both + (second + linear)) * weight).store_array(weights);
                    if let Some(sparseness) = sparseness.get_mut(index) {
                        (load(simd, sparseness) * ((linear + square + cube) * BINS_PER_UNIT)).store_array(sparseness);
                    }
                }
            }
        });
    }

    /// Multiplies `sparseness` by how many times rarer the grid's points are than uniform ones,
    /// in the bins of the batch's points from `first` on.
    pub(crate) fn thin(&self, batch: &Batch, first: usize, sparseness: &mut [f64]) {
        let guides = self.guides.get_or_init(|| self.edges.iter().map(Guide::new).collect());
        for (axis, Guide { first_bins, ends, slopes }) in guides.iter().enumerate() {
            for (sparseness, &place) in sparseness.iter_mut().zip(&batch.row(axis)[first..]) {
                // Between 4 and 8, the leading bits of a float's fraction number its cell.
                let cell = ((place + 5.0).to_bits() >> (52 - 1 - CELLS.ilog2())) as usize;
                let mut bin = usize::from(first_bins[cell % (2 * CELLS)]) % BINS;
                // One step, with no branch, is nearly always enough.
                bin += usize::from(place >= ends[bin]);
                while place >= ends[bin % BINS] {
                    bin += 1;
                }
                *sparseness *= slopes[bin % BINS];
            }
        }
    }

    /// The density of the grid's points, relative to uniform ones, from its sparseness.
    #[inline(always)]
    pub(crate) fn density(sparseness: f64) -> f64 {
        sparseness.clamp(1.0 / WIDEST, WIDEST).recip()
    }

    /// The density at one point. Unlike that of whole bins, it follows a singular end.
    pub(crate) fn density_at(&self, point: &[f64]) -> f64 {
        let slope = |(edges, &place): (&BinEdges, &f64)| {
            let bin = bin_of(edges, place);
            let share = match bin {
                // With a slope of zero at the end, the gap goes as t², and the slope as its root.
                0 | LAST_BIN if is_singular(edges, bin) => (2.0
                    * ((1.0 - place.abs()) / width(edges, bin)).sqrt())
                .clamp(f64::EPSILON, 1.0),
                _ => 1.0,
            };
            share * width(edges, bin) * BINS_PER_UNIT
        };
        Self::density(self.edges.iter().zip(point).map(slope).product())
    }
}

/// The rest of a grid follows from its edges.
impl From<Vec<f64>> for Grid {
    fn from(edges: Vec<f64>) -> Self {
        Self::new(edges.as_chunks().0.to_vec())
    }
}

impl From<Grid> for Vec<f64> {
    fn from(grid: Grid) -> Self {
        grid.edges.into_flattened()
    }
}

#[inline(always)]
fn width(edges: &BinEdges, bin: usize) -> f64 {
    edges.get(bin + 1).unwrap_or(&1.0) - edges[bin]
}

pub(crate) fn widths(edges: &BinEdges) -> [f64; BINS] {
    std::array::from_fn(|bin| width(edges, bin))
}

fn bin_of(edges: &BinEdges, place: f64) -> usize {
    edges[1..].partition_point(|&edge| edge <= place)
}

/// A guide table, which finds the bin of a point on one axis.
#[derive(Debug, Clone)]
struct Guide {
    /// The bin in which each cell starts. The upper half is for points that round past an end.
    first_bins: [u8; 2 * CELLS],
    /// The upper edge of each bin, where the last has none.
    ends: [f64; BINS],
    /// The width of each bin, relative to a uniform one.
    slopes: [f64; BINS],
}

impl Guide {
    fn new(edges: &BinEdges) -> Self {
        let mut first_bins = [0; 2 * CELLS];
        for (bin, edge) in edges.iter().enumerate().skip(1) {
            // The cell after the edge's own is the first that is sure to start past it.
            let cell = ((edge + 1.0) * (CELLS / 2) as f64) as usize + 1;
            first_bins[cell] = bin as u8;
        }
        for cell in 1..=CELLS {
            first_bins[cell] = first_bins[cell].max(first_bins[cell - 1]);
        }
        let ends = std::array::from_fn(|bin| *edges.get(bin + 1).unwrap_or(&f64::INFINITY));
        Self { first_bins, ends, slopes: widths(edges).map(|width| width * BINS_PER_UNIT) }
    }
}

/// Whether the bins shrink towards this end bin as they do at a singularity. The cubic then gets a
/// slope of zero there, which cancels the singularity.
fn is_singular(edges: &BinEdges, end: usize) -> bool {
    /// Bins for x^−0.2 shrink by this much.
    const SINGULAR_RATIO: f64 = 1.35;
    width(edges, end.abs_diff(1)) > SINGULAR_RATIO * width(edges, end)
}

/// Slopes at the edges are harmonic means of the widths beside them, which keeps every cubic
/// increasing (Fritsch and Butland).
fn cubics(edges: &BinEdges) -> [[f64; 4]; BINS] {
    let widths = widths(edges);
    let at_end = |end: usize| {
        if is_singular(edges, end) {
            0.0
        } else {
            1.5 * widths[end] - 0.5 * widths[end.abs_diff(1)]
        }
    };
    let slope = |edge: usize| match edge {
        0 => at_end(0),
        BINS => at_end(LAST_BIN),
        _ => 2.0 * widths[edge - 1] * widths[edge] / (widths[edge - 1] + widths[edge]),
    };
    std::array::from_fn(|bin| {
        let (width, start, end) = (widths[bin], slope(bin), slope(bin + 1));
        [edges[bin], start, 3.0 * width - 2.0 * start - end, start + end - 2.0 * width]
    })
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::points::tests::sobol;

    /// Bins that crowd towards `end` as a power does, on two axes.
    pub(in super::super) fn crowded(power: f64, end: f64) -> Arc<Grid> {
        let edge = |bin: usize| {
            let share = bin as f64 / BINS as f64;
            if end < 0.0 {
                2.0 * share.powf(power) - 1.0
            } else {
                1.0 - 2.0 * (1.0 - share).powf(power)
            }
        };
        Arc::new(Grid::new(vec![std::array::from_fn(edge); 2]))
    }

    #[test]
    fn a_grid_rises_from_end_to_end_and_its_weights_are_its_slope() {
        for grid in [crowded(1.2, -1.0), crowded(3.0, 1.0)] {
            let mut samples = Vec::new();
            sobol(1, 4_096).replay(1, 0..4_096, |batch| {
                let before = batch.row(0).to_vec();
                grid.apply(batch);
                samples.extend(
                    (0..batch.len).map(|at| [before[at], batch.row(0)[at], batch.weights[at]]),
                );
            });
            samples.sort_by(|a, b| a[0].total_cmp(&b[0]));
            assert!(samples[0][1] > -1.0 && samples[4_095][1] < 1.0);
            for pair in samples.windows(2) {
                let slope = (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0]);
                assert!(slope > 0.0 && (slope - (pair[0][2] + pair[1][2]) / 2.0).abs() < 1e-3);
            }
        }
    }

    #[test]
    fn mapping_and_looking_up_find_the_same_bins() {
        let grid = crowded(3.0, -1.0);
        sobol(2, 1_024).replay(2, 0..1_024, |batch| {
            let (mut mapped, mut looked_up) = (vec![1.0; batch.len], vec![1.0; batch.len]);
            grid.map(batch, 0..batch.len, &mut mapped);
            grid.thin(batch, 0, &mut looked_up);
            assert!(mapped.iter().zip(&looked_up).all(|(a, b)| (a / b - 1.0).abs() < 1e-9));
        });
    }
}
