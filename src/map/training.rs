//! One round of VEGAS training: from the scores of a net's points to better bin edges.

use super::VegasMap;
use super::vegas::{BINS, Edges, widths};
use crate::points::Net;
use crate::simd::*;

/// Each bin's share of the probability, when the map is to stay as it is.
pub(super) const EVEN: f64 = 1.0 / BINS as f64;

pub(crate) struct Round<'a> {
    pub(super) map: &'a VegasMap,
    pub(super) net: &'a Net,
    pub(super) scores: &'a [f64],
    /// For each output, the mean size of its scores.
    pub(super) typical: Vec<f64>,
    /// How much each sample attracts points.
    masses: Vec<f64>,
    /// How many equal masses would be as noisy.
    effective_samples: f64,
    /// Whether the scores vary by less than half their mean.
    pub(super) is_even: bool,
}

fn effective_samples(masses: &[f64]) -> f64 {
    let (sum, squares) =
        masses.iter().fold((0.0, 0.0), |(sum, squares), mass| (sum + mass, squares + mass * mass));
    if sum > 0.0 { sum * sum / squares } else { 0.0 }
}

impl<'a> Round<'a> {
    /// `scores` are those of the first points of `net`, through `map`.
    pub(crate) fn new(map: &'a VegasMap, net: &'a Net, scores: &'a [f64], outputs: usize) -> Self {
        let share = outputs as f64 / scores.len() as f64;
        let mean_size = |output| {
            scores[output..].iter().step_by(outputs).map(|score| score.abs() * share).sum::<f64>()
        };
        let typical = (0..outputs).map(|output| mean_size(output).max(f64::MIN_POSITIVE)).collect();
        let mut round = Self {
            map,
            net,
            scores,
            typical,
            masses: Vec::new(),
            effective_samples: 0.0,
            is_even: false,
        };
        round.masses = scores.chunks_exact(outputs).map(|sample| round.size(sample)).collect();
        round.is_even = effective_samples(&round.masses) > 0.8 * round.masses.len() as f64;
        // Where a few masses outweigh the rest, flattening them all makes the map close in on
        // a narrow peak by steps, and not leap to the one point that glimpsed it.
        for flattenings_left in (0..=6).rev() {
            round.effective_samples = effective_samples(&round.masses);
            if round.effective_samples >= 40.0 || flattenings_left == 0 {
                break;
            }
            round.masses.iter_mut().for_each(|mass| *mass = mass.sqrt());
        }
        round
    }

    /// The size of a sample's scores, where this round's mean is 1 for each output.
    pub(super) fn size(&self, scores: &[f64]) -> f64 {
        scores
            .iter()
            .zip(&self.typical)
            .map(|(score, typical)| score.abs() / typical)
            .sum::<f64>()
            .min(1e100)
    }

    /// New edges for one axis.
    pub(crate) fn refined_edges(&self, axis: usize) -> Edges {
        let old = self.map.edges_of(axis);
        if self.effective_samples == 0.0 {
            return old;
        }
        // Some probability stays uniform, so that a peak that training missed can still be hit.
        let uniform = 0.5 / (self.map.dimension() as f64).max(2.0);
        let widths = widths(&old);
        let shares =
            with_peaks_levelled(self.denoised(self.shares(axis)), &widths, self.map.dimension());
        regridded(
            &old,
            &std::array::from_fn(|bin| shares[bin] * (1.0 - uniform) + uniform * widths[bin] / 2.0),
        )
    }

    /// Each bin's share of the masses.
    fn shares(&self, axis: usize) -> [f64; BINS] {
        const AT_ONCE: usize = 512;
        let (mut shares, mut memory) = ([0.0; BINS], Aligned::new(2 * AT_ONCE));
        let (row, unused_weights) = memory.split_at_mut(AT_ONCE);
        unused_weights.fill(0.0);
        for (part, masses) in self.masses.chunks(AT_ONCE).enumerate() {
            let row = &mut row[..masses.len().next_multiple_of(LANES)];
            self.net.fill(axis, (part * AT_ONCE) as u64, row, unused_weights);
            for (coordinate, mass) in row.iter().zip(masses) {
                // Between 2 and 4, the leading bits of a float's fraction number its bin.
                shares[((coordinate + 3.0).to_bits() >> (52 - BINS.ilog2())) as usize % BINS] +=
                    mass;
            }
        }
        normalised(shares)
    }

    /// Blurs the shares more when they rest on fewer samples, and shrinks them towards "no change"
    /// by as much as noise explains. Noise in a map adds variance on every axis.
    fn denoised(&self, raw: [f64; BINS]) -> [f64; BINS] {
        let passes = (250.0 / self.effective_samples.sqrt()).clamp(1.0, 60.0) as usize;
        let blurred = blurred(raw, passes);
        // Each bin gets the same number of Sobol points, so only the masses' spread is noise.
        // The blur keeps about 1 / √(2π passes) of it.
        let spread = (1.0 / self.effective_samples - 1.0 / self.masses.len() as f64).max(0.0);
        let noise = spread / (std::f64::consts::TAU * passes as f64).sqrt();
        // Among many axes, some look like signal by chance.
        let noise = noise * f64::from(self.map.dimension().ilog2()).max(2.0) / 2.0;
        let signal: f64 = blurred.iter().map(|share| (share - EVEN) * (share - EVEN)).sum();
        let trust = if signal > noise { (1.0 - noise / signal).min(0.95) } else { 0.0 };
        // A bin that stands well above the blur is a real feature, such as a singular end.
        let clear_of_noise =
            if self.effective_samples > 200.0 { 3.0 * (spread * EVEN).sqrt() } else { 1.0 };
        normalised(std::array::from_fn(|bin| {
            let is_sharp = raw[bin] > blurred[bin] + clear_of_noise.max(blurred[bin] / 10.0);
            if is_sharp { raw[bin] } else { EVEN + trust * (blurred[bin] - EVEN) }
        }))
    }
}

/// Evens out the shares of peaks that a deep valley separates.
///
/// A peak with the share p on each of d axes gets pᵈ of the points. The variance is then least
/// when p goes as its integral to the power 2 / (d + 1), and not as the integral itself.
fn with_peaks_levelled(
    mut shares: [f64; BINS],
    widths: &[f64; BINS],
    dimension: usize,
) -> [f64; BINS] {
    const DEPTH: f64 = 4.0;
    let density: [f64; BINS] = std::array::from_fn(|bin| shares[bin] / widths[bin]);
    let (mut valleys, mut summit, mut lowest) = (Vec::new(), density[0], 0);
    for (bin, &here) in density.iter().enumerate() {
        if here > DEPTH * density[lowest] && summit > DEPTH * density[lowest] {
            valleys.push(lowest);
            (summit, lowest) = (here, bin);
        } else if here > summit {
            (summit, lowest) = (here, bin);
        } else if here < density[lowest] {
            lowest = bin;
        }
    }
    if valleys.is_empty() {
        return shares;
    }
    let mut start = 0;
    for end in valleys.into_iter().chain([BINS]) {
        let factor =
            libm::pow(shares[start..end].iter().sum(), 2.0 / (dimension as f64 + 1.0) - 1.0);
        shares[start..end].iter_mut().for_each(|share| *share *= factor);
        start = end;
    }
    normalised(shares)
}

pub(super) fn normalised(shares: [f64; BINS]) -> [f64; BINS] {
    let scale = shares.iter().sum::<f64>().recip();
    shares.map(|share| share * scale)
}

fn blurred(mut shares: [f64; BINS], passes: usize) -> [f64; BINS] {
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
pub(super) fn regridded(old: &Edges, shares: &[f64; BINS]) -> Edges {
    let (old_widths, mut bin, mut below) = (widths(old), 0, 0.0);
    let new = std::array::from_fn(|edge| {
        let wanted = edge as f64 * EVEN;
        while bin < BINS - 1 && below + shares[bin] < wanted {
            (bin, below) = (bin + 1, below + shares[bin]);
        }
        old[bin] + old_widths[bin] * (wanted - below) / shares[bin]
    });
    // Repeated rounds could close in on a singularity until floats cannot tell the edges apart.
    if widths(&new).iter().all(|&width| width > 1e-10) { new } else { *old }
}
