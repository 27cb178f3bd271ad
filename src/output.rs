//! What one sample can score: a number, or several.

use std::fmt::{Debug, Display};

use crate::report::Summary;
use crate::{Estimate, Estimates};

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl<const K: usize> Sealed for [f64; K] {}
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
pub trait Output: sealed::Sealed + Copy {
    /// What a run returns.
    type Estimate: Copy + Debug + Display + PartialEq + Send + Sync;

    #[doc(hidden)]
    const LEN: usize;

    #[doc(hidden)]
    const NAN: Self;

    #[doc(hidden)]
    fn from_scores(scores: &mut [f64]) -> &mut [Self];

    #[doc(hidden)]
    fn scores(&mut self) -> &mut [f64];

    #[doc(hidden)]
    fn estimate(summary: Summary) -> Self::Estimate;
}

impl Output for f64 {
    type Estimate = Estimate;
    const LEN: usize = 1;
    const NAN: Self = f64::NAN;

    #[inline(always)]
    fn from_scores(scores: &mut [f64]) -> &mut [Self] {
        scores
    }

    #[inline(always)]
    fn scores(&mut self) -> &mut [f64] {
        std::slice::from_mut(self)
    }

    fn estimate(mut summary: Summary) -> Estimate {
        summary.estimates.swap_remove(0)
    }
}

impl<const K: usize> Output for [f64; K] {
    type Estimate = Estimates<K>;
    const LEN: usize = {
        assert!(K > 0, "an integrand needs at least one output");
        K
    };
    const NAN: Self = [f64::NAN; K];

    #[inline(always)]
    fn from_scores(scores: &mut [f64]) -> &mut [Self] {
        scores.as_chunks_mut().0
    }

    #[inline(always)]
    fn scores(&mut self) -> &mut [f64] {
        self
    }

    fn estimate(summary: Summary) -> Estimates<K> {
        Estimates::new(summary)
    }
}

/// What an integrand may return. It is widened to `f64` before any sum.
pub trait Value {
    type Output: Output;
    fn widen(self) -> Self::Output;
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
