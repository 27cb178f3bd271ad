//! One step of VEGAS: from the masses of a grid's samples to better bin edges.

use super::grid::{BINS, BinEdges, Grid, widths};
use crate::points::PointSet;
use crate::set_up::effective_samples;
use crate::simd::*;

/// Each bin's share of the probability, when the grid is to stay as it is.
const EVEN: f64 = 1.0 / BINS as f64;
/// Masses are tempered until their effective sample size is this, which is nearly one to a bin.
const ENOUGH_SAMPLES: f64 = 40.0;
/// Six square roots bring masses that differ by 10⁶⁴ within a factor of ten.
const MOST_TEMPERINGS: usize = 6;
/// The blur makes this many passes, divided by the root of the effective sample size. After k passes
/// its standard deviation is 0.7 √k bins.
const BLUR: f64 = 250.0;
/// With this many passes, that is a twelfth of the axis.
const MOST_PASSES: f64 = 60.0;
/// A step goes at most this far towards its target, so that no bin is emptied.
const MOST_TRUST: f64 = 0.95;
/// With fewer samples than about three to a bin, noise alone makes some bins stand out.
const LEAST_FOR_SHARP_BINS: f64 = 200.0;
/// A sharp bin exceeds the blur by this many standard errors, which noise seldom does among 64 bins.
const SHARP_ERRORS: f64 = 3.0;
/// It also exceeds the blur by this share, since a smaller difference is not worth a rough grid.
const SHARP_EXCESS: f64 = 0.1;
/// After a step, this probability divided by the axes stays uniform on each, so that a grid can recover
/// from a false step. That leaves exp(−0.5), or three fifths, of the points adapted on every axis.
const UNIFORM_IN_A_STEP: f64 = 0.5;
/// The same for a grid that starts at a point, where an axis may not matter at all. That leaves
/// exp(−1.5), or a fifth, of the points near the start on every axis.
const UNIFORM_AT_A_START: f64 = 1.5;
/// With few axes, no more than this probability stays uniform on each.
const MOST_UNIFORM: f64 = 0.25;
/// Repeated steps could close in on a singularity until floats cannot tell the edges apart.
const NARROWEST_BIN: f64 = 1e-10;

type Shares = [f64; BINS];

/// The grid that follows `grid`, whose samples came from `points` and have these `masses`.
pub(super) fn refined(grid: &Grid, points: &dyn PointSet, mut masses: Vec<f64>) -> Grid {
    // Where a few masses outweigh the rest, tempering makes the grid approach a narrow peak by steps.
    // Without it, the grid would collapse onto the one sample that met the peak.
    let mut effective = effective_samples(&masses);
    if effective == 0.0 {
        return Grid::new(grid.edges.clone());
    }
    for _ in 0..MOST_TEMPERINGS {
        if effective < ENOUGH_SAMPLES {
            masses.iter_mut().for_each(|mass| *mass = mass.sqrt());
            effective = effective_samples(&masses);
        }
    }
    let axes = grid.edges.len();
    let uniform = (UNIFORM_IN_A_STEP / axes as f64).min(MOST_UNIFORM);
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
/// as much as noise explains, as the James–Stein estimator does. Noise in a grid adds variance on every axis.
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
    // A bin that stands well above the blur is a real feature, such as a singular end, and is kept.
    let clear_of_noise =
        if effective > LEAST_FOR_SHARP_BINS { SHARP_ERRORS * (spread * EVEN).sqrt() } else { 1.0 };
    normalised(std::array::from_fn(|bin| {
        let is_sharp = raw[bin] > blurred[bin] + clear_of_noise.max(SHARP_EXCESS * blurred[bin]);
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
    let (scale, uniform) =
        (reach / 2.0, (UNIFORM_AT_A_START / place.len() as f64).min(MOST_UNIFORM));
    let edges = place.iter().map(|&centre| {
        // Quantiles of the logistic distribution, cut off at the ends.
        let [low, high] = [-1.0, 1.0].map(|end| 1.0 / (1.0 + libm::exp((centre - end) / scale)));
        let edges = std::array::from_fn(|bin| match low + (high - low) * bin as f64 * EVEN {
            _ if bin == 0 => -1.0,
            share => centre + scale * libm::log(share / (1.0 - share)),
        });
        regridded(&edges, &with_uniform(&edges, [EVEN; BINS], uniform))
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
