//! What can be integrated over, and the form in which the integrand gets its point.

use num_traits::{AsPrimitive, Float};

use crate::Error;
use crate::batch::{Batch, FiniteWatch, transpose};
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

    /// Scores each sample of the batch from the value of `f` there, which must be finite.
    #[doc(hidden)]
    fn evaluate<V: Value>(
        batch: &mut Batch<'_>,
        f: &impl Fn(Self::Point<'_>) -> V,
    ) -> Result<(), Error>;
}

/// Holds for a [`Domain`] when `F: Fn(Self::Point<'_>) -> V`.
///
/// Stated this way round, the compiler reads the bounds before it checks the integrand, and so
/// accepts an `impl Fn` as well as a closure. In a function of your own that is generic over the
/// domain, write the `Fn` bound itself.
///
/// ```
/// fn over_unit_square(f: impl Fn([f64; 2]) -> f64) -> Result<mcquad::Estimate, mcquad::Error> {
///     mcquad::integrate_nd(f, [(0.0, 1.0); 2], 10_000)
/// }
/// assert!((over_unit_square(|[x, y]| x + y)?.value() - 1.0).abs() < 1e-3);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub trait DomainOf<F, V = f64>: Domain {
    #[doc(hidden)]
    fn call(f: &F, point: Self::Point<'_>) -> V;
}

impl<D: Domain, F: Fn(D::Point<'_>) -> V, V> DomainOf<F, V> for D {
    #[inline(always)]
    fn call(f: &F, point: Self::Point<'_>) -> V {
        f(point)
    }
}

impl<T: Float + Into<f64> + 'static> Domain for (T, T)
where
    f64: AsPrimitive<T>,
{
    type Point<'a> = T;

    fn problem(&self) -> Result<Problem, Error> {
        Problem::interval(*self)
    }

    fn evaluate<V: Value>(
        batch: &mut Batch<'_>,
        f: &impl Fn(Self::Point<'_>) -> V,
    ) -> Result<(), Error> {
        evaluate_arrays(
            batch,
            #[inline(always)]
            |[x]: [f64; 1]| f(x.as_()),
        )
    }
}

impl<const D: usize> Domain for [(f64, f64); D] {
    type Point<'a> = [f64; D];

    fn problem(&self) -> Result<Problem, Error> {
        Problem::boxed(self)
    }

    fn evaluate<V: Value>(
        batch: &mut Batch<'_>,
        f: &impl Fn(Self::Point<'_>) -> V,
    ) -> Result<(), Error> {
        evaluate_arrays(batch, f)
    }
}

/// Scores each sample from its `value`. It is a plain loop, which the compiler turns into vector
/// code when the integrand is arithmetic.
#[inline(always)]
fn score_each<Y: Output>(
    scores: &mut [Y],
    weights: &[f64],
    centres: &[f64],
    watch: &mut FiniteWatch,
    value: impl Fn(usize) -> Y,
) {
    let (is_weighted, mut seen) = (!weights.is_empty(), *watch);
    let (weights, mut centre) =
        (if is_weighted { &weights[..scores.len()] } else { weights }, Y::NAN);
    centre.scores().copy_from_slice(centres);
    // An index lets the compiler drop every bounds check.
    for sample in 0..scores.len() {
        let mut score = value(sample);
        for (score, centre) in score.scores().iter_mut().zip(centre.scores()) {
            seen.see(*score);
            if is_weighted {
                *score = (*score - *centre) * weights[sample];
            }
        }
        scores[sample] = score;
    }
    *watch = seen;
}

fn evaluate_arrays<const D: usize, V: Value>(
    batch: &mut Batch<'_>,
    f: impl Fn([f64; D]) -> V,
) -> Result<(), Error> {
    let Batch { rows, stride, weights, centres, .. } = *batch;
    let mut watch = FiniteWatch::default();
    let scores = V::Output::from_scores(batch.scores);
    vectorised!(_ => {
        let mut axes: [&[f64]; D] = [&[]; D];
        for (axis, row) in axes.iter_mut().enumerate() {
            *row = &rows[axis * stride..][..scores.len()];
        }
        score_each(scores, weights, centres, &mut watch, #[inline(always)] |sample| {
            let mut point = [0.0; D];
            for (x, row) in point.iter_mut().zip(&axes) {
                *x = row[sample];
            }
            f(point).widen()
        });
    });
    batch.check(watch)
}

fn evaluate_slices<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(&[f64]) -> V) -> Result<(), Error> {
    let Batch { rows, stride, dimension, weights, centres, .. } = *batch;
    let mut watch = FiniteWatch::default();
    let width = dimension.next_multiple_of(LANES);
    let at_once = (1_024 / width).next_multiple_of(LANES).max(LANES);
    let mut memory = Aligned::new(at_once * width);
    for (part, scores) in V::Output::from_scores(batch.scores).chunks_mut(at_once).enumerate() {
        let points = &mut memory[..scores.len().next_multiple_of(LANES) * width];
        transpose(&rows[part * at_once..], stride, dimension, width, points);
        let weights = weights.get(part * at_once..).unwrap_or_default();
        score_each(scores, weights, centres, &mut watch, |sample| {
            f(&points[sample * width..][..dimension]).widen()
        });
    }
    batch.check(watch)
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

            fn evaluate<V: Value>(batch: &mut Batch<'_>, f: &impl Fn(Self::Point<'_>) -> V) -> Result<(), Error> {
                evaluate_slices(batch, f)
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
