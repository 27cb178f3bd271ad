//! A domain of one dimension, as adaptive cells see it: its range, its floats and its measure.

use super::span::Span;
use crate::domain::{Axis, Volume};
use crate::math::{Lanes, exp_within_range, two_to};

/// Beyond this the normal density is a subnormal float.
const NORMAL_REACH: f64 = 37.5;
const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;
/// Lengths are counted in the range's own, up to this. A larger unit would make small ones vanish.
const LARGEST_UNIT: f64 = two_to(64);
/// A range of fewer floats than this has no room for cells, which need about a hundred each.
const FEWEST_FLOATS_IN_A_RANGE: f64 = 4_096.0;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Line {
    /// In rising order.
    pub ends: [f64; 2],
    /// The signed length in which integrals are counted.
    pub unit: f64,
    /// The relative rounding error of the integrand's type.
    pub epsilon: f64,
    /// Whether the integrand is weighted by the standard normal density.
    pub is_normal: bool,
    per_unit: f64,
}

impl Line {
    /// There is none if floats cannot resolve the range.
    pub(super) fn new(axis: &Axis, epsilon: f64) -> Option<Self> {
        let ((a, b), is_normal) = (axis.bounds, axis.is_normal());
        let ends = if is_normal { [-NORMAL_REACH, NORMAL_REACH] } else { [a.min(b), a.max(b)] };
        let size = if axis.is_linear() { (b - a).abs().min(LARGEST_UNIT) } else { 1.0 };
        let line =
            Self { ends, unit: size.copysign(b - a), epsilon, is_normal, per_unit: size.recip() };
        let has_room = |end: f64| {
            end.is_infinite()
                || ends[1] - ends[0] > FEWEST_FLOATS_IN_A_RANGE * line.spacing(end)
                    && (axis.is_linear() || FEWEST_FLOATS_IN_A_RANGE * end.abs() < line.farthest())
        };
        (a != b && ends.into_iter().all(has_room)).then_some(line)
    }

    pub(super) fn is_finite(&self) -> bool {
        self.ends.iter().all(|end| end.is_finite())
    }

    pub(super) fn scale(&self) -> Volume {
        Volume::ONE.times(self.unit)
    }

    /// The length of a finite range, in the unit.
    pub(super) fn length(&self) -> f64 {
        (self.ends[1] / 2.0 - self.ends[0] / 2.0) / self.unit.abs() * 2.0
    }

    pub(super) fn is_single(&self) -> bool {
        self.epsilon > f64::EPSILON
    }

    /// The farthest that any point goes from zero on an infinite side.
    pub(super) fn farthest(&self) -> f64 {
        if self.is_single() { 1e37 } else { 1e300 }
    }

    /// One or two floats at `x`, but no less than the nearest that any point comes to zero.
    pub(super) fn spacing(&self, x: f64) -> f64 {
        (self.epsilon * x.abs()).max(if self.is_single() { 1e-37 } else { 1e-300 })
    }

    /// `x` as the integrand gets it.
    pub(super) fn rounded(&self, x: f64) -> f64 {
        if self.is_single() { f64::from(x as f32) } else { x }
    }

    /// The float next to `x`, in the direction of `sign`.
    pub(super) fn next(&self, x: f64, sign: f64) -> f64 {
        let x = sign * x;
        sign * if self.is_single() { f64::from((x as f32).next_up()) } else { x.next_up() }
    }

    /// The measure of a unit of length at `x`, in the line's unit.
    #[inline(always)]
    pub(super) fn density<T: Lanes>(&self, x: T) -> T {
        match self.is_normal {
            true => exp_within_range(x * x * -0.5) * NORMAL_PEAK,
            false => x.filled_with(self.per_unit),
        }
    }

    /// What turns f(x) into the function of s whose integral over a span is that of f.
    #[inline(always)]
    pub(super) fn weight<T: Lanes>(&self, span: &Span, x: T) -> T {
        span.slope(x) * self.density(x)
    }
}
