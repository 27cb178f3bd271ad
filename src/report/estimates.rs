//! The result of a run with several outputs.

use std::ops::Deref;

use super::{Estimate, EstimateVec};
use crate::Error;

/// One [`Estimate`] for each output, and their covariance. It dereferences to the array,
/// so `let [a, b] = *estimates` takes it apart.
///
/// ```
/// use mcquad::{Estimator, Integral, rand};
///
/// // The centre of mass of a rod whose density is x.
/// let rod = Integral::several(|x| [x * x, x], (0.0, 1.0))?.estimate(10_000, &mut rand::rng())?;
/// assert!((rod[1].value() - 0.5).abs() < 1e-6);
/// assert!((rod.ratio(0, 1)?.value() - 2.0 / 3.0).abs() < 1e-6);
/// assert_eq!(rod.covariance()[1][1], rod[1].std_error().powi(2));
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Estimates<const K: usize>(pub(crate) EstimateVec);

/// An array that is built on the heap, since a large one would overflow a thread's stack.
fn boxed<T, const K: usize>(item: impl FnMut(usize) -> T) -> Box<[T; K]> {
    Vec::from_iter((0..K).map(item)).try_into().unwrap_or_else(|_| unreachable!("it has K items"))
}

impl<const K: usize> Estimates<K> {
    /// The covariance matrix of the values. Its diagonal holds the squared standard errors.
    ///
    /// An entry is NaN if it is not known: after a single sample, or in a running estimate from the
    /// set-up.
    pub fn covariance(&self) -> Box<[[f64; K]; K]> {
        boxed(|i| std::array::from_fn(|j| self.0.covariance_within(i, j)))
    }

    /// One output divided by another, with an error bar that allows for their covariance. Its
    /// caveat comes from theirs, and cannot tell if a few samples dominate only their difference.
    /// If the covariance is not known, the error bar is the widest that any would give.
    ///
    /// # Errors
    /// Both must be outputs, and the denominator's value must not be zero.
    pub fn ratio(&self, numerator: usize, denominator: usize) -> Result<Estimate, Error> {
        self.0.ratio(numerator, denominator)
    }
}

impl<const K: usize> Deref for Estimates<K> {
    type Target = [Estimate; K];

    fn deref(&self) -> &[Estimate; K] {
        self.0.first_chunk().expect("it has K outputs")
    }
}
