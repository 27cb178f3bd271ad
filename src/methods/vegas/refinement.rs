//! One step of VEGAS: from the masses of a grid's samples to better bin edges.

use super::grid::{BINS, BinEdges, Grid, widths};
use crate::points::PointSet;
use crate::set_up::effective_samples;
use crate::simd::*;

/// Each bin's share of the probability, when the grid is to stay as it is.
const EVEN: f64 = 1.0 / BINS as f64;
/// Masses are flattened until they are worth this many equal ones, about one to a bin.
const ENOUGH_SAMPLES: f64 = 40.0;
/// Six square roots bring masses that differ by 10⁶⁴ within a factor of ten.
const MOST_FLATTENINGS: usize = 6;
/// The passes of the blur, times the root of the effective samples. A pass widens it by 0.7 bins.
const BLUR: f64 = 250.0;
/// The blur stops at a twelfth of the axis.
const MOST_PASSES: f64 = 60.0;
/// A step goes at most this far towards its target, so that no bin is emptied.
const MOST_TRUST: f64 = 0.95;
/// With fewer samples than about three to a bin, noise alone makes some bins stand out.
const LEAST_FOR_SHARP_BINS: f64 = 200.0;
/// Repeated steps could close in on a singularity until floats cannot tell the edges apart.
const NARROWEST_BIN: f64 = 1e-10;

type Shares = [f64; BINS];

/// The grid that follows `grid`, whose samples came from `points` and attract as their `masses`.
pub(super) fn refined(grid: &Grid, points: &dyn PointSet, mut masses: Vec<f64>) -> Grid {
    // Where a few masses outweigh the rest, flattening them all makes the grid close in on a narrow
    // peak by steps, and not leap to the one point that glimpsed it.
    let mut effective = effective_samples(&masses);
    if effective == 0.0 {
        return Grid::new(grid.edges.clone());
    }
    for _ in 0..MOST_FLATTENINGS {
        if effective < ENOUGH_SAMPLES {
            masses.iter_mut().for_each(|mass| *mass = mass.sqrt());
            effective = effective_samples(&masses);
        }
    }
    let axes = grid.edges.len();
    // Some probability stays uniform, so that a grid can recover from a false step. Over all the
    // axes, that costs two points in five.
    let uniform = 0.5 / (axes as f64).max(2.0);
    let edges = grid.edges.iter().zip(shares(points, axes, &masses)).map(|(old, shares)| {
        let shares = denoised(normalised(shares), effective, masses.len() as f64, axes);
        regridded(old, &with_uniform(old, shares, uniform))
    });
    Grid::new(edges.collect())
}

/// Spreads the part `uniform` of the probability evenly over the axis.
fn with_uniform(edges: &BinEdges, shares: Shares, uniform: f64) -> Shares {
    let widths = widths(edges);
    std::array::from_fn(|bin| shares[bin] * (1.0 - uniform) + uniform * widths[bin] / 2.0)
}

/// The mass in each bin of each axis.
fn shares(points: &dyn PointSet, axes: usize, masses: &[f64]) -> Vec<Shares> {
    let mut all = vec![[0.0; BINS]; axes];
    points.replay(axes, 0..masses.len() as u64, |batch| {
        for (axis, shares) in all.iter_mut().enumerate() {
            for (coordinate, mass) in batch.row(axis).iter().zip(&masses[batch.start as usize..]) {
                // Between 2 and 4, the leading bits of a float's fraction number its bin.
                shares[((coordinate + 3.0).to_bits() >> (52 - BINS.ilog2())) as usize % BINS] +=
                    mass;
            }
        }
    });
    all
}

/// Blurs the shares more when they rest on fewer samples, and shrinks them towards "no change" by
/// as much as noise explains. Noise in a grid adds variance on every axis.
fn denoised(raw: Shares, effective: f64, samples: f64, axes: usize) -> Shares {
    let passes = (BLUR / effective.sqrt()).clamp(1.0, MOST_PASSES) as usize;
    let blurred = blurred(raw, passes);
    // Each bin gets the same number of Sobol points, so only the masses' spread is noise. The blur
    // keeps about 1 / √(2π passes) of it.
    let spread = (1.0 / effective - 1.0 / samples).max(0.0);
    let noise = spread / (std::f64::consts::TAU * passes as f64).sqrt();
    // Among many axes, some look like signal by chance.
    let noise = noise * f64::from(axes.ilog2()).max(2.0) / 2.0;
    let signal = sum_of(&blurred, |share| (share - EVEN) * (share - EVEN));
    let trust = if signal > noise { (1.0 - noise / signal).min(MOST_TRUST) } else { 0.0 };
    // A bin that stands three standard errors and a tenth above the blur is a real feature, such
    // as a singular end.
    let clear_of_noise =
        if effective > LEAST_FOR_SHARP_BINS { 3.0 * (spread * EVEN).sqrt() } else { 1.0 };
    normalised(std::array::from_fn(|bin| {
        let is_sharp = raw[bin] > blurred[bin] + clear_of_noise.max(blurred[bin] / 10.0);
        if is_sharp { raw[bin] } else { EVEN + trust * (blurred[bin] - EVEN) }
    }))
}

fn normalised(shares: Shares) -> Shares {
    let scale = sum_of(&shares, |share| share).recip();
    shares.map(|share| share * scale)
}

fn blurred(mut shares: Shares, passes: usize) -> Shares {
    let mut padded = [0.0; BINS + 2];
    vectorised!(_ => for _ in 0..passes {
        (padded[0], padded[BINS + 1]) = (shares[0], shares[BINS - 1]);
        padded[1..=BINS].copy_from_slice(&shares);
        for (bin, share) in shares.iter_mut().enumerate() {
            *share = (padded[bin] + padded[bin + 2]) / 4.0 + padded[bin + 1] / 2.0;
        }
    });
    shares
}

/// The edges that give each old bin its share of the new ones.
fn regridded(old: &BinEdges, shares: &Shares) -> BinEdges {
    let (old_widths, mut bin, mut below) = (widths(old), 0, 0.0);
    let new = std::array::from_fn(|edge| {
        let wanted = edge as f64 * EVEN;
        while bin < BINS - 1 && below + shares[bin] < wanted {
            (bin, below) = (bin + 1, below + shares[bin]);
        }
        old[bin] + old_widths[bin] * (wanted - below) / shares[bin]
    });
    if widths(&new).iter().all(|&width| width > NARROWEST_BIN) { new } else { *old }
}

/// A grid that samples the neighbourhood of `place`, out to about `reach` on each axis.
pub(super) fn around(place: &[f64], reach: f64) -> Grid {
    /// A coordinate lies this near an end once in a hundred times, so it is likely to be the cause.
    const AT_AN_END: f64 = 0.01;
    let edges = place.iter().map(|&centre| {
        let gap = 1.0 - centre.abs();
        let scale =
            if gap < AT_AN_END { gap.max(BINS as f64 * NARROWEST_BIN) } else { reach / 2.0 };
        // Quantiles of the logistic distribution, cut off at the ends.
        let [low, high] = [-1.0, 1.0].map(|end| 1.0 / (1.0 + libm::exp((centre - end) / scale)));
        let edges = std::array::from_fn(|bin| match low + (high - low) * bin as f64 * EVEN {
            _ if bin == 0 => -1.0,
            share => centre + scale * libm::log(share / (1.0 - share)),
        });
        // An axis may not matter at all, so some points roam. A fifth stay near on every axis.
        regridded(&edges, &with_uniform(&edges, [EVEN; BINS], (1.5 / place.len() as f64).min(0.25)))
    });
    Grid::new(edges.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::tests::sobol;

    /// One step from a uniform grid, for a function of the first of two axes.
    fn step(f: impl Fn(f64) -> f64) -> Grid {
        let (points, mut masses) = (sobol(2, 4_096), Vec::new());
        points.replay(2, 0..4_096, |batch| masses.extend(batch.row(0).iter().map(|&x| f(x))));
        refined(&Grid::uniform(2), &*points, masses)
    }

    #[test]
    fn bins_narrow_at_a_peak_on_its_axis_alone() {
        let grid = step(|x| (-100.0 * (x - 0.3) * (x - 0.3)).exp());
        assert!(grid.density_at(&[0.3, 0.9]) > 5.0 && grid.density_at(&[-0.6, 0.9]) < 0.4);
        assert_eq!(grid.edges[1], Grid::uniform(1).edges[0]);
    }

    #[test]
    fn even_masses_or_none_teach_nothing() {
        assert!(step(|_| 1.0).is_uniform() && step(|_| 0.0).is_uniform());
    }

    #[test]
    fn a_grid_around_a_point_is_in_order_and_densest_there() {
        for place in [[0.0, 0.5], [-0.999_99, 0.3], [1.0, -1.0]] {
            let grid = around(&place, 0.1);
            assert!(grid.edges.iter().flat_map(widths).all(|width| width > 0.0));
            assert!(grid.density_at(&place) > 30.0 && grid.density_at(&[0.7, -0.4]) < 0.2);
        }
    }
}
