//! The textbook count of independent darts in a box.

use super::{Integrand, point_estimator};
use crate::batch::Batch;
use crate::output::Value;
use crate::problem::{Darts, Problem};
use crate::simd::*;
use crate::{Domain, DomainOf, Error};

/// Throws `n` independent darts at a box that holds the graph of `f`.
///
/// A dart between y = 0 and the curve scores 1 above the axis and −1 below it, and the integral
/// is the box's area times the mean score. If the box does not touch the axis, the strip between
/// them is added exactly. Intervals are binomial, so no hits is not taken for certainty.
///
/// ```
/// use mcquad::{Estimator, HitOrMiss};
///
/// let darts = HitOrMiss::new(|x| x, -1.0, 2.0, -1.0, 2.0)?;
/// assert!((darts.estimate(1_000_000, &mut rand::rng())?.value() - 1.5).abs() < 0.05);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct HitOrMiss<F, D = (f64, f64)>(Board<F, D>);

#[derive(Clone)]
struct Board<F, D> {
    integrand: Integrand<F, D>,
    /// `None` when the function is a predicate, and says itself what is a hit.
    heights: Option<(f64, f64)>,
}

impl<F: Fn(f64) -> f64> HitOrMiss<F> {
    /// For the integral of `f` from `a` to `b`, where `y_min` ≤ f ≤ `y_max`.
    ///
    /// # Errors
    /// The box must be finite, with `y_min` below `y_max`. A run fails if `f` leaves it.
    pub fn new(f: F, a: f64, b: f64, y_min: f64, y_max: f64) -> Result<Self, Error> {
        Self::board(f, (a, b), Some((y_min, y_max)))
    }
}

impl<F: Fn(f32) -> f32> HitOrMiss<F, (f32, f32)> {
    /// As [`new`](HitOrMiss::new), for an `f32` integrand.
    pub fn new_f32(f: F, a: f32, b: f32, y_min: f32, y_max: f32) -> Result<Self, Error> {
        Self::board(f, (a, b), Some((y_min.into(), y_max.into())))
    }
}

impl<F, D: Domain> HitOrMiss<F, D> {
    /// As [`new`](HitOrMiss::new), over a box of any dimension.
    ///
    /// ```
    /// use mcquad::{Estimator, HitOrMiss};
    ///
    /// let darts = HitOrMiss::over(|[x, y]| x * y, [(0.0, 1.0); 2], 0.0, 1.0)?;
    /// assert!((darts.estimate(100_000, &mut rand::rng())?.value() - 0.25).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn over(f: F, bounds: D, y_min: f64, y_max: f64) -> Result<Self, Error>
    where
        D: DomainOf<F>,
    {
        Self::board(f, bounds, Some((y_min, y_max)))
    }

    /// For the volume of the part of a finite box where `inside` holds.
    ///
    /// ```
    /// use mcquad::{Estimator, HitOrMiss};
    ///
    /// let triangle = HitOrMiss::region(|[x, y]| x + y < 1.0, [(0.0, 1.0); 2])?;
    /// assert!((triangle.estimate(100_000, &mut rand::rng())?.value() - 0.5).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn region(inside: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F, bool>,
    {
        Self::board(inside, bounds, None)
    }

    fn board(f: F, bounds: D, heights: Option<(f64, f64)>) -> Result<Self, Error> {
        let mut integrand = Integrand::new(f, bounds)?;
        add_darts(&mut integrand.problem, heights)?;
        Ok(Self(Board { integrand, heights }))
    }
}

fn add_darts(problem: &mut Problem, heights: Option<(f64, f64)>) -> Result<(), Error> {
    const FINITE: &str = "darts need a finite box";
    if let Some((name, value)) = &problem.unbounded {
        return Err(Error::invalid(name, value, FINITE));
    }
    let (y_min, y_max) = heights.unwrap_or((0.0, 1.0));
    if let Some((name, value)) =
        [("y_min", y_min), ("y_max", y_max)].into_iter().find(|(_, y)| !y.is_finite())
    {
        return Err(Error::invalid(name, value, FINITE));
    }
    if y_min >= y_max {
        return Err(Error::invalid("(y_min, y_max)", (y_min, y_max), "y_min must be below y_max"));
    }
    problem.volume = problem.volume.times_length(y_min, y_max);
    let baseline = 0f64.clamp(y_min, y_max) / (y_max - y_min);
    problem.darts =
        Some(Darts { has_height: heights.is_some(), baseline, signs: [y_max > 0.0, y_min < 0.0] });
    Ok(())
}

impl<F, D: Domain> Board<F, D> {
    fn score<V: Value>(&self, batch: &mut Batch<'_>) -> Result<(), Error>
    where
        F: Fn(D::Point<'_>) -> V,
    {
        self.integrand.score(batch)?;
        self.heights.map_or(Ok(()), |heights| throw_darts(batch, heights))
    }
}

/// Replaces each value of the integrand with its dart's score.
fn throw_darts(batch: &mut Batch<'_>, (y_min, y_max): (f64, f64)) -> Result<(), Error> {
    let (middle, half, axis) =
        (y_min / 2.0 + y_max / 2.0, y_max / 2.0 - y_min / 2.0, 0f64.clamp(y_min, y_max));
    let heights = batch.row(batch.dimension);
    let is_outside = |value: f64| (value < y_min) | (value > y_max);
    if vectorised!(_ => batch.scores.iter().fold(0, |count, &value| count | u64::from(is_outside(value))))
        > 0
    {
        let sample = batch.scores.iter().position(|&value| is_outside(value)).unwrap_or(0);
        return Err(Error::OutsideBox {
            x: batch.point(sample),
            value: batch.scores[sample],
            y_min,
            y_max,
        });
    }
    vectorised!(_ => for (score, height) in batch.scores.iter_mut().zip(heights) {
        let y = middle + half * height;
        *score = if y < *score { 1.0 } else { 0.0 } - if y < axis { 1.0 } else { 0.0 };
    });
    Ok(())
}

point_estimator!(HitOrMiss, integrand, Value<Output = f64>);
