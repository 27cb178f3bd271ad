//! The one error type.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// Why no estimate could be made. Its message names the cause.
///
/// ```
/// let error = mcquad::integrate(|x| x, 0.0, f64::NAN, 1_000).unwrap_err();
/// assert_eq!(error.to_string(), "b = NaN is invalid: a bound must be a number");
/// ```
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// An argument or a setting is outside its range.
    InvalidArgument {
        /// Which one, such as `n` or `bounds[2].0`.
        name: String,
        /// What was passed.
        value: String,
        /// The rule that it breaks.
        rule: &'static str,
    },
    /// The integrand was NaN or infinite at a sampled point.
    NotFinite {
        /// The point.
        x: Vec<f64>,
        /// The integrand's value there.
        value: f64,
    },
    /// An estimator that draws its own random numbers scored NaN or infinity.
    NotFiniteSample {
        /// The sample's position in the run, from zero.
        index: u64,
        /// Its score.
        value: f64,
    },
    /// A histogram's observable was NaN where the integrand was not zero.
    NanObservable {
        /// The point.
        x: Vec<f64>,
    },
    /// A batched integrand failed. [`source`](std::error::Error::source) gives its own error.
    #[non_exhaustive]
    Integrand {
        #[doc(hidden)]
        source: Source,
    },
    /// The integrand left the hit-or-miss box.
    OutsideBox {
        /// The point.
        x: Vec<f64>,
        /// The integrand's value there.
        value: f64,
        /// The floor of the box.
        y_min: f64,
        /// The ceiling of the box.
        y_max: f64,
    },
    /// The result, or a weighted sample of it, is too large for an `f64`.
    Overflow,
    /// The result is not zero, but too small for an `f64`. One of several outputs becomes zero instead.
    Underflow,
    /// The caller's generator, asked for every number, kept returning the same one.
    StuckGenerator,
    /// A checkpoint or a set of shards cannot be used, for the reason given.
    Checkpoint(String),
}

/// An integrand's own error, in a form that can be cloned and compared.
#[derive(Clone)]
pub struct Source(Arc<dyn std::error::Error + Send + Sync>);

impl Source {
    pub(crate) fn new(error: Box<dyn std::error::Error + Send + Sync>) -> Self {
        Self(error.into())
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

// It is only ever read, so a panic cannot leave it half changed.
impl UnwindSafe for Source {}
impl RefUnwindSafe for Source {}

impl Error {
    pub(crate) fn invalid(name: &str, value: impl fmt::Debug, rule: &'static str) -> Self {
        Self::InvalidArgument { name: name.to_owned(), value: format!("{value:?}"), rule }
    }
}

fn point(x: &[f64]) -> String {
    /// This many coordinates fill a few lines of a terminal.
    const SHOWN: usize = 12;
    match x {
        [only] => format!("{only:?}"),
        _ if x.len() > SHOWN => format!("{:?} and {} more", &x[..SHOWN], x.len() - SHOWN),
        _ => format!("{x:?}"),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidArgument { name, value, rule } => {
                write!(out, "{name} = {value} is invalid: {rule}")
            }
            Self::NotFinite { x, value } => {
                write!(out, "f(x) = {value} at x = {}: the integrand must be finite", point(x))?;
                // Past here e²ˣ overflows, which is how most formulas fail on an infinite range.
                let is_far_out = value.is_nan() && x.iter().any(|x| x.abs() > 350.0);
                out.write_str(if is_far_out { " (does a part of it overflow there?)" } else { "" })
            }
            Self::NotFiniteSample { index, value } => {
                write!(out, "sample {index} scored {value}: every score must be finite")
            }
            Self::NanObservable { x } => {
                write!(out, "the observable is NaN at x = {}: it fits no bin", point(x))
            }
            Self::Integrand { source } => write!(out, "the integrand failed: {}", source.0),
            Self::OutsideBox { x, value, y_min, y_max } => write!(
                out,
                "f(x) = {value:?} at x = {} is outside the box from y_min = {y_min:?} to y_max = {y_max:?}",
                point(x)
            ),
            Self::Overflow => out.write_str("the result overflows f64: rescale the integrand"),
            Self::Underflow => out.write_str("the result underflows f64: rescale the integrand"),
            Self::StuckGenerator => out.write_str("the generator keeps returning the same number"),
            Self::Checkpoint(reason) => write!(out, "unusable checkpoint: {reason}"),
        }
    }
}

/// The message, since `unwrap` and `main` print this, and a point may have 100,000 coordinates.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Integrand { source } = self { Some(&*source.0) } else { None }
    }
}
