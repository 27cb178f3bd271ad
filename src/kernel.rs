//! Points in, raw values out: the only part of a run that is compiled for each integrand.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::accumulate::Tally;
use crate::batch::{Points, Values};
use crate::points::{Independent, WyRand};
use crate::problem::{OWN_DRAWS, Problem};
use crate::{Error, Output};

/// An estimator in the form that a run evaluates, from
/// [`Estimator::kernel`](crate::Estimator::kernel). An estimator that wraps a built-in one can
/// pass it on, and so keep that one's method and speed.
///
/// ```
/// use mcquad::{Estimator, Integral, Kernel, rand};
/// use mcquad::rand::Rng;
///
/// struct Square(Integral<fn(f64) -> f64>);
///
/// impl Estimator for Square {
///     fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
///         self.0.sample(rng)
///     }
///
///     fn kernel(&self) -> Kernel<'_> {
///         self.0.kernel()
///     }
/// }
///
/// let square = Square(Integral::new((|x| x * x) as fn(f64) -> f64, 0.0, 1.0)?);
/// assert!(square.estimate(10_000, &mut rand::rng())?.std_error() < 1e-6);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub struct Kernel<'a, Y = f64> {
    pub(crate) evaluator: Evaluator<'a>,
    output: PhantomData<Y>,
}

/// A kernel with its output type erased, as the engine sees it.
pub(crate) struct Evaluator<'a> {
    pub problem: &'a Problem,
    pub outputs: usize,
    routines: Box<dyn Routines + 'a>,
}

trait Routines {
    fn evaluate(&self, points: Points, values: &mut Values) -> Result<(), Error>;
    fn fused(&self, points: &Independent, samples: Range<u64>) -> Option<Tally>;
}

impl<E, T> Routines for (E, T)
where
    E: Fn(Points, &mut Values) -> Result<(), Error>,
    T: Fn(&Independent, Range<u64>) -> Option<Tally>,
{
    fn evaluate(&self, points: Points, values: &mut Values) -> Result<(), Error> {
        self.0(points, values)
    }

    fn fused(&self, points: &Independent, samples: Range<u64>) -> Option<Tally> {
        self.1(points, samples)
    }
}

impl Evaluator<'_> {
    pub(crate) fn evaluate(&self, points: Points, values: &mut Values) -> Result<(), Error> {
        self.routines.evaluate(points, values)
    }

    /// The tally of a block of points that need no transform, drawn, evaluated and summed in one
    /// loop, to the bits that the pipeline gives. There is none if the kernel has no such loop, or
    /// if it met a bad value, which the pipeline then finds and names.
    pub(crate) fn fused(&self, points: &Independent, samples: Range<u64>) -> Option<Tally> {
        self.routines.fused(points, samples)
    }
}

impl<'a, Y: Output> Kernel<'a, Y> {
    pub(crate) fn new(
        problem: &'a Problem,
        evaluate: impl Fn(Points, &mut Values) -> Result<(), Error> + 'a,
    ) -> Self {
        Self::with_fused(problem, evaluate, |_, _| None)
    }

    /// See [`Evaluator::fused`].
    pub(crate) fn with_fused(
        problem: &'a Problem,
        evaluate: impl Fn(Points, &mut Values) -> Result<(), Error> + 'a,
        fused: impl Fn(&Independent, Range<u64>) -> Option<Tally> + 'a,
    ) -> Self {
        let outputs = problem.batched.unwrap_or(Y::LEN.max(1));
        let evaluator = Evaluator { problem, outputs, routines: Box::new((evaluate, fused)) };
        Self { evaluator, output: PhantomData }
    }

    /// For an estimator that draws its own numbers. Each sample has a generator of its own.
    pub(crate) fn of_draws(draw: impl Fn(&mut WyRand) -> Result<Y, Error> + 'a) -> Self {
        const {
            assert!(
                Y::LEN > 0,
                "return an f64 or an array, or else pass on an `Integral`'s `kernel()`"
            )
        };
        Self::new(&OWN_DRAWS, move |points, values| {
            let seeds = &points.row(0)[..values.len];
            try_fill(
                values,
                #[inline(always)]
                |sample| draw(&mut WyRand::new(seeds[sample].to_bits())),
            )
        })
    }

    pub(crate) fn problem(&self) -> &'a Problem {
        self.evaluator.problem
    }
}

/// Writes each sample's value, up to the first that fails.
#[inline(always)]
pub(crate) fn try_fill<Y: Output, E>(
    values: &mut Values,
    mut draw: impl FnMut(usize) -> Result<Y, E>,
) -> Result<(), E> {
    let (len, stride) = (values.len, values.stride);
    let rows = &mut values.rows[..Y::LEN.saturating_sub(1) * stride + len];
    for sample in 0..len {
        let value = draw(sample)?;
        (0..Y::LEN).for_each(|output| rows[output * stride + sample] = value.score(output));
    }
    Ok(())
}

impl<Y> fmt::Debug for Kernel<'_, Y> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Kernel").finish_non_exhaustive()
    }
}
