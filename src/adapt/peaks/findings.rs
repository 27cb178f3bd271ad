//! What a hunt leaves to the rest of the run.

use std::f64::consts::LN_2;
use std::sync::Arc;

use crate::accumulate::Sums;
use crate::adapt::review::UNSEEN_JUMPS;
use crate::math::exp;
use crate::report::Doubt;
use crate::transform::{Peaks, Sampler};

/// Plain points stand in for peaks that were not fitted if they have this many hits.
const HITS: f64 = 20.0;
/// A region that plain points are this unlikely to meet was found by its scale or its place, and says
/// nothing of others.
const LEAST_HITS: f64 = 0.01;
/// Plain points that meet a peak less than once in a run may miss it in every replicate. The error
/// bar allows for this many samples of it.
const UNSEEN_SAMPLES: f64 = 1.5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Findings {
    pub mixture: Arc<Peaks>,
    /// The relative variance of the mixture's scores, and that of plain points.
    pub variance: f64,
    pub plain_variance: f64,
    /// The latter for each output alone.
    pub plain_variances: Vec<f64>,
    /// For each output, the logarithm of its mean size.
    pub ln_masses: Vec<f64>,
    /// The logarithm of a typical value where the integrand has its mass.
    pub ln_typical: f64,
    /// Whether some value was not finite, which only the mixture can excuse.
    pub has_voids: bool,
    /// Whether it found a region with sharp edges in a finite box.
    pub has_regions: bool,
    /// Whether it ended with no evidence that it has every summit and the whole of every ridge.
    pub is_unfinished: bool,
}

impl Findings {
    /// Adds what these `sums` of samples of the mixture cannot show, in units of 2^`unit`.
    pub(crate) fn add_to(
        &self,
        doubt: Doubt,
        sampler: &Sampler,
        unit: i32,
        output: usize,
        sums: &Sums,
    ) -> Doubt {
        let count = sums.count as f64;
        let mass = exp(self.ln_masses[output] - f64::from(unit) * LN_2);
        // A region that plain points meet may have another beside it, which they did not.
        let hits = count / (1.0 + self.plain_variance);
        let like_those_seen =
            if self.has_regions && hits > LEAST_HITS { mass * UNSEEN_JUMPS / hits } else { 0.0 };
        let unseen =
            doubt.unseen + like_those_seen + mass * (UNSEEN_SAMPLES / count + sampler.unsampled());
        let has_more = self.is_unfinished
            && self.plain_variances[output] * HITS > count * sampler.plain_share()
            || self.mixture.bulks.iter().any(|bulk| bulk.is_unbounded);
        // The samples may have found far more than the hunt did.
        let as_much_again = mass.max(sums.outputs[output].mean(sums.count).abs());
        Doubt {
            unseen,
            witnessed: doubt.witnessed + if has_more { as_much_again } else { 0.0 },
            ..doubt
        }
    }
}
