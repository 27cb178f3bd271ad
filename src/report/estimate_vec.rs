//! The result of a run with any number of outputs, and what their correlations give.

use std::ops::Deref;

use super::correlations::Correlations;
use super::{Caveat, Estimate, Summary};
use crate::Error;

/// One [`Estimate`] for each output of [`Integral::batched`](crate::Integral::batched). It
/// dereferences to a slice of them.
///
/// ```
/// use mcquad::{Error, Estimator, Integral, Points, rand};
///
/// // The centre of mass of a rod whose density is x.
/// let f = |points: &Points, values: &mut [f64]| {
///     for (row, x) in values.chunks_mut(2).zip(points.axis(0)) {
///         row.copy_from_slice(&[x * x, *x]);
///     }
///     Ok::<_, Error>(())
/// };
/// let rod = Integral::batched(f, (0.0, 1.0), 2)?.estimate(10_000, &mut rand::rng())?;
/// assert!((rod.ratio(0, 1)?.value() - 2.0 / 3.0).abs() < 1e-6);
/// assert_eq!(rod.covariance(1, 1)?, rod[1].std_error().powi(2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct EstimateVec {
    pub(crate) estimates: Vec<Estimate>,
    pub(crate) correlations: Correlations,
}

impl From<Summary> for EstimateVec {
    fn from(summary: Summary) -> Self {
        let estimates = summary.outputs.iter().map(|estimated| estimated.estimate).collect();
        Self { estimates, correlations: summary.correlations }
    }
}

impl EstimateVec {
    fn output(&self, name: &str, index: usize) -> Result<&Estimate, Error> {
        self.get(index).ok_or_else(|| Error::invalid(name, index, "there is no such output"))
    }

    /// The covariance of two outputs' values, which is worked out only when it is asked for.
    ///
    /// It is NaN if it is not known: after a single sample, or in a running estimate from the set-up.
    ///
    /// # Errors
    /// Both must be outputs.
    pub fn covariance(&self, i: usize, j: usize) -> Result<f64, Error> {
        self.output("i", i).and(self.output("j", j)).map(|_| self.covariance_within(i, j))
    }

    pub(super) fn covariance_within(&self, i: usize, j: usize) -> f64 {
        let errors = [self[i].std_error, self[j].std_error];
        match self.correlations.between(i, j) {
            _ if errors.contains(&0.0) => 0.0,
            _ if i != j && errors.contains(&f64::INFINITY) => f64::NAN,
            correlation => correlation.unwrap_or(f64::NAN) * errors[0] * errors[1],
        }
    }

    /// One output divided by another, with an error bar that allows for their covariance. Its
    /// caveat comes from theirs, and cannot tell if a few samples dominate only their difference.
    /// If the covariance is not known, the error bar is the widest that any would give.
    ///
    /// # Errors
    /// Both must be outputs, and the denominator's value must not be zero.
    pub fn ratio(&self, numerator: usize, denominator: usize) -> Result<Estimate, Error> {
        let (top, bottom) =
            (self.output("numerator", numerator)?, self.output("denominator", denominator)?);
        if bottom.value == 0.0 {
            return Err(Error::invalid("denominator", denominator, "that output is zero"));
        }
        let value = top.value / bottom.value;
        if !value.is_finite() {
            return Err(Error::Overflow);
        }
        // The delta method, arranged so that strongly correlated errors cancel accurately.
        let (a, b) = (top.std_error / bottom.value, value * (bottom.std_error / bottom.value));
        let worst = -(a.signum() * b.signum());
        let correlation = self.correlations.between(numerator, denominator).unwrap_or(worst);
        let independent = (1.0 - correlation * correlation).max(f64::EPSILON).sqrt();
        let std_error = if a.is_finite() {
            libm::hypot(a - correlation * b, independent * b)
        } else {
            f64::INFINITY
        };
        let is_uncertain = bottom.std_error > bottom.value.abs() / 5.0;
        let caveat =
            top.caveat.or(bottom.caveat).or(is_uncertain.then_some(Caveat::UncertainDenominator));
        Ok(Estimate { value, std_error, caveat, ..*top })
    }
}

impl Deref for EstimateVec {
    type Target = [Estimate];

    fn deref(&self) -> &[Estimate] {
        &self.estimates
    }
}

impl IntoIterator for EstimateVec {
    type Item = Estimate;
    type IntoIter = std::vec::IntoIter<Estimate>;

    fn into_iter(self) -> Self::IntoIter {
        self.estimates.into_iter()
    }
}

impl<'a> IntoIterator for &'a EstimateVec {
    type Item = &'a Estimate;
    type IntoIter = std::slice::Iter<'a, Estimate>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
