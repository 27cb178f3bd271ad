//! The VEGAS map (Lepage 1978, 2021): on each axis, bins of equal probability that are narrow
//! where the integrand is large.
//!
//! Bins are joined by a monotone cubic and not by straight lines. The weights then have no
//! jumps, which would slow the convergence of lattice and Sobol points.

use crate::points::Net;
use crate::simd::*;

const BINS: usize = 64;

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
        let in_order = |edges: &[f64; BINS]| {
            edges[0] == -1.0 && widths(edges).iter().all(|&width| width > 0.0)
        };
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

fn widths(edges: &[f64; BINS]) -> [f64; BINS] {
    std::array::from_fn(|bin| edges.get(bin + 1).unwrap_or(&1.0) - edges[bin])
}

/// Slopes at the edges are harmonic means of the widths beside them, which keeps every cubic
/// increasing (Fritsch and Butland).
fn cubics(edges: &[f64; BINS]) -> [[f64; 4]; BINS] {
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

/// How much each training sample should attract points, and the effective number of samples.
///
/// The masses are the sizes of the scores, summed over outputs. Where a few would outweigh the
/// rest, all are flattened by square roots, so that the map closes in on a narrow peak by steps
/// and does not drop a second peak that it has only glimpsed.
pub(crate) fn training_masses(scores: &[f64], outputs: usize) -> (Vec<f64>, f64) {
    const LEAST_EFFECTIVE_SAMPLES: f64 = 40.0;
    let mut masses = vec![0.0; scores.len() / outputs];
    for output in 0..outputs {
        let sizes = scores.iter().skip(output).step_by(outputs).map(|score| score.abs());
        let largest = sizes.clone().fold(f64::MIN_POSITIVE, f64::max);
        let total = sizes.clone().map(|size| size / largest).sum::<f64>().max(1.0);
        for (mass, size) in masses.iter_mut().zip(sizes) {
            *mass += size / largest / total;
        }
    }
    let effective = |masses: &[f64]| {
        let (sum, squares) = masses
            .iter()
            .fold((0.0, 0.0), |(sum, squares), mass| (sum + mass, squares + mass * mass));
        if sum > 0.0 { sum * sum / squares } else { 0.0 }
    };
    let mut count = effective(&masses);
    for _ in 0..6 {
        if count >= LEAST_EFFECTIVE_SAMPLES {
            break;
        }
        masses.iter_mut().for_each(|mass| *mass = mass.sqrt());
        count = effective(&masses);
    }
    (masses, count)
}

/// New edges for one axis of `map`, from the masses of the first points of `net`.
pub(crate) fn refined_edges(
    map: &VegasMap,
    axis: usize,
    net: &Net,
    (masses, effective_samples): &(Vec<f64>, f64),
) -> [f64; BINS] {
    let old = match map.cubics.get(axis) {
        Some(cubics) => cubics.map(|cubic| cubic[0]),
        None => std::array::from_fn(|bin| 2.0 * bin as f64 / BINS as f64 - 1.0),
    };
    if *effective_samples == 0.0 {
        return old;
    }
    let mut shares = [0.0; BINS];
    let mut memory = Aligned::new(2 * 512);
    let (row, unused_weights) = memory.split_at_mut(512);
    unused_weights.fill(0.0);
    for (part, masses) in masses.chunks(row.len()).enumerate() {
        let row = &mut row[..masses.len().next_multiple_of(LANES)];
        net.fill(axis, 512 * part as u64, row, unused_weights);
        for (coordinate, mass) in row.iter().zip(masses) {
            // Between 2 and 4, the leading bits of a float's fraction number its bin.
            shares[((coordinate + 3.0).to_bits() >> (52 - BINS.ilog2())) as usize % BINS] += mass;
        }
    }
    let total: f64 = shares.iter().sum();
    let shares = denoised(shares.map(|share| share / total), *effective_samples, masses.len());

    // A little of the probability stays uniform, so that no region is given up for good.
    let uniform = 0.1 / (map.dimension as f64).max(2.0);
    let widths = widths(&old);
    let shares: [f64; BINS] =
        std::array::from_fn(|bin| shares[bin] * (1.0 - uniform) + uniform * widths[bin] / 2.0);
    let (mut bin, mut below) = (0, 0.0);
    let new = std::array::from_fn(|edge| {
        let wanted = edge as f64 / BINS as f64;
        while bin < BINS - 1 && below + shares[bin] < wanted {
            (bin, below) = (bin + 1, below + shares[bin]);
        }
        old[bin] + widths[bin] * (wanted - below) / shares[bin]
    });
    // Repeated rounds could close in on a singularity until floats cannot tell the edges apart.
    if self::widths(&new).iter().all(|&width| width > 1e-10) { new } else { old }
}

/// Blurs the bins' shares more when they rest on fewer samples, and shrinks them towards "no
/// change" by as much as noise explains. Noise in a map adds variance on every axis.
fn denoised(raw: [f64; BINS], effective_samples: f64, samples: usize) -> [f64; BINS] {
    const EVEN: f64 = 1.0 / BINS as f64;
    let mut shares = raw;
    let passes = (1_000.0 / effective_samples.sqrt() / 4.0).clamp(1.0, 60.0) as usize;
    for _ in 0..passes {
        let mut padded = [shares[0]; BINS + 2];
        padded[1..=BINS].copy_from_slice(&shares);
        padded[BINS + 1] = shares[BINS - 1];
        shares = std::array::from_fn(|bin| {
            (padded[bin] + padded[bin + 2]) / 4.0 + padded[bin + 1] / 2.0
        });
    }
    // Each bin gets the same number of Sobol points, so only the masses' spread is noise. The
    // blur keeps the sum of its squared weights, about 1 / √(2π passes), of that.
    let spread = 1.0 / effective_samples - 1.0 / samples as f64;
    let noise = spread / (std::f64::consts::TAU * passes as f64).sqrt();
    let signal: f64 = shares.iter().map(|share| (share - EVEN) * (share - EVEN)).sum();
    let trust = if signal > noise { (1.0 - noise / signal).min(0.95) } else { 0.0 };
    // A bin that stands far above the blur is a real feature, such as a singular end.
    let clear_of_noise = 3.0 * (spread.max(0.0) * EVEN).sqrt();
    let shares: [f64; BINS] = std::array::from_fn(|bin| {
        let is_sharp = raw[bin] > shares[bin] + clear_of_noise
            && raw[bin] > 1.1 * shares[bin]
            && effective_samples > 200.0;
        if is_sharp { raw[bin] } else { EVEN + trust * (shares[bin] - EVEN) }
    });
    let total: f64 = shares.iter().sum();
    shares.map(|share| share / total)
}
