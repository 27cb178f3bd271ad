//! The sampling error of a mean: from the sample variance for independent points, and from the
//! scatter of the replicates for the others.

use crate::accumulate::Moments;
use crate::simd::LANES;

/// Fewer replicates than this say too little, and the formula for independent points, which
/// overrates their error, serves.
pub(crate) const LEAST_REPLICATES: usize = 4;
/// Replicates take samples one vector at a time, so this many samples reach enough of them.
pub(crate) const LEAST_TO_GROUP: u64 = ((LEAST_REPLICATES - 1) * LANES + 1) as u64;
/// Fewer replicates than this show nothing of their distribution's shape.
const LEAST_FOR_SHAPE: usize = 8;

/// The mean score and its sampling error, in the unit of its moments.
pub(super) struct Scatter {
    pub mean: f64,
    pub error: f64,
    pub degrees_of_freedom: f64,
    /// What each replicate adds to the error, so that their squares sum to its square. Empty for
    /// independent points.
    pub deviations: Vec<f64>,
    /// Whether the replicates are too lopsided for Student's t. This finds a singularity or spike
    /// that is small beside the rest of the integrand.
    pub is_lopsided: bool,
}

impl Scatter {
    /// `counts` holds the samples in each replicate.
    pub(super) fn new(moments: &Moments, count: u64, counts: &[u64]) -> Self {
        let sampled = || moments.replicates.iter().zip(counts).filter(|(_, count)| **count > 0);
        let (n, replicates) = (count as f64, sampled().count());
        if moments.min == moments.max || replicates < LEAST_REPLICATES {
            let (mean, squares) = match moments.min == moments.max {
                true => (moments.min / moments.unit(), 0.0),
                false => (moments.sum / n, moments.squares),
            };
            let error = if count > 1 { (squares / (n * (n - 1.0))).sqrt() } else { f64::INFINITY };
            let (degrees_of_freedom, deviations) = (n - 1.0, Vec::new());
            return Self { mean, error, degrees_of_freedom, deviations, is_lopsided: false };
        }
        // Each replicate's mean and its weight. Measuring from the first avoids cancellation.
        let means = || sampled().map(|(sum, &count)| (sum / count as f64, count as f64 / n));
        let origin = means().next().map_or(0.0, |(mean, _)| mean);
        let mean = origin + means().map(|(mean, weight)| (mean - origin) * weight).sum::<f64>();
        let unbiasing = (replicates as f64 / (replicates as f64 - 1.0)).sqrt();
        let mut deviations = Vec::with_capacity(replicates);
        deviations.extend(means().map(|(own, weight)| (own - mean) * weight * unbiasing));

        // An extended run may have doubled only some replicates. The others then hold the error.
        let longest = counts.iter().copied().max().unwrap_or(0);
        let doubled = counts.iter().take_while(|&&count| count == longest).count();
        let is_uneven = counts.last().is_some_and(|&last| 2 * last <= longest && last > 0);
        let alike = &deviations[if is_uneven { doubled } else { 0 }..];
        let alike = if alike.len() < LEAST_FOR_SHAPE { &[] } else { alike };
        Self {
            mean,
            error: norm(&deviations),
            degrees_of_freedom: degrees_of_freedom(replicates as f64 - 1.0, skewness(alike)),
            is_lopsided: is_lopsided(alike),
            deviations,
        }
    }
}

fn norm(deviations: &[f64]) -> f64 {
    deviations.iter().fold(0.0, |sum, deviation| sum + deviation * deviation).sqrt()
}

/// The sum of the deviations' cubes, in units of their norm.
fn skewness(deviations: &[f64]) -> f64 {
    let per_norm = norm(deviations).recip();
    let cube = |share: f64| share * share * share;
    deviations.iter().map(|deviation| cube(deviation * per_norm)).sum()
}

/// Student's t covers too little when a few dozen replicates are skewed. The loss goes as
/// skewness² / replicates, and fewer degrees of freedom make it up. That term counts double,
/// because the runs that miss are those that underrate their skewness.
pub(crate) fn degrees_of_freedom(plain: f64, skewness: f64) -> f64 {
    if skewness.is_finite() {
        (plain / (1.0 + 2.0 * skewness * skewness * plain)).max(1.0)
    } else {
        plain
    }
}

fn is_lopsided(deviations: &[f64]) -> bool {
    /// Of a dozen normal replicates, one lies this many standard deviations from the others about
    /// once in 10,000 runs.
    const FAR: f64 = 8.0;
    /// Among fewer, that happens ten times as often.
    const LEAST: f64 = 10.0;
    let squares = deviations.iter().map(|deviation| deviation * deviation);
    let (largest, total) = (squares.clone().fold(0.0, f64::max), squares.sum::<f64>());
    let count = deviations.len() as f64;
    let outlier = largest * count / (count - 1.0);
    count >= LEAST
        && outlier * (count - 2.0) > FAR * FAR * (total - outlier)
        && is_one_sided(deviations)
}

/// Whether the five farthest from the median lie on one side of it. Outliers on both sides, as
/// from a fast oscillation, do Student's t no harm.
fn is_one_sided(deviations: &[f64]) -> bool {
    let mut sorted = deviations.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let from_median = |rank: usize| (sorted[rank] - sorted[sorted.len() / 2]).abs();
    let last = sorted.len() - 1;
    from_median(4) > from_median(last) || from_median(last - 4) > from_median(0)
}
