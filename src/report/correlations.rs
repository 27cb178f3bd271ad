//! The correlations between outputs. Unlike covariances, they cannot overflow.

use super::OutputEstimate;
use super::scatter::Scatter;
use crate::Error;
use crate::accumulate::{Moments, Sums, pairs};

/// A correlation is its entry in `pairs`, plus the dot product of two outputs' `factors`. So outputs
/// that have replicates take no room for each pair. If both lists are empty, none is known.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Correlations {
    /// For each of [`pairs`], or empty.
    pub pairs: Vec<f64>,
    /// Equally many for each output, or empty.
    pub factors: Vec<Vec<f64>>,
}

/// An output with no error, or an infinite one, has no correlation.
fn in_range(number: f64) -> f64 {
    if number.is_finite() { number.clamp(-1.0, 1.0) } else { 0.0 }
}

impl Correlations {
    /// Each scatter comes with the share of its output's error that it makes up.
    pub(super) fn of(sums: &Sums, scatters: &[(Scatter, f64)]) -> Self {
        let count = sums.count as f64;
        let correlation = |(products, (i, j)): (&f64, (usize, usize))| {
            let ((first, first_share), (second, second_share)) = (&scatters[i], &scatters[j]);
            let covariance = products / (count * (count - 1.0));
            in_range(covariance / first.error / second.error * first_share * second_share)
        };
        // An output that did not vary needs no replicates to show that it follows no other.
        let has_factors = sums.products.is_empty()
            && scatters.iter().all(|(own, _)| !own.deviations.is_empty() || own.error == 0.0);
        let rank = scatters.iter().map(|(scatter, _)| scatter.deviations.len()).fold(1, usize::max);
        let factors = |(scatter, share): &(Scatter, f64)| {
            let own = scatter.deviations.iter().map(|part| in_range(part / scatter.error * share));
            own.chain(std::iter::repeat(0.0)).take(rank).collect()
        };
        Self {
            pairs: sums.products.iter().zip(pairs(scatters.len())).map(correlation).collect(),
            factors: scatters.iter().filter(|_| has_factors).map(factors).collect(),
        }
    }

    /// From a row of all the scores of each output, taken as independent. Each sample is a factor.
    pub(super) fn of_scores(rows: &[Vec<f64>], outputs: &[OutputEstimate]) -> Result<Self, Error> {
        let factors = |(row, estimated): (&Vec<f64>, &OutputEstimate)| {
            let (moments, count) = (Moments::of(row)?, row.len() as f64);
            let sampling = estimated.scatter[1] * (count / (count - 1.0)).sqrt();
            let scale = sampling / estimated.estimate.std_error / moments.squares.sqrt();
            let factor = |score| in_range((score / moments.unit() - moments.sum / count) * scale);
            Ok(row.iter().map(factor).collect())
        };
        let factors = rows.iter().zip(outputs).map(factors).collect::<Result<_, Error>>()?;
        Ok(Self { pairs: Vec::new(), factors })
    }

    pub(super) fn are_known(&self) -> bool {
        !self.pairs.is_empty() || !self.factors.is_empty()
    }

    /// Adds those of an independent part of the run, which makes up these `shares` of the errors.
    pub(super) fn add(&mut self, part: &Self, shares: &[f64]) {
        self.pairs.resize(self.pairs.len().max(part.pairs.len()), 0.0);
        for ((sum, own), (i, j)) in self.pairs.iter_mut().zip(&part.pairs).zip(pairs(shares.len()))
        {
            *sum = in_range(*sum + in_range(own * shares[i] * shares[j]));
        }
        self.factors.resize(self.factors.len().max(part.factors.len()), Vec::new());
        for ((all, own), share) in self.factors.iter_mut().zip(&part.factors).zip(shares) {
            all.extend(own.iter().map(|factor| in_range(factor * share)));
        }
    }

    pub(super) fn between(&self, i: usize, j: usize) -> Option<f64> {
        let (earlier, later) = (i.min(j), i.max(j));
        if i == j {
            return Some(1.0);
        }
        let paired = self.pairs.get(later * (later - 1) / 2 + earlier).copied().unwrap_or(0.0);
        let factors = self.factors.get(i).zip(self.factors.get(j));
        let products = factors.into_iter().flat_map(|(a, b)| a.iter().zip(b));
        let sum = products.fold(paired, |sum, (a, b)| sum + a * b);
        self.are_known().then_some(sum.clamp(-1.0, 1.0))
    }
}
