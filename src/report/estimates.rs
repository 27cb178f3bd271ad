//! The result of a run with several outputs.

use std::ops::Deref;

use super::{Caveat, Estimate, Summary};
use crate::Error;

/// One [`Estimate`] for each output, and their covariance. It dereferences to the array,
/// so `let [a, b] = *estimates` takes it apart.
///
/// ```
/// use mcquad::{Estimator, Integral};
///
/// // The centre of mass of a rod whose density is x.
/// let rod = Integral::several(|x| [x * x, x], (0.0, 1.0))?.estimate(10_000, &mut rand::rng())?;
/// assert!((rod[1].value() - 0.5).abs() < 1e-6);
/// assert!((rod.ratio(0, 1)?.value() - 2.0 / 3.0).abs() < 1e-6);
/// assert_eq!(rod.covariance()[1][1], rod[1].std_error().powi(2));
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Estimates<const K: usize> {
    estimates: Box<[Estimate; K]>,
    /// Of each pair of outputs. Unlike covariances, these cannot overflow.
    correlations: Vec<f64>,
}

/// An array that is built on the heap, since a large one would overflow a thread's stack.
fn boxed<T, const K: usize>(item: impl FnMut(usize) -> T) -> Box<[T; K]> {
    Vec::from_iter((0..K).map(item)).try_into().unwrap_or_else(|_| unreachable!("it has K items"))
}

impl<const K: usize> Estimates<K> {
    pub(crate) fn new(summary: Summary) -> Self {
        let estimates = boxed(|output| summary.readings[output].estimate);
        Self { estimates, correlations: summary.correlations }
    }

    fn correlation(&self, i: usize, j: usize) -> f64 {
        let (earlier, later) = (i.min(j), i.max(j));
        if i == j { 1.0 } else { self.correlations[later * (later - 1) / 2 + earlier] }
    }

    /// The covariance matrix of the values. Its diagonal holds the squared standard errors.
    pub fn covariance(&self) -> Box<[[f64; K]; K]> {
        boxed(|i| {
            std::array::from_fn(|j| match self.correlation(i, j) {
                0.0 => 0.0,
                correlation => correlation * self[i].std_error * self[j].std_error,
            })
        })
    }

    /// One output divided by another, with an error bar that allows for their covariance. Its
    /// caveat comes from theirs, and cannot tell if a few samples dominate only their difference.
    ///
    /// # Errors
    /// Both must be outputs, and the denominator's value must not be zero.
    pub fn ratio(&self, numerator: usize, denominator: usize) -> Result<Estimate, Error> {
        let output = |name, index| {
            self.get(index).ok_or_else(|| Error::invalid(name, index, "there is no such output"))
        };
        let (top, bottom) = (output("numerator", numerator)?, output("denominator", denominator)?);
        if bottom.value == 0.0 {
            return Err(Error::invalid("denominator", denominator, "that output is zero"));
        }
        let value = top.value / bottom.value;
        if !value.is_finite() {
            return Err(Error::Overflow);
        }
        // The delta method, arranged so that strongly correlated errors cancel accurately.
        let (a, b) = (top.std_error / bottom.value, value * (bottom.std_error / bottom.value));
        let correlation = self.correlation(numerator, denominator);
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

impl<const K: usize> Deref for Estimates<K> {
    type Target = [Estimate; K];

    fn deref(&self) -> &[Estimate; K] {
        &self.estimates
    }
}
