//! What one sample can score: a number, or several.

use std::fmt::{Debug, Display};

use crate::problem::Problem;
use crate::report::Summary;
use crate::{Estimate, EstimateVec, Estimates, Histogram};

pub(crate) mod sealed {
    use super::{Problem, Summary};

    pub trait Scores: Clone {
        type Report;
        /// Zero if the type alone does not say how to tally it.
        const LEN: usize;
        const NAN: Self;

        fn map_scores(self, change: impl Fn(f64) -> f64) -> Self;

        fn score(&self, output: usize) -> f64;

        fn estimate(summary: Summary, problem: &Problem) -> Self::Report;
    }

    pub trait Value {
        const IS_PREDICATE: bool = false;
    }
}

/// The score of one sample: `f64`, which gives an [`Estimate`], or `[f64; K]`, which gives
/// [`Estimates`].
///
/// Two more belong to [`Integral`](crate::Integral) alone: `Vec<f64>` gives the [`EstimateVec`] of a
/// batched integrand, and a value with its observable gives a [`Histogram`].
///
/// ```
/// use mcquad::{Estimator, Expectation, rand};
/// use mcquad::rand_distr::Exp1;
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

    fn estimate(summary: Summary, _: &Problem) -> Estimate {
        summary.outputs[0].estimate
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

    fn estimate(summary: Summary, _: &Problem) -> Estimates<K> {
        Estimates(summary.into())
    }
}

impl Output for Vec<f64> {
    type Estimate = EstimateVec;
}

impl sealed::Scores for Vec<f64> {
    type Report = EstimateVec;
    const LEN: usize = 0;
    const NAN: Self = Vec::new();

    fn map_scores(self, change: impl Fn(f64) -> f64) -> Self {
        self.into_iter().map(change).collect()
    }

    fn score(&self, output: usize) -> f64 {
        self[output]
    }

    fn estimate(summary: Summary, _: &Problem) -> EstimateVec {
        summary.into()
    }
}

impl Output for (f64, f64) {
    type Estimate = Histogram;
}

impl sealed::Scores for (f64, f64) {
    type Report = Histogram;
    const LEN: usize = 0;
    const NAN: Self = (f64::NAN, f64::NAN);

    fn map_scores(self, change: impl Fn(f64) -> f64) -> Self {
        (change(self.0), self.1)
    }

    fn score(&self, _: usize) -> f64 {
        self.0
    }

    fn estimate(summary: Summary, problem: &Problem) -> Histogram {
        Histogram::new(summary, problem.edges.as_ref().expect("only a histogram scores a pair"))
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
