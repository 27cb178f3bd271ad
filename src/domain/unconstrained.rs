//! Open coordinates y, which run over the whole line on every side of the domain.
//!
//! A finite side gets the logit, and a half-line the logarithm. A peak that leans on a bound is then
//! a peak like any other, and no fitted density spills over the bounds.

use std::f64::consts::LN_2;

use super::axis::Kind;
use super::{Axis, Block, normal};
use crate::math::{Lanes, exp, exp_within_range, ln_of_normal};
use crate::simd::*;

/// ln √(2π).
pub(crate) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_7;
/// Points go out to e^±this on a half-line, and to the root of that on the whole line.
const FARTHEST: f64 = 690.0;
const FARTHEST_ON_THE_LINE: f64 = 1e150;
/// Just above e^−`FARTHEST`, so that the points which stop there count as outermost.
const NEAREST: f64 = 1e-299;
/// Within this, four terms of a series are exact.
const NEAR_THE_MIDDLE: f64 = 1.0 / 64.0;

impl Axis {
    /// Where plain points with the cube's coordinate `s` lie.
    #[inline(always)]
    pub(crate) fn unconstrain<S: Simd>(&self, simd: S, s: f64x8<S>) -> f64x8<S> {
        let gap = (splat(simd, 1.0) - s.abs()).max(splat(simd, f64::EPSILON / 2.0));
        let other = splat(simd, 2.0) - gap;
        match self.kind {
            Kind::Finite { .. } => ln_of_normal(other / gap).copysign(s),
            Kind::HalfLine { reach, .. } => ln_of_normal(other / gap).copysign(s * reach),
            Kind::Line => s / (gap * other),
            Kind::Normal => normal::magnitude(simd, gap).copysign(s),
        }
    }

    /// The y of a point `x` on this side.
    pub(crate) fn unconstrained(&self, x: f64) -> f64 {
        match self.kind {
            Kind::Finite { a, b } => {
                // Measuring from the middle keeps the digits of a point near 0 in a huge box.
                let (below, above) = (x / 2.0 - a / 2.0, b / 2.0 - x / 2.0);
                let offset = x - (a / 2.0 + b / 2.0);
                if below < above / 2.0 {
                    libm::log(below / above)
                } else {
                    libm::log1p(offset / above)
                }
            }
            Kind::HalfLine { end, reach } => libm::log((x - end) / reach),
            Kind::Line | Kind::Normal => x,
        }
    }

    /// The map from y to where it would lie, were x as linear in y as it is at `origin`. A peak that is
    /// round in x is round after it, however far the logit has bent its flanks.
    pub(crate) fn straightening(&self, origin: f64) -> impl Fn(f64) -> f64 {
        let share = |y: f64| (1.0 + exp(-y)).recip();
        let (middle, is_bent) = (share(origin), self.is_linear());
        let stretch = (middle * share(-origin)).max(f64::EPSILON).recip();
        move |y| if is_bent { origin + (share(y) - middle) * stretch } else { y }
    }

    /// How much nearer to a finite bound y is than `origin`, as a logarithm.
    pub(crate) fn depth(&self, y: f64, origin: f64) -> f64 {
        match self.kind {
            Kind::Finite { .. } => y.abs() - (origin * y.signum()).max(0.0),
            Kind::HalfLine { .. } => origin - y,
            Kind::Line | Kind::Normal => 0.0,
        }
    }

    /// The coordinate of a point that is e^`ln_distance` from 0, or from the end of a half-line. On a
    /// finite side, it is that share of the way to an end, or from an end if 0 is not inside.
    pub(crate) fn at_distance(&self, ln_distance: f64, sign: f64) -> f64 {
        let share = exp(-ln_distance.abs());
        match self.kind {
            Kind::Finite { a, b } if a < 0.0 && b > 0.0 => {
                self.unconstrained(share * if sign < 0.0 { a } else { b })
            }
            Kind::Finite { .. } => ln_distance.copysign(sign),
            Kind::Line => exp(ln_distance).copysign(sign),
            Kind::HalfLine { .. } | Kind::Normal => ln_distance,
        }
    }

    /// The least y that still moves x, on a half-line that ends at 0.
    pub(crate) fn nearest_to_end(&self) -> Option<f64> {
        matches!(self.kind, Kind::HalfLine { end: 0.0, .. }).then_some(-FARTHEST)
    }

    /// A step in y that is small beside the distance from 0, on a side that has no scale.
    pub(crate) fn first_step(&self, y: f64) -> f64 {
        if self.kind == Kind::Line && y != 0.0 { y.abs() / 4.0 } else { 0.5 }
    }

    /// The length in y of a point's own scale: the whole side for a typical point, and about as much
    /// as lies beyond it for one that is far out.
    #[inline]
    pub(crate) fn extent(&self, y: f64) -> f64 {
        match self.kind {
            Kind::Finite { .. } | Kind::HalfLine { .. } => 4.0,
            Kind::Line => (2.0 * y.abs()).max(f64::MIN_POSITIVE),
            Kind::Normal => 2.5 / y.abs().max(1.0),
        }
    }

    /// The logarithm of how far out y is, or how near to a bound, with a sign for the direction. A power
    /// of x, or of a normal variable's tail, has a logarithm that is linear in it.
    pub(crate) fn ln_distance(&self, y: f64) -> f64 {
        match self.kind {
            Kind::Finite { .. } | Kind::HalfLine { .. } => y,
            Kind::Line => libm::log(y.abs().max(f64::MIN_POSITIVE)),
            Kind::Normal => y * y.abs() / 2.0,
        }
    }

    /// The inverse of [`ln_distance`](Self::ln_distance). On the whole line it has the sign of `like`.
    pub(crate) fn at_ln_distance(&self, ln_distance: f64, like: f64) -> f64 {
        match self.kind {
            Kind::Finite { .. } | Kind::HalfLine { .. } => ln_distance,
            Kind::Line => exp(ln_distance).copysign(like),
            Kind::Normal => (2.0 * ln_distance.abs()).sqrt().copysign(ln_distance),
        }
    }

    /// The cube's coordinate of the plain points that lie at y, or as near as any do.
    pub(crate) fn in_the_cube(&self, y: f64) -> f64 {
        let s = match self.kind {
            Kind::Finite { .. } => libm::tanh(y / 2.0),
            Kind::HalfLine { reach, .. } => libm::tanh(y / 2.0) * reach.signum(),
            Kind::Line => y / (0.5 + libm::hypot(0.5, y)),
            Kind::Normal => libm::erf(y * std::f64::consts::FRAC_1_SQRT_2),
        };
        s.clamp(f64::EPSILON - 1.0, 1.0 - f64::EPSILON)
    }
}

/// The place in the cube of the plain points that lie at a point, on as many axes as it has.
pub(crate) fn in_the_cube(sides: &[Axis], point: &[f64]) -> Vec<f64> {
    sides.iter().zip(point).map(|(side, &y)| side.in_the_cube(y)).collect()
}

/// What carrying a cloud onto the domain gives for each point.
pub(crate) struct Jacobians {
    /// The logarithm of dx / dy over the problem's volume. It includes a normal density.
    pub ln_jacobians: Vec<f64>,
    /// The logarithm of the density of plain points in y.
    pub ln_plain: Vec<f64>,
    /// Whether any point lies on the outermost floats at a finite bound.
    pub was_clamped: bool,
}

/// The logarithms of a [`Jacobians`], over the axes so far.
struct Sums<S: Simd> {
    jacobian: f64x8<S>,
    plain: f64x8<S>,
    /// What both have, less twice the logarithm of the `divisor`, a product of factors from 1 to 2.
    common: f64x8<S>,
    divisor: f64x8<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { jacobian: zero, plain: zero, common: zero, divisor: splat(simd, 1.0) }
    }

    /// Takes in one more axis, and returns x there.
    #[inline(always)]
    fn constrain(&mut self, side: &Axis, y: f64x8<S>) -> f64x8<S> {
        let (size, is_below) = (y.abs(), y.simd_lt(y.filled_with(0.0)));
        match side.kind {
            Kind::Finite { a, b } => {
                let (odds, half) =
                    (exp_within_range(-size.within(0.0, FARTHEST)), b / 2.0 - a / 2.0);
                (self.common, self.divisor) = (self.common - size, self.divisor * (odds + 1.0));
                let depth = odds / (odds + 1.0) * 2.0 * half;
                // The series of tanh(y / 2) keeps the digits of a point near 0 in a huge box.
                let square = y * y;
                let series = ((square * (-17.0 / 20_160.0) + 1.0 / 120.0) * square - 1.0 / 12.0)
                    * square
                    + 1.0;
                let from_an_end = is_below.select(depth + a, y.filled_with(b) - depth);
                size.simd_lt(y.filled_with(NEAR_THE_MIDDLE))
                    .select(series * y * (half / 2.0) + (a + half), from_an_end)
            }
            Kind::HalfLine { end, reach } => {
                let odds = exp_within_range(-size.within(0.0, FARTHEST));
                self.jacobian += y.min(y.filled_with(FARTHEST));
                self.plain -= size + ln_of_normal(odds + 1.0) * 2.0;
                is_below.select(odds, y.filled_with(1.0) / odds) * reach + end
            }
            Kind::Line => {
                // Plain points are half the sinh of a logistic variable.
                let size = size.within(0.0, FARTHEST_ON_THE_LINE);
                let cosh = (size * size * 4.0 + 1.0).sqrt();
                self.jacobian -= y.filled_with(LN_2);
                self.plain -= ln_of_normal(cosh * (cosh + 1.0));
                y
            }
            Kind::Normal => {
                let size = size.within(0.0, FARTHEST_ON_THE_LINE);
                self.common -= size * size * 0.5 + LN_ROOT_TAU;
                y
            }
        }
    }
}

impl Block {
    /// From the cube to the open coordinates of plain points.
    pub(crate) fn unconstrain(&mut self, sides: &[Axis]) {
        vectorised!(simd => for group in self.lanes.chunks_exact_mut(self.axes) {
            for (lane, side) in group.iter_mut().zip(sides) {
                lane.set(side.unconstrain(simd, lane.get(simd)));
            }
        });
    }

    /// From open coordinates onto the domain.
    pub(crate) fn constrain(&mut self, sides: &[Axis]) -> Jacobians {
        let (mut ln_jacobians, mut ln_plain) = (self.filled(0.0), self.filled(0.0));
        let (groups, mut was_clamped) = (self.lanes.chunks_exact_mut(self.axes), false);
        let sums = vectors(&mut ln_jacobians).iter_mut().zip(vectors(&mut ln_plain));
        vectorised!(simd => for (group, (ln_jacobian, ln_plain)) in groups.zip(sums) {
            let mut sums = Sums::new(simd);
            for (lane, side) in group.iter_mut().zip(sides) {
                let (x, (low, high)) = (sums.constrain(side, lane.get(simd)), side.unconstrained_limits());
                let (low, high) = (splat(simd, low), splat(simd, high));
                was_clamped |= (x.simd_le(low) | x.simd_ge(high)).any_true();
                lane.set(x.max(low).min(high));
            }
            let common = sums.common - ln_of_normal(sums.divisor) * 2.0;
            (common + sums.jacobian).store_array(ln_jacobian);
            (common + sums.plain).store_array(ln_plain);
        });
        Jacobians { ln_jacobians, ln_plain, was_clamped }
    }
}

impl Axis {
    /// The lowest and highest points at which fitted peaks call the integrand. An infinite side has
    /// no scale, so they go as near to its end and as far out as floats allow.
    #[inline(always)]
    pub(crate) fn unconstrained_limits(&self) -> (f64, f64) {
        match self.kind {
            Kind::Finite { .. } => self.inner,
            Kind::HalfLine { end, reach } if reach > 0.0 => {
                (end.next_up().max(end + reach * NEAREST), f64::MAX)
            }
            Kind::HalfLine { end, reach } => (f64::MIN, end.next_down().min(end + reach * NEAREST)),
            Kind::Line | Kind::Normal => (-FARTHEST_ON_THE_LINE, FARTHEST_ON_THE_LINE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Volume;
    use super::*;

    const INF: f64 = f64::INFINITY;

    #[test]
    fn plain_points_land_where_the_cube_puts_them_and_with_its_weights() {
        let boxed = [(-3.0, 5.0), (2.0, INF), (-INF, -1e6), (-INF, INF)]
            .map(|bounds| Axis::new(bounds, &mut { Volume::ONE }, |_| String::new()).unwrap());
        for side in boxed.into_iter().chain([Axis::NORMAL]) {
            for uniform in [0.001, 0.3, 0.5, 0.9] {
                let mut block = Block::of_points(1, &[[2.0 * uniform - 1.0]]);
                block.unconstrain(&[side]);
                assert!((side.in_the_cube(block.at(0, 0)) - (2.0 * uniform - 1.0)).abs() < 1e-9);
                let (jacobians, (x, weight)) = (block.constrain(&[side]), side.place(uniform));
                let own = (jacobians.ln_jacobians[0] - jacobians.ln_plain[0]).exp();
                assert!((block.at(0, 0) - x).abs() <= 1e-12 * x.abs(), "{side:?}");
                assert!((own / weight - 1.0).abs() < 1e-12, "{side:?}: {own} for {weight}");
            }
        }
    }
}
