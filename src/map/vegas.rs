//! The VEGAS map (Lepage 1978, 2021): on each axis, bins of equal probability that are narrow
//! where the integrand is large.
//!
//! Bins are joined by a monotone cubic and not by straight lines. The weights then have no
//! jumps, which would slow the convergence of lattice and Sobol points.

use crate::simd::*;

pub(super) const BINS: usize = 64;

/// The lower edges of one axis's bins.
pub(crate) type Edges = [f64; BINS];

/// Where to sample an integrand, as learned by [`Integral::train`](crate::Integral::train).
///
/// A map works on any integrand with as many axes. A poor match costs accuracy, and adds no bias.
///
/// ```
/// use mcquad::Integral;
///
/// let peak = Integral::over(|[x, y]| (-50.0 * (x * x + y * y)).exp(), [(-1.0, 1.0); 2])?;
/// let map = peak.train(10_000, &mut rand::rng())?;
/// assert_eq!(map.dimension(), 2);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct VegasMap {
    dimension: usize,
    /// For each adapted axis and bin, the cubic in the position within the bin.
    cubics: Vec<[[f64; 4]; BINS]>,
}

impl VegasMap {
    /// The number of axes of the integrand that it was trained on.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Joins the lower edges of the bins of each adapted axis, if they are in order.
    pub(crate) fn from_edges(dimension: usize, edges: &[f64]) -> Option<Self> {
        let (axes, []) = edges.as_chunks::<BINS>() else {
            return None;
        };
        let in_order =
            |edges: &Edges| edges[0] == -1.0 && widths(edges).iter().all(|&width| width > 0.0);
        (axes.len() <= dimension && axes.iter().all(in_order))
            .then(|| Self { dimension, cubics: axes.iter().map(cubics).collect() })
    }

    /// A map that adapts no axis.
    pub(crate) fn identity(dimension: usize) -> Self {
        Self { dimension, cubics: Vec::new() }
    }

    pub(crate) fn edges(&self) -> Vec<f64> {
        self.cubics.iter().flatten().map(|cubic| cubic[0]).collect()
    }

    pub(super) fn edges_of(&self, axis: usize) -> Edges {
        match self.cubics.get(axis) {
            Some(cubics) => cubics.map(|cubic| cubic[0]),
            None => std::array::from_fn(|bin| 2.0 * bin as f64 / BINS as f64 - 1.0),
        }
    }

    /// Where one coordinate lands.
    pub(super) fn place(&self, axis: usize, coordinate: f64) -> f64 {
        let mut lanes = [coordinate; LANES];
        self.apply(axis, &mut lanes, &mut [0.0; LANES]);
        lanes[0]
    }

    /// Maps a row of coordinates in place.
    pub(crate) fn apply(&self, axis: usize, row: &mut [f64], weights: &mut [f64]) {
        const HALF: f64 = BINS as f64 / 2.0;
        // Adding this rounds to a whole number, and leaves it in the low bits.
        const ROUNDER: f64 = 1.5 / f64::EPSILON;
        let Some(cubics) = self.cubics.get(axis) else {
            return;
        };
        let mut bins = [[0; LANES]; 16];
        // Finding the bins in a loop of their own keeps each chain of dependent steps short.
        vectorised!(simd => for (row, weights) in vectors(row).chunks_mut(16).zip(vectors(weights).chunks_mut(16)) {
            for (lanes, bins) in row.iter_mut().zip(&mut bins) {
                let from_first_middle = load(simd, lanes) * HALF + (HALF - 0.5);
                let last = splat(simd, BINS as f64 - 1.0);
                let rounded = from_first_middle.max(splat(simd, 0.0)).min(last) + ROUNDER;
                (from_first_middle - (rounded - ROUNDER) + 0.5).store_array(lanes);
                (rounded.bitcast::<u64x8<_>>() & (BINS as u64 - 1)).store_array(bins);
            }
            for ((lanes, weights), bins) in row.iter_mut().zip(weights).zip(&bins) {
                let (t, [edge, linear, square, cube]) = (load(simd, lanes), gather(simd, cubics, bins));
                let (first, second) = (square * t, cube * (t * t));
                let (both, weight) = (first + second, load(simd, weights) * HALF);
                ((both + linear) * t + edge).store_array(lanes);
                ((both + both + (second + linear)) * weight).store_array(weights);
            }
        });
    }
}

pub(super) fn widths(edges: &Edges) -> [f64; BINS] {
    std::array::from_fn(|bin| edges.get(bin + 1).unwrap_or(&1.0) - edges[bin])
}

/// Slopes at the edges are harmonic means of the widths beside them, which keeps every cubic
/// increasing (Fritsch and Butland).
fn cubics(edges: &Edges) -> [[f64; 4]; BINS] {
    let widths = widths(edges);
    // Bins that shrink this fast towards an end mark a singularity, which a slope of zero tames.
    let at_end =
        |outer: f64, inner: f64| if inner > 1.35 * outer { 0.0 } else { 1.5 * outer - 0.5 * inner };
    let slope = |edge: usize| match edge {
        0 => at_end(widths[0], widths[1]),
        BINS => at_end(widths[BINS - 1], widths[BINS - 2]),
        _ => 2.0 * widths[edge - 1] * widths[edge] / (widths[edge - 1] + widths[edge]),
    };
    std::array::from_fn(|bin| {
        let (width, start, end) = (widths[bin], slope(bin), slope(bin + 1));
        [edges[bin], start, 3.0 * width - 2.0 * start - end, start + end - 2.0 * width]
    })
}
