//! The estimator behind `integrate` and `integrate_nd`.

use std::fmt;

use rand::Rng;

use super::integrand::Integrand;
use crate::methods::vegas;
use crate::{Domain, DomainOf, Error, Estimator, Kernel, Method, Output, Value, VegasMap};

/// An integral, by the best [`Method`] for it. Every method is unbiased for the integral.
///
/// One dimension uses [`Method::Adaptive`], unless it takes a logarithm. In more, a sixth to a half
/// of the budget (less of a large one) finds where the mass is and tries each method, and the winner
/// measures on fresh points. A fresh run spends from 0.9 n to n evaluations. Under 100, the points are
/// independent.
///
/// ```
/// use mcquad::{Integral, Run};
///
/// let integral = Integral::new(|x| x.exp(), 0.0, 1.0)?;
/// let estimate = Run::new(1_000_000).rel_tol(1e-8).estimate(&integral)?;
/// assert!((estimate.value() - 1f64.exp_m1()).abs() < 1e-7);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct Integral<F, D = (f64, f64)>(pub(super) Integrand<F, D>);

impl<F: Fn(f64) -> f64> Integral<F> {
    /// The integral of `f` from `a` to `b`.
    ///
    /// # Errors
    /// No bound may be NaN, and unequal bounds must have a number between them.
    pub fn new(f: F, a: f64, b: f64) -> Result<Self, Error> {
        Self::automatic(f, (a, b))
    }
}

impl<F: Fn(f32) -> f32> Integral<F, (f32, f32)> {
    /// As [`new`](Integral::new), for an `f32` integrand. Sums are still kept in `f64`.
    ///
    /// ```
    /// use mcquad::{Estimator, Integral, rand};
    ///
    /// let estimate = Integral::new_f32(|x| x.sqrt(), 0.0, 1.0)?.estimate(10_000, &mut rand::rng())?;
    /// assert!((estimate.value() - 2.0 / 3.0).abs() < 1e-5);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn new_f32(f: F, a: f32, b: f32) -> Result<Self, Error> {
        Self::automatic(f, (a, b))
    }
}

impl<F, D: Domain> Integral<F, D> {
    pub(crate) fn automatic(f: F, bounds: D) -> Result<Self, Error> {
        let mut integrand = Integrand::new(f, bounds)?;
        integrand.problem.method = None;
        Ok(Self(integrand))
    }

    /// As [`new`](Integral::new), over any [`Domain`] of 1 to 100,000 dimensions. See [`Method`]
    /// for an example.
    pub fn over(f: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F>,
    {
        Self::automatic(f, bounds)
    }

    /// As [`over`](Self::over), for `K` integrals that share each evaluation. See
    /// [`Estimates`](crate::Estimates) for an example.
    pub fn several<const K: usize>(f: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F, [f64; K]>,
    {
        Self::automatic(f, bounds)
    }

    /// The logarithm of the integral of exp(`ln_f`), for an integrand that floats cannot hold, such
    /// as a likelihood. `ln_f` may be −∞. Tolerances apply to the logarithm, so use `abs_tol`.
    ///
    /// # Errors
    /// Each side's bounds must rise, and there may be up to 1,023 dimensions. A run needs at least
    /// 100 evaluations, and the peak of `ln_f` must lie within ±10⁸.
    ///
    /// ```
    /// use mcquad::{Estimator, Integral, rand};
    ///
    /// let ln_f = |[x, y]: [f64; 2]| -9000.0 - ((x - 500.0).powi(2) + (y - x).powi(2)) / 2.0;
    /// let plane = [(f64::NEG_INFINITY, f64::INFINITY); 2];
    /// let evidence = Integral::ln(ln_f, plane)?.estimate(20_000, &mut rand::rng())?;
    /// assert!((evidence.value() - (std::f64::consts::TAU.ln() - 9000.0)).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn ln(ln_f: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F>,
    {
        let mut integrand = Integrand::new(ln_f, bounds)?;
        integrand.problem.take_logarithm()?;
        Ok(Self(integrand))
    }

    /// Names the method, in place of the automatic choice or a map. A run gives an error for
    /// [`Method::Adaptive`] in more than one dimension.
    #[must_use]
    pub fn method(mut self, method: Method) -> Self {
        (self.0.problem.method, self.0.problem.map) = (Some(method), None);
        self
    }

    /// Trains a VEGAS map on at most `n` evaluations, for [`with_map`](Self::with_map).
    ///
    /// # Errors
    /// `n` must be at least 500, and the integrand finite.
    pub fn train<Y: Output, R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<VegasMap, Error>
    where
        Self: Estimator<Y>,
    {
        vegas::train(&self.kernel().evaluator, n, || rng.next_u64())
    }

    /// Uses [`Method::Vegas`] with a map that is already trained, so nearly all the budget measures.
    ///
    /// # Errors
    /// The map must have as many dimensions as this integral.
    ///
    /// ```
    /// use mcquad::{Estimator, Integral, rand};
    ///
    /// let peak = |width: f64| {
    ///     let f = move |[x, y]: [f64; 2]| (-(x * x + y * y) / width).exp() / width;
    ///     Integral::over(f, [(-1.0, 1.0); 2])
    /// };
    /// let map = peak(0.010)?.train(10_000, &mut rand::rng())?;
    /// let similar = peak(0.008)?.with_map(map)?.estimate(100_000, &mut rand::rng())?;
    /// assert!((similar.value() - std::f64::consts::PI).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn with_map(mut self, map: VegasMap) -> Result<Self, Error> {
        if map.dimension() != self.0.problem.axes.len() {
            return Err(Error::invalid(
                "map.dimension()",
                map.dimension(),
                "the integral has another dimension",
            ));
        }
        (self.0.problem.method, self.0.problem.map) = (Some(Method::Vegas), Some(map));
        Ok(self)
    }
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value> Estimator<V::Output> for Integral<F, D> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> V::Output {
        self.0.sample(rng)
    }

    fn kernel(&self) -> Kernel<'_, V::Output> {
        Kernel::new(&self.0.problem, |points, values| self.0.evaluate(points, values))
    }
}

impl<F, D> fmt::Debug for Integral<F, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Integral").field(&self.0).finish()
    }
}
