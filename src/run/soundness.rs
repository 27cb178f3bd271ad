//! Whether a run could have given a record's results. The engine relies on all that is checked here.

use super::checkpoint::Record;
use crate::Error;
use crate::accumulate::{Hits, Moments, Sums, Tail, Tally, pairs};
use crate::engine::{Results, Settings};
use crate::problem::Problem;
use crate::report::Segment;
use crate::simd::are_finite;

/// No product of 100,000 floats has a larger exponent, even times the largest logarithmic integrand.
const LARGEST_EXPONENT: u32 = (1 << 30) - (1 << 20);
/// The relative rounding error that is forgiven in a sum.
const SLACK: f64 = 1e-9;

pub(crate) fn impossible(part: &str) -> Error {
    Error::Checkpoint(format!("its {part} is impossible"))
}

pub(crate) fn possible(holds: bool, part: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(impossible(part)) }
}

pub(crate) fn check_settings(
    &Settings { seed, budget, shard, .. }: &Settings,
) -> Result<(), Error> {
    possible(Settings::new("", budget, seed).is_ok_and(|cut| cut.budget == budget), "budget")?;
    possible(shard.0 < shard.1, "shard")
}

impl Record {
    /// Its identity must be that of the problem.
    pub(crate) fn check_sound(&self, problem: &Problem) -> Result<(), Error> {
        check_settings(&self.settings)?;
        let Results { evaluations, repeated, remaining, segments, bounds, .. } = &self.results;
        let outputs = self.identity.outputs;
        let measured = total(segments.iter().map(|segment| segment.tally.count()));
        possible(
            total([*evaluations, *remaining]) <= self.settings.budget.into()
                && measured + u128::from(*repeated) <= (*evaluations).into(),
            "count of evaluations",
        )?;
        possible(
            [0, outputs].contains(&bounds.len())
                && !bounds.as_flattened().iter().any(|bound| bound.is_nan()),
            "evidence",
        )?;
        segments.iter().try_for_each(|segment| check_segment(segment, problem, outputs))
    }
}

fn total(counts: impl IntoIterator<Item = u64>) -> u128 {
    counts.into_iter().map(u128::from).sum()
}

fn check_segment(segment: &Segment, problem: &Problem, outputs: usize) -> Result<(), Error> {
    let Segment { scale, offsets, counts, tally, error_budgets, .. } = segment;
    possible(
        scale.fraction.is_finite()
            && scale.exponent.unsigned_abs() <= LARGEST_EXPONENT
            && offsets.len() == outputs
            && are_finite(offsets)
            && [0, outputs].contains(&error_budgets.len())
            && error_budgets.iter().all(|budget| {
                budget.unseen >= 0.0
                    && budget.unexplained >= 0.0
                    && budget.remainder.is_none_or(|own| own.floor >= 0.0 && own.expected >= 0.0)
            }),
        "segment",
    )?;
    let holds = match (tally, problem.darts) {
        (Tally::Hits(hits), Some(darts)) => counts.is_empty() && hits_fit(hits, darts.signs),
        (Tally::Sums(sums), None) => {
            sums_fit(sums, outputs, counts) && bins_fit(sums, problem, counts.len())
        }
        _ => false,
    };
    possible(holds, "tally")
}

fn bins_fit(sums: &Sums, problem: &Problem, replicates: usize) -> bool {
    match (&sums.bins, &problem.edges) {
        (Some(bins), Some(edges)) => {
            (bins.bins, bins.replicates) == (edges.bins(), replicates)
                && replicates > 0
                && bins.sums.len() == bins.bins * replicates
                && bins.largest.iter().all(|&largest| largest >= 0.0)
        }
        (bins, edges) => bins.is_none() && edges.is_none(),
    }
}

fn hits_fit(&Hits { darts, scored }: &Hits, signs: [bool; 2]) -> bool {
    darts > 0
        && scored.map(|count| count.is_some()) == signs
        && total(scored.into_iter().flatten()) <= darts.into()
}

/// `counts` holds the samples in each replicate.
pub(crate) fn sums_fit(sums: &Sums, outputs: usize, counts: &[u64]) -> bool {
    sums.count > 0
        && (counts.is_empty() || total(counts.iter().copied()) == sums.count.into())
        && sums.outputs.len() == outputs
        && sums.outputs.iter().all(|moments| moments_fit(moments, sums.count, counts))
        && sums.products.len() == if counts.is_empty() { pairs(outputs).count() } else { 0 }
        && are_finite(&sums.products)
}

fn moments_fit(moments: &Moments, count: u64, counts: &[u64]) -> bool {
    let &Moments { min, max, sum, squares, outermost, ref replicates, ref tails } = moments;
    let (low, high) = (min / moments.unit(), max / moments.unit());
    let slack = SLACK * high.max(-low);
    let (low, high) = (low - slack, high + slack);
    let is_sum = |sum: f64, count: u64| (low * count as f64..=high * count as f64).contains(&sum);
    let is_tail = |Tail { scores, .. }: &Tail, least: f64, most: f64| {
        scores.is_sorted_by(|a, b| a >= b)
            && scores.iter().all(|score| (least..=most).contains(score))
    };
    are_finite(&[min, max, outermost])
        && (min <= max && outermost >= 0.0)
        && is_sum(sum, count)
        && (0.0..=(high - low) * (high - low)).contains(&(squares / count as f64))
        && replicates.len() == counts.len()
        && replicates.iter().zip(counts).all(|(&sum, &count)| is_sum(sum, count))
        && is_tail(&tails[0], -max, -min)
        && is_tail(&tails[1], min, max)
}
