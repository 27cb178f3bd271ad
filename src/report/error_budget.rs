//! What an estimate may be off by, beyond the scatter of its own samples.

use super::Caveat;

/// The terms for one output, in the unit of its mean score.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct ErrorBudget {
    /// Features that the samples may all have missed. It adds to the sampling error in quadrature.
    pub unseen: f64,
    /// What the set-up's values imply and the measurement does not confirm. That is a bias, so it adds
    /// in full, and raises a caveat if it is large.
    pub unexplained: f64,
    /// Present if the scores are what a fitted control variate leaves of the integrand.
    pub remainder: Option<Remainder>,
}

/// What the fit of a control variate has shown, and its residuals cannot.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Remainder {
    /// The error from rounding and from extrapolated tails, which more samples do not lower.
    pub floor: f64,
    /// The largest score that the fit's own errors account for.
    pub expected: f64,
    /// How many samples the fit took, if all had one value, and else none.
    pub agreeing: u64,
    pub caveat: Option<Caveat>,
}

impl ErrorBudget {
    pub(crate) fn unseen(unseen: f64) -> Self {
        Self { unseen, ..Self::default() }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            unseen: self.unseen + other.unseen,
            unexplained: self.unexplained + other.unexplained,
            remainder: self.remainder.or(other.remainder),
        }
    }

    /// Takes in that of another shard. Each is sized for its own samples, and what one confirms, all do.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.unseen = (self.unseen.recip() + other.unseen.recip()).recip();
        self.unexplained = self.unexplained.min(other.unexplained);
    }
}
