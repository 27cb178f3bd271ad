//! The signs that an error bar cannot be trusted.

use std::fmt;

/// Why an error bar may not hold.
///
/// ```
/// use mcquad::{Caveat, integrate};
///
/// let missed = integrate(|x| if x == 0.5 { 1.0 } else { 0.0 }, 0.0, 1.0, 1_000)?;
/// assert_eq!(missed.caveat(), Some(Caveat::OnlyZeros));
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// Every sample was zero. Whatever there is to find was missed.
    OnlyZeros,
    /// A few samples carry the result: a divergent integral, or a peak not yet resolved.
    FewSamplesDominate,
    /// A noticeable part of the integral lies nearer to a bound than floats can resolve.
    UnresolvedBound,
    /// The denominator of a ratio is not clearly different from zero.
    UncertainDenominator,
}

impl fmt::Display for Caveat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::OnlyZeros => "only zeros were seen",
            Self::FewSamplesDominate => "a few samples dominate",
            Self::UnresolvedBound => "the integrand is too steep at a bound",
            Self::UncertainDenominator => "the denominator may be zero",
        })
    }
}

/// Whether one of `count` samples holds too large a `share` of their variance.
///
/// In a large run the limit is what one of 30 hits on a rare event would hold. It is higher in a
/// small one, where even an exponential tail puts a sample ten standard deviations out.
pub(super) fn sample_dominates(share: f64, count: f64) -> bool {
    share > 0.3 || (share > (100.0 / count).max(1.0 / 30.0) && share * share * share * count > 1.0)
}

/// Whether the replicates' deviations from their mean are too lopsided for Student's t. This
/// finds a singularity or spike that is small beside the rest of the integrand.
pub(super) fn replicate_dominates(deviations: &[f64]) -> bool {
    let squares = deviations.iter().map(|deviation| deviation * deviation);
    let (largest, total) = (squares.clone().fold(0.0, f64::max), squares.sum::<f64>());
    let count = deviations.len() as f64;
    // The outlier's squared distance from the others, in their standard deviations.
    let outlier = largest * count / (count - 1.0);
    count >= 12.0 && outlier * (count - 2.0) > 64.0 * (total - outlier) && is_one_sided(deviations)
}

/// Whether the five farthest from the median lie on one side of it. Outliers on both sides, as
/// from a fast oscillation, do Student's t no harm.
fn is_one_sided(deviations: &[f64]) -> bool {
    let mut sorted = deviations.to_vec();
    sorted.sort_by(f64::total_cmp);
    let from_median = |rank: usize| (sorted[rank] - sorted[sorted.len() / 2]).abs();
    let last = sorted.len() - 1;
    from_median(4) > from_median(last) || from_median(last - 4) > from_median(0)
}
