//! What the largest scores say about an error bar.
//!
//! A tail in which the share of scores beyond t falls as t^(−1/ξ) has the index ξ. Its variance is
//! infinite from ξ = ½, and its mean from ξ = 1.

use crate::accumulate::Moments;

/// Below this index the variance is finite: it lies 1.5 standard errors of Hill's estimate from a
/// hundred scores below ½.
const FINITE_VARIANCE: f64 = 0.43;
/// From this index the variance is infinite, by three standard errors of the best estimate.
const INFINITE_VARIANCE: f64 = 0.6;
/// Hill's estimate from fewer scores than this is off by over a quarter.
const LEAST_FOR_INDEX: usize = 16;
/// One sample may hold this share of the variance in any run. A normal sample of 30 seldom does.
const MOST_OF_VARIANCE: f64 = 0.3;
/// A score is no part of the tail below it if the tail gives one that far out this seldom.
const OUTLIER_ODDS: f64 = 200.0;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Dominance {
    /// No sample matters much, or those that do are the end of a tail of finite variance.
    None,
    /// They are the end of a tail whose variance may be infinite, though its mean is not.
    Borderline,
    /// They are a few hits on a rare event, or the end of a tail of infinite variance.
    Clear,
}

pub(super) struct Extremes {
    pub dominance: Dominance,
    /// How many samples of equal size would give as uncertain a variance.
    pub effective_samples: f64,
    /// The error of a mean of replicates that the tail alone should cause.
    pub error_of_replicates: f64,
    /// What the farthest sample adds to the mean.
    pub one_sample: f64,
}

impl Extremes {
    /// For scores that vary about `mean`. Errors are in the unit of the moments.
    pub(super) fn new(
        moments: &Moments,
        mean: f64,
        count: f64,
        replicates: usize,
        is_mixed: bool,
    ) -> Self {
        let unit = moments.unit();
        let (mut down, mut up) = (mean - moments.min / unit, moments.max / unit - mean);
        let (mut mean, mut squares) = (mean, moments.squares);
        // Half of a mixture's scores are zero by design, and the others lie around twice the mean.
        if is_mixed && squares > count * mean * mean {
            (down, up) = (down - mean.abs(), up - mean.abs());
            (squares, mean) = (squares - count * mean * mean, 2.0 * mean);
        }
        let share = |deviation: f64| deviation * deviation / squares;
        let deviations = |side: usize| {
            let origin = if side == 0 { -mean } else { mean };
            moments.tails[side].scores.iter().map(move |score| score / unit - origin)
        };
        let shares = deviations(0).chain(deviations(1)).map(share);
        let effective_samples = shares.fold(0.0, |sum, share| sum + share * share).recip();

        // A power law is measured from its lowest value, if it has one, and else from the mean.
        let (near, side) = (up.min(down), usize::from(up > down));
        let lead = if near * near * count < squares { near.max(0.0) } else { 0.0 };
        let tail: Vec<f64> = deviations(side).map(|deviation| deviation + lead).collect();
        let largest = share(up.max(down));
        let dominance = match dominates(largest, count).then(|| index(&tail)) {
            None => Dominance::None,
            Some(Some(index)) if index < INFINITE_VARIANCE && !has_outlier(&tail, index) => {
                let is_finite = index < FINITE_VARIANCE && largest < MOST_OF_VARIANCE;
                if is_finite { Dominance::None } else { Dominance::Borderline }
            }
            Some(_) => Dominance::Clear,
        };
        let error_of_replicates = unresolved_top(&tail, replicates) / count;
        Self { dominance, effective_samples, error_of_replicates, one_sample: up.max(down) / count }
    }
}

/// Whether one of `count` samples holds a large `share` of their variance.
///
/// In a large run the limit is what one of 30 hits on a rare event would hold. It is higher in a
/// small one, where even an exponential tail puts a sample ten standard deviations out.
fn dominates(share: f64, count: f64) -> bool {
    const FEWEST_HITS: f64 = 30.0;
    const ORDINARY_REACH: f64 = 10.0;
    share > MOST_OF_VARIANCE
        || (share > (ORDINARY_REACH * ORDINARY_REACH / count).max(FEWEST_HITS.recip())
            && share * share * share * count > 1.0)
}

/// Hill's (1975) estimate of the index, from deviations in falling order.
fn index(tail: &[f64]) -> Option<f64> {
    let (&threshold, beyond) = tail.split_last()?;
    let logs = beyond.iter().map(|deviation| libm::log(deviation / threshold));
    (tail.len() >= LEAST_FOR_INDEX && threshold > 0.0)
        .then(|| logs.sum::<f64>() / beyond.len() as f64)
}

fn has_outlier(tail: &[f64], index: f64) -> bool {
    libm::log(tail[0] / tail[tail.len() - 1]) > index * libm::log(OUTLIER_ODDS * tail.len() as f64)
}

/// Each replicate has about one point in the tip of a singularity, which falls there as an
/// independent point would. The runs in which none falls deep are both too low and too sure. This
/// is the spread of the sum of those points, had they followed the tail's power law.
fn unresolved_top(tail: &[f64], replicates: usize) -> f64 {
    /// Scores at the top of a smooth peak differ less than this index implies.
    const BOUNDED: f64 = 0.15;
    let Some(index) = tail.get(..tail.len().min(3 * replicates)).and_then(index) else {
        return 0.0;
    };
    if index < BOUNDED {
        return 0.0;
    }
    let index = index.min(FINITE_VARIANCE);
    let each =
        tail[replicates.min(tail.len() - 1)] * index / ((1.0 - index) * (1.0 - 2.0 * index).sqrt());
    each * (replicates as f64).sqrt()
}
