//! What can be integrated over, and the form in which the integrand gets its point.

use num_traits::{AsPrimitive, Float};

use crate::Error;
use crate::batch::Batch;
use crate::output::{Output, Value};
use crate::problem::Problem;
use crate::simd::*;

/// Bounds to integrate over. Any side may be reversed or infinite.
///
/// | Bounds | The integrand takes |
/// |---|---|
/// | `(a, b)` | `f64`, or `f32` |
/// | `[(f64, f64); D]` | `[f64; D]` |
/// | `&[(f64, f64)]`, a `Vec`, or a reference to an array or a `Vec` | `&[f64]` |
/// | [`Normals`] | `&[f64]` |
///
/// ```
/// use mcquad::integrate_nd;
///
/// let fixed = integrate_nd(|[x, y]| x * y, [(0.0, 1.0), (0.0, 2.0)], 10_000)?;
/// assert!((fixed.value() - 1.0).abs() < 1e-2);
/// let run_time = integrate_nd(|x| x.iter().sum(), vec![(0.0, 1.0); 10], 10_000)?;
/// assert!((run_time.value() - 5.0).abs() < 1e-2);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub trait Domain {
    /// The integrand's argument.
    type Point<'a>;

    #[doc(hidden)]
    fn problem(&self) -> Result<Problem, Error>;

    /// Scores each sample of the batch with the value of `f` there.
    #[doc(hidden)]
    fn evaluate<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(Self::Point<'_>) -> V);
}

impl<T: Float + Into<f64> + 'static> Domain for (T, T)
where
    f64: AsPrimitive<T>,
{
    type Point<'a> = T;

    fn problem(&self) -> Result<Problem, Error> {
        Problem::interval(*self)
    }

    fn evaluate<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(Self::Point<'_>) -> V) {
        evaluate_arrays(
            batch,
            #[inline(always)]
            |[x]: [f64; 1]| f(x.as_()),
        );
    }
}

impl<const D: usize> Domain for [(f64, f64); D] {
    type Point<'a> = [f64; D];

    fn problem(&self) -> Result<Problem, Error> {
        Problem::boxed(self)
    }

    fn evaluate<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(Self::Point<'_>) -> V) {
        evaluate_arrays(batch, f);
    }
}

/// A plain loop, which the compiler turns into vector code when `f` is arithmetic.
fn evaluate_arrays<const D: usize, V: Value>(batch: &mut Batch<'_>, f: impl Fn([f64; D]) -> V) {
    let (rows, stride) = (batch.rows, batch.stride);
    let scores = V::Output::from_scores(batch.scores);
    vectorised!(_ => {
        let rows: [&[f64]; D] = std::array::from_fn(|axis| &rows[axis * stride..][..scores.len()]);
        for (sample, score) in scores.iter_mut().enumerate() {
            let mut point = [0.0; D];
            for axis in 0..D {
                point[axis] = rows[axis][sample];
            }
            *score = f(point).widen();
        }
    });
}

fn evaluate_slices<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(&[f64]) -> V) {
    let (points, scores) = batch.points();
    for (score, point) in V::Output::from_scores(scores).iter_mut().zip(points) {
        *score = f(point).widen();
    }
}

/// This many independent standard normal variables. The "integral" over them is the mean.
///
/// Lattice and Sobol points make this far less noisy than [`expectation`](crate::expectation).
///
/// ```
/// use mcquad::{Normals, integrate_nd};
///
/// let mean = integrate_nd(|z| z.iter().map(|z| z * z).sum(), Normals(20), 100_000)?;
/// assert!((mean.value() - 20.0).abs() < 0.05);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Normals(pub usize);

macro_rules! slice_domains {
    ($([$($generics:tt)*] $bounds:ty: $problem:expr;)*) => {$(
        impl<$($generics)*> Domain for $bounds {
            type Point<'a> = &'a [f64];

            fn problem(&self) -> Result<Problem, Error> {
                $problem(self)
            }

            fn evaluate<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(Self::Point<'_>) -> V) {
                evaluate_slices(batch, f);
            }
        }
    )*};
}

slice_domains! {
    [] &[(f64, f64)]: Problem::boxed;
    [] Vec<(f64, f64)>: Problem::boxed;
    [] &Vec<(f64, f64)>: Problem::boxed;
    [const D: usize] &[(f64, f64); D]: |bounds: &&[_; D]| Problem::boxed(*bounds);
    [] Normals: |normals: &Normals| Problem::normals(normals.0);
}
