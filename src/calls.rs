//! The one-line calls.

use rand::Rng;
use rand_distr::Distribution;

use crate::{DomainOf, Error, Estimate, Estimator, Expectation, Integral, instances};

/// Estimates π by throwing `n` darts at a quarter circle.
///
/// # Errors
/// `n` must not be zero.
///
/// ```
/// let pi = mcquad::estimate_pi(1_000_000, &mut mcquad::rand::rng())?;
/// assert!((pi.value() - std::f64::consts::PI).abs() < 0.02);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn estimate_pi<R: Rng + ?Sized>(n: u64, rng: &mut R) -> Result<Estimate, Error> {
    instances::pi().estimate(n, rng)
}

/// Integrates `f` from `a` to `b` with at most `n` evaluations, by [`Integral`]. It seeds itself.
///
/// It uses [`Method::Adaptive`](crate::Method::Adaptive), which finds the scale of `f` and closes in
/// on its peaks, jumps and poles. What accuracy does not need of `n` goes into looking for narrower ones.
///
/// The bounds may be reversed or infinite. `f` is never called on them, so it may be singular there.
///
/// # Errors
/// `n` must not be zero, and no bound may be NaN. `f` must be finite wherever it is sampled, except
/// beyond a long stretch in which it is negligible, in a sliver at a bound or at zero, or on one lone
/// float. With `n` under 100 there are no such exceptions.
///
/// ```
/// let root_pi = mcquad::integrate(|x| (-x * x).exp(), f64::NEG_INFINITY, f64::INFINITY, 10_000)?;
/// assert!((root_pi.value().powi(2) - std::f64::consts::PI).abs() < 1e-9);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn integrate<F: Fn(f64) -> f64>(f: F, a: f64, b: f64, n: u64) -> Result<Estimate, Error> {
    integrate_with_rng(f, a, b, n, &mut rand::rng())
}

/// As [`integrate`], keyed from `rng`. The same seed gives the same bits.
///
/// ```
/// use mcquad::rand::{SeedableRng, rngs::StdRng};
///
/// let run = || mcquad::integrate_with_rng(|x| x.ln(), 0.0, 1.0, 1_000, &mut StdRng::seed_from_u64(7));
/// assert_eq!(run()?, run()?);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn integrate_with_rng<F: Fn(f64) -> f64, R: Rng + ?Sized>(
    f: F,
    a: f64,
    b: f64,
    n: u64,
    rng: &mut R,
) -> Result<Estimate, Error> {
    Integral::new(f, a, b)?.estimate(n, rng)
}

/// Integrates `f` over a [`Domain`](crate::Domain) with at most `n` evaluations. It picks its own method, as
/// [`Integral`] describes, and seeds itself.
///
/// # Errors
/// Those of [`integrate`], and there must be from 1 to 100,000 dimensions. In more than one, `f`
/// must be finite at every sample, unless [`Method::Peaks`](crate::Method::Peaks) finds it negligible there.
///
/// ```
/// let estimate = mcquad::integrate_nd(|[x, y, z]| x * y * z, [(0.0, 2.0); 3], 100_000)?;
/// assert!((estimate.value() - 8.0).abs() < 0.01);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn integrate_nd<F, D: DomainOf<F>>(f: F, bounds: D, n: u64) -> Result<Estimate, Error> {
    integrate_nd_with_rng(f, bounds, n, &mut rand::rng())
}

/// As [`integrate_nd`], keyed from `rng`. The same seed gives the same bits.
///
/// ```
/// let bounds = vec![(0.0, 1.0); 30];
/// let estimate = mcquad::integrate_nd_with_rng(|x| x.iter().sum(), &bounds, 10_000, &mut mcquad::rand::rng())?;
/// assert!((estimate.value() - 15.0).abs() < 0.05);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn integrate_nd_with_rng<F, D: DomainOf<F>, R: Rng + ?Sized>(
    f: F,
    bounds: D,
    n: u64,
    rng: &mut R,
) -> Result<Estimate, Error> {
    Integral::automatic(
        #[inline(always)]
        |point: D::Point<'_>| D::call(&f, point),
        bounds,
    )?
    .estimate(n, rng)
}

/// The mean of `f` over `n` independent draws from any distribution, discrete or multivariate too.
///
/// # Errors
/// `n` must not be zero, and `f` must be finite at every draw.
///
/// ```
/// use mcquad::rand_distr::UnitDisc;
///
/// let radius = mcquad::expectation(|[x, y]: [f64; 2]| x.hypot(y), UnitDisc, 100_000, &mut mcquad::rand::rng())?;
/// assert!((radius.value() - 2.0 / 3.0).abs() < 0.01);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub fn expectation<T, F: Fn(T) -> f64, D: Distribution<T>, R: Rng + ?Sized>(
    f: F,
    distribution: D,
    n: u64,
    rng: &mut R,
) -> Result<Estimate, Error> {
    Expectation::new(f, distribution).estimate(n, rng)
}
