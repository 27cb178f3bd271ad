//! The result of a run.

use std::ops::RangeInclusive;

use super::Caveat;
use super::interval::{Interval, check_level};
use crate::{Error, Method};

/// A value with its error bar.
///
/// ```
/// let estimate = mcquad::integrate(|x| x.sin(), 0.0, std::f64::consts::PI, 10_000)?;
/// assert!((estimate.value() - 2.0).abs() < 1e-6);
/// assert!(estimate.std_error() < 1e-6);
/// assert!((9_000..=10_000).contains(&estimate.evaluations()));
/// assert!(estimate.to_string().contains(" ± "));
/// # Ok::<(), mcquad::Error>(())
/// ```
///
/// # Printing
///
/// It prints rounded to the second digit of its error, followed by any caveat. A precision sets
/// the decimals of both numbers, and `{:e}` gives each an exponent. An error that is too small for
/// those decimals is rounded up, so that only an exact result reads as exact. A width applies to the
/// whole text, which goes on the left unless you align it.
///
/// ```
/// let third = mcquad::integrate(|x| x * x, 0.0, 1.0, 1_000)?;
/// assert_eq!(format!("{third:.4}"), "0.3333 ± 0.0001");
/// assert_eq!(format!("{third:>+15.2}"), "   +0.33 ± 0.01");
/// assert!(format!("{third:.2e}").starts_with("3.33e-1 ± "));
/// # Ok::<(), mcquad::Error>(())
/// ```
///
/// # Storing
///
/// With the `serde` feature it can be stored in [many formats](crate::manual::long_runs#formats), and
/// comes back to the bit. Its numbers are written as strings, which no tool rounds. Reading it gives
/// an error if it was changed or damaged.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// let pi = mcquad::estimate_pi(1_000, &mut mcquad::rand::rng())?;
/// let json = serde_json::to_value(pi)?;
/// assert_eq!(json["estimate"]["evaluations"], "1000");
/// assert_eq!(serde_json::from_value::<mcquad::Estimate>(json)?, pi);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub(crate) value: f64,
    pub(crate) std_error: f64,
    pub(crate) evaluations: u64,
    pub(crate) interval: Interval,
    pub(crate) caveat: Option<Caveat>,
    pub(crate) method: Method,
    pub(crate) status: Status,
}

/// How a run ended.
///
/// ```
/// use mcquad::{Run, Status, instances};
///
/// let estimate = Run::new(1_000).rel_tol(1e-6).estimate(&instances::pi())?;
/// assert_eq!(estimate.status(), Status::NotConverged);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It spent its budget, and had no tolerance to meet.
    Complete,
    /// The interval of every output meets the tolerance. No tolerance applies to a histogram's
    /// bins or to a ratio, which carry the status of their run.
    Converged,
    /// It spent its budget without meeting its tolerance, or ended early because that was out of
    /// reach: below the rounding error, or far below the error bar of an output with only one value.
    NotConverged,
    /// It is still going, was stopped, or is only one shard.
    Unfinished,
}

impl Estimate {
    /// One with no caveat, from a run that has not ended.
    pub(crate) fn new(value: f64, std_error: f64, method: Method) -> Self {
        let interval = Interval::Student { degrees_of_freedom: 1.0 };
        let status = Status::Unfinished;
        Self { value, std_error, evaluations: 0, interval, caveat: None, method, status }
    }

    /// The estimate of the integral or the mean.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The standard deviation of [`value`](Self::value), rounding included. It is infinite
    /// after a single sample.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// How many times the integrand was called, training included.
    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    /// How many darts hit, for [`estimate_pi`](crate::estimate_pi) and
    /// [`HitOrMiss`](crate::HitOrMiss). It is `None` if no darts were thrown.
    ///
    /// A dart hits if it lands inside the region, or between the curve and the axis y = 0. One that
    /// hits below the axis counts here like any other, though it lowers the value. If the box does
    /// not touch the axis, the strip between them is added to the value and gets no darts.
    ///
    /// ```
    /// use mcquad::rand;
    ///
    /// let pi = mcquad::estimate_pi(1_000, &mut rand::rng())?;
    /// let hits = pi.hits().expect("it throws darts");
    /// assert_eq!(pi.value(), 4.0 * hits as f64 / 1_000.0);
    /// assert_eq!(mcquad::integrate(|x| x, 0.0, 1.0, 1_000)?.hits(), None);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn hits(&self) -> Option<u64> {
        match self.interval {
            Interval::Binomial { hits, .. } => Some(hits.scored.into_iter().flatten().sum()),
            Interval::Student { .. } => None,
        }
    }

    /// An interval that holds the true value in the fraction `level` of runs. It uses Student's
    /// t, or a binomial interval for darts.
    ///
    /// # Errors
    /// `level` must lie strictly between 0 and 1.
    ///
    /// ```
    /// let estimate = mcquad::estimate_pi(10_000, &mut mcquad::rand::rng())?;
    /// let interval = estimate.confidence_interval(0.95)?;
    /// assert!(interval.contains(&estimate.value()));
    /// assert!(estimate.confidence_interval(95.0).is_err());
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn confidence_interval(&self, level: f64) -> Result<RangeInclusive<f64>, Error> {
        check_level(level)?;
        // The logarithm of zero is −∞, and adding an infinite reach to that would give NaN.
        if self.std_error.is_infinite() {
            return Ok(f64::NEG_INFINITY..=f64::INFINITY);
        }
        let [down, up] = self.interval.reach(self.std_error, level);
        Ok(self.value - down..=self.value + up)
    }

    /// Why the error bar may not hold, if the samples give a reason to doubt it.
    pub fn caveat(&self) -> Option<Caveat> {
        self.caveat
    }

    /// How the points were placed.
    pub fn method(&self) -> Method {
        self.method
    }

    /// How the run ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The farther side of the interval at a valid `level`.
    pub(crate) fn half_width(&self, level: f64) -> f64 {
        let [down, up] = self.interval.reach(self.std_error, level);
        down.max(up)
    }
}
