//! What one sample can score: a number, or several.

use std::fmt::{Debug, Display};

use crate::report::Summary;
use crate::{Estimate, Estimates};

pub(crate) mod sealed {
    use super::Summary;

    pub trait Scores: Copy {
        type Report;
        const LEN: usize;
        const NAN: Self;

        fn map_scores(self, change: impl Fn(f64) -> f64) -> Self;

        fn score(&self, output: usize) -> f64;

        fn estimate(summary: Summary) -> Self::Report;
    }

    pub trait Value {
        const IS_PREDICATE: bool = false;
    }
}

/// The score of one sample: `f64`, which gives an [`Estimate`], or `[f64; K]`, which gives
/// [`Estimates`].
///
/// ```
/// use mcquad::{Estimator, Expectation};
/// use rand_distr::Exp1;
///
/// let moments = Expectation::new(|x: f64| [x, x * x], Exp1).estimate(100_000, &mut rand::rng())?;
/// assert!((moments[1].value() - 2.0).abs() < 0.2);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub trait Output: sealed::Scores<Report = <Self as Output>::Estimate> + 'static {
    /// What a run returns.
    type Estimate: Clone + Debug + Display + PartialEq + Send + Sync;
}

impl Output for f64 {
    type Estimate = Estimate;
}

impl sealed::Scores for f64 {
    type Report = Estimate;
    const LEN: usize = 1;
    const NAN: Self = f64::NAN;

    #[inline(always)]
    fn map_scores(self, change: impl Fn(f64) -> f64) -> Self {
        change(self)
    }

    #[inline(always)]
    fn score(&self, _: usize) -> f64 {
        *self
    }

    fn estimate(summary: Summary) -> Estimate {
        summary.readings[0].estimate
    }
}

impl<const K: usize> Output for [f64; K] {
    type Estimate = Estimates<K>;
}

impl<const K: usize> sealed::Scores for [f64; K] {
    type Report = Estimates<K>;
    const LEN: usize = {
        assert!(K > 0, "an integrand needs at least one output");
        K
    };
    const NAN: Self = [f64::NAN; K];

    #[inline(always)]
    fn map_scores(self, change: impl Fn(f64) -> f64) -> Self {
        self.map(change)
    }

    #[inline(always)]
    fn score(&self, output: usize) -> f64 {
        self[output]
    }

    fn estimate(summary: Summary) -> Estimates<K> {
        Estimates::new(summary)
    }
}

/// What an integrand may return: an [`Output`], an `f32`, or a `bool` that counts as 0 or 1.
///
/// ```
/// use mcquad::Value;
///
/// assert_eq!((true.widen(), 0.5f32.widen()), (1.0, 0.5));
/// ```
pub trait Value: sealed::Value {
    /// The type in which it is summed.
    type Output: Output;

    /// The same number, in that type.
    fn widen(self) -> Self::Output;
}

impl<T: Output> sealed::Value for T {}
impl sealed::Value for f32 {}
impl sealed::Value for bool {
    const IS_PREDICATE: bool = true;
}

impl<T: Output> Value for T {
    type Output = T;

    #[inline(always)]
    fn widen(self) -> T {
        self
    }
}

impl Value for f32 {
    type Output = f64;

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Value for bool {
    type Output = f64;

    #[inline(always)]
    fn widen(self) -> f64 {
        if self { 1.0 } else { 0.0 }
    }
}
