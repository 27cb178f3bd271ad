//! The textbook count of independent darts in a box.

use std::fmt;
use std::ops::Range;

use rand::{Rng, RngExt};

use super::integrand::Integrand;
use crate::accumulate::{Hits, Tally};
use crate::batch::Points;
use crate::points::{FUSED_ROWS, Independent};
use crate::problem::{Darts, Heights, Problem};
use crate::simd::*;
use crate::{Domain, DomainOf, Error, Estimator, Kernel, Value};

/// Throws `n` independent darts at a box that holds the graph of `f`.
///
/// A dart between y = 0 and the curve scores 1 above the axis and −1 below it, and the integral
/// is the box's area times the mean score. If the box does not touch the axis, the strip between
/// them is added exactly. The confidence interval is Wilson's with a continuity correction, so it
/// has a width even when no dart hits.
///
/// ```
/// use mcquad::{Estimator, HitOrMiss, rand};
///
/// let darts = HitOrMiss::new(|x| x, -1.0, 2.0, -1.0, 2.0)?;
/// assert!((darts.estimate(1_000_000, &mut rand::rng())?.value() - 1.5).abs() < 0.05);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct HitOrMiss<F, D = (f64, f64)>(Integrand<F, D>);

impl<F: Fn(f64) -> f64> HitOrMiss<F> {
    /// For the integral of `f` from `a` to `b`, where `y_min` ≤ f ≤ `y_max`.
    ///
    /// # Errors
    /// The box must be finite, with `y_min` below `y_max`. A run fails if `f` leaves it.
    pub fn new(f: F, a: f64, b: f64, y_min: f64, y_max: f64) -> Result<Self, Error> {
        Self::in_box(f, (a, b), Some((y_min, y_max)))
    }
}

impl<F: Fn(f32) -> f32> HitOrMiss<F, (f32, f32)> {
    /// As [`new`](HitOrMiss::new), for an `f32` integrand.
    pub fn new_f32(f: F, a: f32, b: f32, y_min: f32, y_max: f32) -> Result<Self, Error> {
        Self::in_box(f, (a, b), Some((y_min.into(), y_max.into())))
    }
}

impl<F, D: Domain> HitOrMiss<F, D> {
    /// As [`new`](HitOrMiss::new), over a box of any dimension.
    ///
    /// ```
    /// use mcquad::{Estimator, HitOrMiss, rand};
    ///
    /// let darts = HitOrMiss::over(|[x, y]| x * y, [(0.0, 1.0); 2], 0.0, 1.0)?;
    /// assert!((darts.estimate(100_000, &mut rand::rng())?.value() - 0.25).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn over(f: F, bounds: D, y_min: f64, y_max: f64) -> Result<Self, Error>
    where
        D: DomainOf<F>,
    {
        Self::in_box(f, bounds, Some((y_min, y_max)))
    }

    /// For the volume of the part of a finite box where `inside` holds.
    ///
    /// ```
    /// use mcquad::{Estimator, HitOrMiss, rand};
    ///
    /// let triangle = HitOrMiss::region(|[x, y]| x + y < 1.0, [(0.0, 1.0); 2])?;
    /// assert!((triangle.estimate(100_000, &mut rand::rng())?.value() - 0.5).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn region(inside: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F, bool>,
    {
        Self::in_box(inside, bounds, None)
    }

    fn in_box(f: F, bounds: D, heights: Option<(f64, f64)>) -> Result<Self, Error> {
        let mut integrand = Integrand::new(f, bounds)?;
        add_darts(&mut integrand.problem, heights)?;
        Ok(Self(integrand))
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
    let heights = heights.map(|_| Heights { y_min, y_max });
    problem.darts = Some(Darts { heights, baseline, signs: [y_max > 0.0, y_min < 0.0] });
    Ok(())
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value<Output = f64>> Estimator for HitOrMiss<F, D> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        let (x, volume) = self.0.problem.draw(rng);
        let value = self.0.at(&x);
        match self.darts() {
            Darts { heights: None, .. } => volume * value,
            Darts { heights: Some(heights), baseline, .. } if heights.hold(value) => {
                volume * (baseline + heights.score(value, rng.random_range(-1.0..1.0)))
            }
            _ => f64::NAN,
        }
    }

    fn kernel(&self) -> Kernel<'_> {
        Kernel::with_fused(
            &self.0.problem,
            |points, values| {
                self.0.evaluate(points, values)?;
                self.darts().heights.map_or(Ok(()), |heights| heights.throw(points, values.row(0)))
            },
            |points, darts| self.count(points, darts).map(Tally::Hits),
        )
    }
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value<Output = f64>> HitOrMiss<F, D> {
    fn darts(&self) -> Darts {
        self.0.problem.darts.expect("every constructor adds darts")
    }

    /// Throws the darts and counts the hits, in one loop.
    fn count(&self, points: &Independent, darts: Range<u64>) -> Option<Hits> {
        if const { D::AXES.saturating_add(!V::IS_PREDICATE as usize) > FUSED_ROWS } {
            return None;
        }
        let (Darts { heights, signs, .. }, thrown) = (self.darts(), darts.end - darts.start);
        let heights = heights.unwrap_or(Heights::UNIT);
        let (above, below, outside) = vectorised!(simd => {
            let (mut above, mut below, mut outside) = (0, 0, 0);
            let rows = D::AXES + usize::from(!V::IS_PREDICATE);
            points.for_each_chunk(simd, rows, darts, #[inline(always)] |chunk, len| for dart in 0..len {
                let value = self.0.in_chunk(chunk, dart);
                if V::IS_PREDICATE {
                    above += u64::from(value > 0.0);
                } else {
                    let score = heights.score(value, chunk.0[rows - 1][dart]);
                    above += u64::from(score > 0.0);
                    below += u64::from(score < 0.0);
                    outside |= u64::from(!heights.hold(value));
                }
            });
            (above, below, outside)
        });
        let scored = [signs[0].then_some(above), signs[1].then_some(below)];
        (outside == 0).then_some(Hits { darts: thrown, scored })
    }
}

impl Heights {
    const UNIT: Self = Self { y_min: 0.0, y_max: 1.0 };

    /// The y of a dart at a `height` from −1 to 1 in the box.
    #[inline(always)]
    fn at(self, height: f64) -> f64 {
        (self.y_min / 2.0 + self.y_max / 2.0) + (self.y_max / 2.0 - self.y_min / 2.0) * height
    }

    /// The y in the box that is nearest to zero.
    #[inline(always)]
    fn axis(self) -> f64 {
        0f64.max(self.y_min).min(self.y_max)
    }

    #[inline(always)]
    fn hold(self, value: f64) -> bool {
        (self.y_min <= value) & (value <= self.y_max)
    }

    /// 1 for a dart above the axis and below the curve, −1 for the reverse, and otherwise 0.
    #[inline(always)]
    fn score(self, value: f64, height: f64) -> f64 {
        (self.at(height) < value).widen() - (self.at(height) < self.axis()).widen()
    }

    /// Replaces each value of the integrand with its dart's score.
    fn throw(self, points: Points, values: &mut [f64]) -> Result<(), Error> {
        if !vectorised!(_ => values.iter().fold(true, |all, &value| all & self.hold(value))) {
            let dart = values.iter().position(|&value| !self.hold(value)).unwrap_or(0);
            let (x, value, Self { y_min, y_max }) = (points.point(dart), values[dart], self);
            return Err(if value.is_finite() {
                Error::OutsideBox { x, value, y_min, y_max }
            } else {
                Error::NotFinite { x, value }
            });
        }
        vectorised!(_ => for (value, &height) in values.iter_mut().zip(points.row(points.dimension)) {
            *value = self.score(*value, height);
        });
        Ok(())
    }
}

impl<F, D> fmt::Debug for HitOrMiss<F, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("HitOrMiss").field(&self.0).finish()
    }
}
