//! Points that earlier training rounds found to matter, and that the map must not abandon.
//!
//! A map is a product over axes, so a second peak with a tenth of the integral gets a tenth of
//! each axis, and 10⁻ᵈ of the points. The next round misses it, and the map drops it for good:
//! the result is then too low, with a tiny error bar. Landmarks remember such places.

use super::Round;
use super::training::{EVEN, normalised, regridded};
use super::vegas::{BINS, Edges, widths};

/// How many landmarks each round adds, and half of how many are kept.
const PER_ROUND: usize = 32;
/// A landmark is starved when it gets fewer points than it would with no map, and a sample there
/// would score this many times the mean.
const STARVED: f64 = 30.0;
/// How far a rescue reaches on either side, since a landmark may lie on the flank of its peak.
const NEIGHBOURHOOD: f64 = 0.2;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Landmark {
    /// Where it lies on each adapted axis, after the map.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    place: Vec<f64>,
    /// For each output, the part of the integral that it stands for.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    mass: Vec<f64>,
    /// The probability that the map gives to the region that it stands for.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    probability: f64,
}

/// The bin that holds `place`, and its width.
fn locate(edges: &Edges, place: f64) -> (usize, f64) {
    let bin = edges.partition_point(|&edge| edge <= place).max(1) - 1;
    (bin, edges.get(bin + 1).unwrap_or(&1.0) - edges[bin])
}

impl Landmark {
    pub(crate) fn is_possible(&self, axes: usize, outputs: usize) -> bool {
        (self.place.len(), self.mass.len()) == (axes, outputs)
            && self.probability > 0.0
            && self.place.iter().chain(&self.mass).all(|number| number.is_finite())
    }

    fn follow(&mut self, old: &[Edges], new: &[Edges]) {
        let axes = self.place.iter().zip(old.iter().zip(new));
        let change: f64 =
            axes.map(|(&place, (old, new))| locate(old, place).1 / locate(new, place).1).product();
        self.probability = (self.probability * change).clamp(1e-100, 1.0);
    }

    /// What it adds to the mean square of the scores, relative to their squared mean.
    fn cost(&self, round: &Round) -> f64 {
        round.size(&self.mass) * round.size(&self.mass) / self.probability
    }
}

impl Round<'_> {
    /// Adds this round's landmarks, and widens the proposed `edges` where they starve any.
    pub(crate) fn protect(&self, landmarks: &mut Vec<Landmark>, edges: &mut Vec<Edges>) {
        // While the scores are this even, the map changes too little to starve anything.
        if landmarks.is_empty() && self.is_even {
            return;
        }
        landmarks.extend(self.chosen_landmarks());
        let mut old: Vec<Edges> = (0..edges.len()).map(|axis| self.map.edges_of(axis)).collect();
        landmarks.iter_mut().for_each(|landmark| landmark.follow(&old, edges));
        // The first round saw the whole domain, so its landmarks stay. Of the rest, the neediest do.
        if let Some(later) = landmarks.get_mut(PER_ROUND..) {
            later.sort_by_cached_key(|landmark| std::cmp::Reverse(landmark.cost(self).to_bits()));
        }
        landmarks.truncate(2 * PER_ROUND);
        for _ in 0..3 {
            let Some(wider) = self.rescue(landmarks, edges) else { break };
            old = std::mem::replace(edges, wider);
            landmarks.iter_mut().for_each(|landmark| landmark.follow(&old, edges));
        }
    }

    /// A systematic sample by the square root of the scores, so that lesser peaks are in it too.
    fn chosen_landmarks(&self) -> Vec<Landmark> {
        let samples = self.scores.chunks_exact(self.typical.len());
        let pulls: Vec<f64> = samples.clone().map(|scores| self.size(scores).sqrt()).collect();
        let spacing = pulls.iter().sum::<f64>() / PER_ROUND as f64;
        let (mut chosen, mut travelled) = (Vec::new(), spacing / 2.0);
        for (index, (scores, &pull)) in samples.zip(&pulls).enumerate() {
            travelled += pull;
            if travelled > spacing {
                travelled %= spacing;
                let probability = (spacing / pull).max(1.0) / pulls.len() as f64;
                let mass = scores.iter().map(|score| score * probability.min(1.0)).collect();
                chosen.push(Landmark { place: self.place(index), mass, probability });
            }
        }
        chosen
    }

    fn place(&self, sample: usize) -> Vec<f64> {
        let on_axis = |axis| self.map.place(axis, self.net.coordinate(axis, sample as u64));
        (0..self.net.axes()).map(on_axis).collect()
    }

    /// The edges that move some probability to the starved landmarks, if that lowers the variance.
    fn rescue(&self, landmarks: &[Landmark], edges: &[Edges]) -> Option<Vec<Edges>> {
        let outputs = self.typical.len() as f64;
        let is_starved = |landmark: &&Landmark| {
            let slopes = landmark
                .place
                .iter()
                .zip(edges)
                .map(|(&place, edges)| locate(edges, place).1 / (2.0 * EVEN));
            self.size(&landmark.mass) > STARVED * outputs * landmark.probability
                && slopes.product::<f64>() > 1.0
        };
        let starved: Vec<_> = landmarks
            .iter()
            .filter(is_starved)
            .map(|landmark| (landmark, landmark.cost(self)))
            .collect();
        // What the rest of the integrand costs: little, since a net suits what the map has flattened.
        let rest = 0.1 * outputs * outputs;
        let unrescued = rest + starved.iter().map(|(_, cost)| cost).sum::<f64>();
        if unrescued < 2.0 * rest {
            return None;
        }
        let wanted = |(axis, edges): (usize, &Edges)| {
            let mut shares = [0.0; BINS];
            for (landmark, cost) in &starved {
                let (low, high) =
                    (landmark.place[axis] - NEIGHBOURHOOD, landmark.place[axis] + NEIGHBOURHOOD);
                for ((share, edge), width) in shares.iter_mut().zip(edges).zip(widths(edges)) {
                    *share += cost.sqrt() * (high.min(edge + width) - low.max(*edge)).max(0.0);
                }
            }
            normalised(shares)
        };
        let wanted: Vec<[f64; BINS]> = edges.iter().enumerate().map(wanted).collect();
        let mean_square = |moved: f64| {
            let gain = |share: f64| 1.0 - moved + moved * share / EVEN;
            let dilution = wanted
                .iter()
                .map(|shares| shares.iter().map(|&share| EVEN / gain(share)).sum::<f64>());
            let rescued = starved.iter().map(|(landmark, cost)| {
                let shares = landmark
                    .place
                    .iter()
                    .zip(edges)
                    .zip(&wanted)
                    .map(|((&place, edges), shares)| shares[locate(edges, place).0]);
                cost / shares.map(gain).product::<f64>()
            });
            rest * dilution.product::<f64>() + rescued.sum::<f64>()
        };
        let trials = [0.003, 0.01, 0.03, 0.1, 0.2, 0.35].map(|moved| (mean_square(moved), moved));
        let (_, moved) = trials
            .into_iter()
            .filter(|trial| trial.0 < 0.9 * unrescued)
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        let widen = |(edges, shares): (&Edges, &[f64; BINS])| {
            regridded(edges, &shares.map(|share| EVEN + moved * (share - EVEN)))
        };
        Some(edges.iter().zip(&wanted).map(widen).collect())
    }
}
