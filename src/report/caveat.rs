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
    /// Every sample was zero. Whatever there is to find was missed, or underflowed, which
    /// [`Integral::ln`](crate::Integral::ln) avoids.
    OnlyZeros,
    /// A few samples carry the result: a divergent integral, or a peak not yet resolved. In one
    /// dimension it also marks a pole or a tail that is not seen to converge.
    FewSamplesDominate,
    /// A noticeable part of the integral lies nearer to a bound, or to a pole in one dimension, than
    /// floats can resolve.
    UnresolvedBound,
    /// The denominator of a ratio is not clearly different from zero.
    UncertainDenominator,
    /// Samples that were taken to set the run up found more than the measurement did, or its search
    /// for peaks ended before it could show that it had them all.
    StagesDisagree,
}

impl fmt::Display for Caveat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::OnlyZeros => "only zeros were seen",
            Self::FewSamplesDominate => "a few samples dominate",
            Self::UnresolvedBound => "the integrand is too steep at a bound",
            Self::UncertainDenominator => "the denominator may be zero",
            Self::StagesDisagree => "earlier samples disagree",
        })
    }
}
