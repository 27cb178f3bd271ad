//! One side of the domain: finite, infinite, or a standard normal variable.

use num_traits::Float;

use super::{Volume, normal};
use crate::Error;
use crate::points::Spread;
use crate::simd::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Finite {
        a: f64,
        b: f64,
    },
    /// x = end + |reach| (1 + s) / (1 − s) when `reach` is positive, or its mirror image.
    HalfLine {
        end: f64,
        reach: f64,
    },
    /// x = s / (1 − s²)
    Line,
    Normal,
}

/// The map from (−1, 1) onto one side of the domain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Axis {
    /// As the caller gave them.
    pub bounds: (f64, f64),
    pub(super) kind: Kind,
    /// The lowest and highest points at which the integrand may be called.
    pub(super) inner: (f64, f64),
}

/// How far out a half-line is sampled, in units of its reach: just short of the image of s = 1 − ε.
/// The whole line goes a quarter as far.
const FARTHEST: f64 = 1.999_999 / f64::EPSILON;
/// A half-line's reach is at least this share of |end|, so that many floats lie within it.
const LEAST_REACH: f64 = 1.0 / 65_536.0;
/// The share of a finite side that may lie beyond its outermost floats without being allowed for. It
/// is far below the error of any run of independent points.
const UNRESOLVED_SHARE: f64 = 1e-12;
/// A distance from a corner, in half-lengths, whose square still counts beside 1. It is 16 √ε.
const CORNER_CLEARANCE: f64 = 1.0 / 4_194_304.0;

/// The nearest float to `end` in the direction of `inward` that is about `margin` away or more.
fn inside<T: Float + Into<f64>>(end: T, inward: T, margin: f64) -> f64 {
    let cast = |value: f64| T::from(value).unwrap_or_else(T::zero);
    // 0.6 ε |end| is between half a spacing and one and a half, so it rounds to one.
    let spacing =
        (end.abs() * T::epsilon() * cast(0.6)).max(T::min_positive_value() * T::epsilon());
    (end + inward * spacing.max(cast(margin))).into()
}

impl Axis {
    pub(crate) const NORMAL: Self = Self {
        bounds: (f64::NEG_INFINITY, f64::INFINITY),
        kind: Kind::Normal,
        inner: (f64::MIN, f64::MAX),
    };

    /// The axis from `a` to `b`, for an integrand that takes a `T`. It multiplies `volume` by
    /// its signed length. `name` gives the name of the first (0) or second (1) bound.
    pub(crate) fn new<T: Float + Into<f64>>(
        (a, b): (T, T),
        volume: &mut Volume,
        name: impl Fn(usize) -> String,
    ) -> Result<Self, Error> {
        if let Some(bound) = [a, b].iter().position(|bound| bound.is_nan()) {
            return Err(Error::invalid(&name(bound), f64::NAN, "a bound must be a number"));
        }
        let (low, high) = (a.min(b), a.max(b));
        let (start, end): (f64, f64) = (low.into(), high.into());
        let half_line = |end: f64, sign: f64| {
            // The integrand's scale may be 1 or |end|. Their geometric mean serves both.
            let reach = end.abs().sqrt().max(end.abs() * LEAST_REACH).max(1.0);
            (Kind::HalfLine { end, reach: sign * reach }, reach, volume.times(reach))
        };
        let (kind, size, unsigned) = match (start.is_finite(), end.is_finite()) {
            _ if a == b => (Kind::Finite { a: 0.0, b: 0.0 }, 0.0, volume.times(0.0)),
            (true, true) => {
                (Kind::Finite { a: start, b: end }, end - start, volume.times_length(start, end))
            }
            (true, false) => half_line(start, 1.0),
            (false, true) => half_line(end, -1.0),
            (false, false) => (Kind::Line, 1.0, volume.times(2.0)),
        };
        *volume = if a > b { unsigned.times(-1.0) } else { unsigned };

        // Formulas such as x / (eˣ − 1) divide by zero once 1 + x rounds to 1, so points keep
        // that far from an end, unless the whole side is tiny.
        let epsilon: f64 = T::epsilon().into();
        let margin = epsilon.min(size * epsilon * epsilon.recip().sqrt().sqrt() / 8.0);
        let largest: f64 = T::max_value().into();
        let (origin, far) = match kind {
            Kind::HalfLine { end, .. } => (end, size * FARTHEST),
            _ => (0.0, FARTHEST / 4.0),
        };
        let inner = (
            if start.is_finite() {
                inside(low, T::one(), margin)
            } else {
                (origin - far).max(-largest)
            },
            if end.is_finite() {
                inside(high, -T::one(), margin)
            } else {
                (origin + far).min(largest)
            },
        );
        if inner.0 > inner.1 && a != b {
            let rule = "no number lies strictly between the two bounds";
            return Err(Error::invalid(&name(1), b.into(), rule));
        }
        Ok(Self { bounds: (a.into(), b.into()), kind, inner })
    }

    pub(crate) fn is_infinite(&self) -> bool {
        matches!(self.kind, Kind::HalfLine { .. } | Kind::Line)
    }

    pub(crate) fn is_normal(&self) -> bool {
        self.kind == Kind::Normal
    }

    pub(crate) fn is_linear(&self) -> bool {
        matches!(self.kind, Kind::Finite { .. })
    }

    /// An affine map that puts independent points between the outermost floats, with no clamping.
    /// There is none if the side is not finite, or if too much of it lies beyond those floats.
    pub(crate) fn spread(&self) -> Option<Spread> {
        let (Kind::Finite { a, b }, (low, high)) = (self.kind, self.inner) else { return None };
        let is_resolved =
            (low - a).max(b - high) < (b - a) * UNRESOLVED_SHARE && (b - a).is_normal();
        let rounding = 4.0 * f64::EPSILON * (low.abs() + high.abs());
        let (low, width) = (low + rounding, high - low - 2.0 * rounding);
        let spread = Spread { scale: width / 2.0, offset: low - width };
        (is_resolved && (2.0 * width + spread.offset).is_finite()).then_some(spread)
    }

    /// The nearest point to `x` that is clear of a finite side's ends by a few √ε of its length.
    pub(crate) fn clear_of_ends(&self, x: f64) -> f64 {
        let Kind::Finite { a, b } = self.kind else { return x };
        let clearance = (b / 2.0 - a / 2.0) * CORNER_CLEARANCE;
        x.max(a + clearance).min(b - clearance)
    }

    /// Where a uniform number from [0, 1) lands, and the weight that it gets there.
    pub(crate) fn place(&self, uniform: f64) -> (f64, f64) {
        let (mut row, mut weights) = ([2.0 * uniform - 1.0; LANES], [1.0; LANES]);
        self.apply(false, &mut row, &mut weights);
        (row[0], weights[0])
    }

    /// The indices of the mapped points that sit on the outermost floats.
    pub(crate) fn outermost(&self, row: &[f64]) -> impl Iterator<Item = usize> {
        let (low, high) = self.inner;
        (0..row.len()).filter(move |&index| row[index] <= low || row[index] >= high)
    }

    /// Maps a row of coordinates in place, and returns whether any reached the outermost floats.
    ///
    /// Smoothing is the map 10u³ − 15u⁴ + 6u⁵, whose slope vanishes at both ends. It tames
    /// singularities there and makes the integrand periodic. Without it a finite side needs no weights.
    pub(crate) fn apply(&self, is_smoothed: bool, row: &mut [f64], weights: &mut [f64]) -> bool {
        vectorised!(simd => {
            let (one, two) = (splat(simd, 1.0), splat(simd, 2.0));
            // Slopes are capped so that a product over many sides times a zero value is zero.
            let (least_gap, cap) = (splat(simd, f64::EPSILON), splat(simd, f64::MAX));
            let mut clamp = Clamp::new(simd, self.inner);
            match self.kind {
                Kind::Finite { a, b } if !is_smoothed => {
                    // A rounded midpoint would shift every point, so it serves only where it must.
                    let half = b / 2.0 - a / 2.0;
                    let (origin, offset) = if (b - a).is_finite() { (a, 1.0) } else { (a + half, 0.0) };
                    for lanes in vectors(row) {
                        clamp.apply((load(simd, lanes) + offset) * half + origin).store_array(lanes);
                    }
                }
                Kind::Finite { a, b } => {
                    let half = b / 2.0 - a / 2.0;
                    map_gaps(simd, &mut clamp, is_smoothed, row, weights, #[inline(always)] |s, gap, weight| {
                        let depth = gap * half;
                        (s.simd_lt(splat(simd, 0.0)).select(depth + a, splat(simd, b) - depth), weight)
                    });
                }
                Kind::HalfLine { end, reach } => {
                    map_gaps(simd, &mut clamp, is_smoothed, row, weights, #[inline(always)] |s, gap, weight| {
                        let is_near = (s * reach).simd_lt(splat(simd, 0.0));
                        let inverse = one / is_near.select(two - gap, gap.max(least_gap));
                        let x = is_near.select(gap, two - gap) * inverse * reach + end;
                        (x, (weight * (inverse * inverse * 4.0)).min(cap))
                    });
                }
                Kind::Line => {
                    map_gaps(simd, &mut clamp, is_smoothed, row, weights, #[inline(always)] |s, gap, weight| {
                        let (size, inverse) = (one - gap, one / (gap.max(least_gap) * (two - gap)));
                        let slope = (size * size + one) * (inverse * inverse);
                        ((size * inverse).copysign(s), (weight * slope).min(cap))
                    });
                }
                Kind::Normal => {
                    map_gaps(simd, &mut clamp, is_smoothed, row, weights, #[inline(always)] |s, gap, weight| {
                        (normal::magnitude(simd, gap.max(least_gap * least_gap)).copysign(s), weight)
                    });
                }
            }
            clamp.was_reached()
        })
    }
}

/// Keeps points within the outermost floats, and notes whether any reached them.
struct Clamp<S: Simd> {
    limits: (f64x8<S>, f64x8<S>),
    extremes: (f64x8<S>, f64x8<S>),
}

impl<S: Simd> Clamp<S> {
    #[inline(always)]
    fn new(simd: S, (low, high): (f64, f64)) -> Self {
        let (low, high) = (splat(simd, low), splat(simd, high));
        Self { limits: (low, high), extremes: (high, low) }
    }

    #[inline(always)]
    fn apply(&mut self, x: f64x8<S>) -> f64x8<S> {
        self.extremes = (self.extremes.0.min(x), self.extremes.1.max(x));
        x.max(self.limits.0).min(self.limits.1)
    }

    #[inline(always)]
    fn was_reached(&self) -> bool {
        (self.extremes.0.simd_le(self.limits.0) | self.extremes.1.simd_ge(self.limits.1)).any_true()
    }
}

/// Smooths each coordinate, then hands `place` its sign, its gap from the nearer end and
/// its weight. A gap keeps its precision where the coordinate would round to ±1.
#[inline(always)]
fn map_gaps<S: Simd>(
    simd: S,
    clamp: &mut Clamp<S>,
    is_smoothed: bool,
    row: &mut [f64],
    weights: &mut [f64],
    place: impl Fn(f64x8<S>, f64x8<S>, f64x8<S>) -> (f64x8<S>, f64x8<S>),
) {
    for (lanes, weights) in vectors(row).iter_mut().zip(vectors(weights)) {
        let (s, weight) = (load(simd, lanes), load(simd, weights));
        let gap = splat(simd, 1.0) - s.abs();
        let square = gap * gap;
        let bump = gap + gap - square;
        let smoothed = square * gap * (square * 0.375 + (gap * -1.875 + 2.5));
        let (gap, weight) =
            if is_smoothed { (smoothed, weight * 1.875 * (bump * bump)) } else { (gap, weight) };
        let (x, weight) = place(s, gap, weight);
        clamp.apply(x).store_array(lanes);
        weight.store_array(weights);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    #[test]
    fn every_side_rises_within_its_bounds_and_weighs_by_its_slope() {
        const POINTS: usize = 4_096;
        for (bounds, is_smoothed) in [(-3.0, 5.0), (2.0, INF), (-INF, -1e6), (-INF, INF)]
            .into_iter()
            .flat_map(|bounds| [(bounds, false), (bounds, true)])
        {
            let mut volume = Volume::ONE;
            let axis = Axis::new(bounds, &mut volume, |_| String::new()).unwrap();
            let mut row: Vec<f64> =
                (0..POINTS).map(|at| (2 * at + 1) as f64 / POINTS as f64 - 1.0).collect();
            let mut weights = vec![1.0; POINTS];
            axis.apply(is_smoothed, &mut row, &mut weights);
            assert!(row.is_sorted() && bounds.0 < row[0] && row[POINTS - 1] < bounds.1);
            for at in POINTS / 20..POINTS - POINTS / 20 {
                let length = (row[at + 1] - row[at - 1]) / 2.0 * POINTS as f64;
                assert!((length / volume.rounded() / weights[at] - 1.0).abs() < 1e-3, "{bounds:?}");
            }
        }
    }
}
