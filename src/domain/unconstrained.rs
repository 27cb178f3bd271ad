//! Unconstrained coordinates y, which run over the whole line on every side of the domain.
//!
//! A finite side gets the logit, and a half-line the logarithm. A maximum at a bound then becomes
//! an interior mode, and no fitted density spills over the bounds.

use std::f64::consts::LN_2;

use super::axis::Kind;
use super::{Axis, Block, Lane, normal};
use crate::math::{Lanes, exp, exp_within_range, ln_of_normal, multiply_in_logs};
use crate::simd::*;

/// ln √(2π).
pub(crate) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_7;
/// Points go out to e^±this on a half-line, about 10^±300, near the ends of the range of floats.
const FARTHEST: f64 = 690.0;
/// Points go out to this on the whole line, so that their squares are finite.
const FARTHEST_ON_THE_LINE: f64 = 1e150;
/// Just above e^−`FARTHEST`, so that the points which stop there count as outermost.
const NEAREST: f64 = 1e-299;
/// Within this of y = 0, four terms of the series of tanh are exact to rounding.
const NEAR_THE_MIDDLE: f64 = 1.0 / 64.0;

impl Axis {
    /// Where plain points with the cube's coordinate `s` lie.
    #[inline(always)]
    fn unconstrain<S: Simd>(&self, simd: S, s: f64x8<S>) -> f64x8<S> {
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

    /// The map from y to where it would lie if x were linear in y, with the slope that it has at
    /// `origin`. A mode that is spherical in x is spherical after this map, however far the logit
    /// has bent it.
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

/// What constraining a block gives for each point.
pub(crate) struct Jacobians {
    /// The logarithm of dx / dy over the problem's volume. It includes a normal density.
    pub ln_jacobians: Vec<f64>,
    /// The logarithm of the density of plain points in y.
    pub ln_plain: Vec<f64>,
    /// Whether any point lies on the outermost floats at a finite bound.
    pub was_clamped: bool,
}

impl Lane {
    /// Takes groups of points from the cube to the unconstrained coordinates of plain points.
    pub(crate) fn unconstrain(lanes: &mut [Self], sides: &[Axis]) {
        vectorised!(simd => for group in lanes.chunks_exact_mut(sides.len()) {
            for (lane, side) in group.iter_mut().zip(sides) {
                lane.set(side.unconstrain(simd, lane.get(simd)));
            }
        });
    }
}

/// The point of (a, b) whose logit is y, given the lesser `share` of the side that it cuts off.
#[inline(always)]
fn logistic<S: Simd>(a: f64, b: f64, y: f64x8<S>, share: f64x8<S>) -> f64x8<S> {
    let half = b / 2.0 - a / 2.0;
    let depth = (share + share) * half;
    let from_an_end = y.simd_lt(y.filled_with(0.0)).select(depth + a, y.filled_with(b) - depth);
    if a >= 0.0 || b <= 0.0 {
        return from_an_end;
    }
    // The series of tanh(y / 2) keeps the digits of a point near 0 in a huge box.
    let is_central = y.abs().simd_lt(y.filled_with(NEAR_THE_MIDDLE));
    let square = y * y;
    let series = ((square * (-17.0 / 20_160.0) + 1.0 / 120.0) * square - 1.0 / 12.0) * square + 1.0;
    is_central.select(series * y * (half / 2.0) + (a + half), from_an_end)
}

#[inline(always)]
fn subtract<S: Simd>(sums: &mut [f64; LANES], term: f64x8<S>) {
    (load(term.simd, sums) - term).store_array(sums);
}

impl Block {
    /// From the cube to the unconstrained coordinates of plain points.
    pub(crate) fn unconstrain(&mut self, sides: &[Axis]) {
        Lane::unconstrain(&mut self.lanes, sides);
    }

    /// From unconstrained coordinates onto the domain.
    pub(crate) fn constrain(&mut self, sides: &[Axis]) -> Jacobians {
        // Finite and normal sides add the same terms to both results, which `common` collects. Finite
        // sides share one logarithm, of `divisors`: a product of factors from 1 to 2.
        let (mut ln_jacobians, mut ln_plain) = (self.filled(0.0), self.filled(0.0));
        let (mut common, mut divisors, mut odds) =
            (self.filled(0.0), self.filled(1.0), self.filled(0.0));
        let was_clamped = vectorised!(simd => {
            let (one, mut was_clamped) = (splat(simd, 1.0), false);
            let (plain, jacobians) = (vectors(&mut ln_plain), vectors(&mut ln_jacobians));
            let (common, divisors, odds) = (vectors(&mut common), vectors(&mut divisors), vectors(&mut odds));
            for (axis, side) in sides.iter().enumerate() {
                // A short loop of its own lets the processor overlap the exponentials.
                if matches!(side.kind, Kind::Finite { .. } | Kind::HalfLine { .. }) {
                    for (group, odds) in odds.iter_mut().enumerate() {
                        let size = self.lanes[group * self.axes + axis].get(simd).abs();
                        exp_within_range(-size.within(0.0, FARTHEST)).store_array(odds);
                    }
                }
                let limits = side.unconstrained_limits();
                was_clamped |= match side.kind {
                    Kind::Finite { a, b } => self.map_axis(simd, axis, limits, #[inline(always)] |group, y| {
                        let odds = load(simd, &odds[group]);
                        (load(simd, &divisors[group]) * (odds + 1.0)).store_array(&mut divisors[group]);
                        subtract(&mut common[group], y.abs());
                        logistic(a, b, y, odds / (odds + 1.0))
                    }),
                    Kind::HalfLine { end, reach } => self.map_axis(simd, axis, limits, #[inline(always)] |group, y| {
                        let odds = load(simd, &odds[group]);
                        subtract(&mut jacobians[group], -y.min(splat(simd, FARTHEST)));
                        subtract(&mut plain[group], y.abs() + ln_of_normal(odds + 1.0) * 2.0);
                        y.simd_lt(splat(simd, 0.0)).select(odds, one / odds) * reach + end
                    }),
                    Kind::Line | Kind::Normal => self.map_axis(simd, axis, limits, #[inline(always)] |group, y| {
                        let size = y.abs().within(0.0, FARTHEST_ON_THE_LINE);
                        if side.is_normal() {
                            subtract(&mut common[group], size * size * 0.5 + LN_ROOT_TAU);
                        } else {
                            // Plain points are half the sinh of a logistic variable.
                            let cosh = (size * size * 4.0 + 1.0).sqrt();
                            subtract(&mut jacobians[group], splat(simd, LN_2));
                            subtract(&mut plain[group], ln_of_normal(cosh * (cosh + 1.0)));
                        }
                        y
                    }),
                };
            }
            was_clamped
        });
        multiply_in_logs(&mut common, -2.0, &divisors);
        for logs in [&mut ln_jacobians, &mut ln_plain] {
            logs.iter_mut().zip(&common).for_each(|(log, common)| *log += common);
        }
        Jacobians { ln_jacobians, ln_plain, was_clamped }
    }

    /// Maps each group's vector on one axis, and clamps it. It returns whether any point reached a limit.
    #[inline(always)]
    fn map_axis<S: Simd>(
        &mut self,
        simd: S,
        axis: usize,
        (low, high): (f64, f64),
        mut map: impl FnMut(usize, f64x8<S>) -> f64x8<S>,
    ) -> bool {
        let (low, high) = (splat(simd, low), splat(simd, high));
        let (mut is_clamped, axes, lanes) = (low.simd_lt(low), self.axes, &mut self.lanes[..]);
        for group in 0..self.len.div_ceil(LANES) {
            let lane = &mut lanes[group * axes + axis];
            let x = map(group, lane.get(simd));
            is_clamped |= x.simd_le(low) | x.simd_ge(high);
            lane.set(x.max(low).min(high));
        }
        is_clamped.any_true()
    }
}

impl Axis {
    /// The lowest and highest points at which a mixture calls the integrand. An infinite side has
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
