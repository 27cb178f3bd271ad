//! The result of a run.

use std::ops::RangeInclusive;

use super::Caveat;
use super::interval::{Interval, check_level};
use crate::{Error, Method};

/// A value with its error bar. It prints rounded to its error, followed by any caveat.
///
/// ```
/// let estimate = mcquad::integrate(|x| x.sin(), 0.0, std::f64::consts::PI, 10_000)?;
/// assert!((estimate.value() - 2.0).abs() < 1e-6);
/// assert!(estimate.std_error() < 1e-6);
/// assert!((9_000..=10_000).contains(&estimate.evaluations()));
/// assert!(estimate.to_string().contains(" ± "));
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub(super) value: f64,
    pub(super) std_error: f64,
    pub(super) evaluations: u64,
    pub(super) interval: Interval,
    pub(super) caveat: Option<Caveat>,
    pub(super) method: Method,
    pub(super) status: Status,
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
    /// It met its tolerance.
    Converged,
    /// It spent its budget without meeting its tolerance.
    NotConverged,
    /// It is still going, was stopped, or is only one shard.
    Unfinished,
}

impl Estimate {
    /// One with no caveat, from a run that has not ended.
    pub(super) fn new(value: f64, std_error: f64, method: Method) -> Self {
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

    /// An interval that holds the true value in the fraction `level` of runs. It uses Student's
    /// t, or a binomial interval for darts.
    ///
    /// # Errors
    /// `level` must lie strictly between 0 and 1.
    ///
    /// ```
    /// let estimate = mcquad::estimate_pi(10_000, &mut rand::rng())?;
    /// let interval = estimate.confidence_interval(0.95)?;
    /// assert!(interval.contains(&estimate.value()));
    /// assert!(estimate.confidence_interval(95.0).is_err());
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn confidence_interval(&self, level: f64) -> Result<RangeInclusive<f64>, Error> {
        check_level(level)?;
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
