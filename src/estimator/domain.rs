//! What can be integrated over, and the form in which the integrand gets its point.

use num_traits::{AsPrimitive, Float};

use super::Value;
use super::loops::{evaluate_arrays, evaluate_slices};
use crate::Error;
use crate::batch::{Points, Values};
use crate::problem::Problem;

pub(super) mod sealed {
    use super::{Error, Points, Problem, Value, Values};

    pub trait Bounds {
        type Argument<'a>;
        /// The dimension if the type fixes it, and otherwise `usize::MAX`.
        const AXES: usize = usize::MAX;

        fn problem(&self) -> Result<Problem, Error>;

        /// The point with these coordinates, as the integrand takes it.
        fn point(x: &[f64]) -> Self::Argument<'_>;

        /// Writes the value of `f` at each point.
        fn evaluate<V: Value>(
            points: Points,
            values: &mut Values,
            f: impl Fn(Self::Argument<'_>) -> V,
        );
    }
}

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
pub trait Domain: for<'a> sealed::Bounds<Argument<'a> = <Self as Domain>::Point<'a>> {
    /// The integrand's argument.
    type Point<'a>;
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
    /// Calls `f`, where only this trait says that it can be called.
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
}

impl<T: Float + Into<f64> + 'static> sealed::Bounds for (T, T)
where
    f64: AsPrimitive<T>,
{
    type Argument<'a> = T;
    const AXES: usize = 1;

    fn problem(&self) -> Result<Problem, Error> {
        Problem::interval(*self)
    }

    #[inline(always)]
    fn point(x: &[f64]) -> Self::Argument<'_> {
        x[0].as_()
    }

    fn evaluate<V: Value>(
        points: Points,
        values: &mut Values,
        f: impl Fn(Self::Argument<'_>) -> V,
    ) {
        evaluate_arrays(
            points,
            values,
            #[inline(always)]
            |[x]: [f64; 1]| f(x.as_()),
        );
    }
}

impl<const D: usize> Domain for [(f64, f64); D] {
    type Point<'a> = [f64; D];
}

impl<const D: usize> sealed::Bounds for [(f64, f64); D] {
    type Argument<'a> = [f64; D];
    const AXES: usize = D;

    fn problem(&self) -> Result<Problem, Error> {
        Problem::boxed(self)
    }

    #[inline(always)]
    fn point(x: &[f64]) -> [f64; D] {
        std::array::from_fn(|axis| x[axis])
    }

    fn evaluate<V: Value>(
        points: Points,
        values: &mut Values,
        f: impl Fn(Self::Argument<'_>) -> V,
    ) {
        evaluate_arrays(points, values, f);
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
        }

        impl<$($generics)*> sealed::Bounds for $bounds {
            type Argument<'a> = &'a [f64];

            fn problem(&self) -> Result<Problem, Error> {
                $problem(self)
            }

            fn point(x: &[f64]) -> Self::Argument<'_> {
                x
            }

            fn evaluate<V: Value>(points: Points, values: &mut Values, f: impl Fn(Self::Argument<'_>) -> V) {
                // The compiler can vectorise a loop over a short slice only if it knows the length.
                match points.dimension {
                    2 => evaluate_arrays(points, values, #[inline(always)] |x: [f64; 2]| f(&x)),
                    3 => evaluate_arrays(points, values, #[inline(always)] |x: [f64; 3]| f(&x)),
                    4 => evaluate_arrays(points, values, #[inline(always)] |x: [f64; 4]| f(&x)),
                    _ => evaluate_slices(points, values, f),
                }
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
