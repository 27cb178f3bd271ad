//! A first component for a mode, from scans along its axes and along some rays.
//!
//! The scan along an axis gives that axis's exact marginal if the density is a product. The scan
//! along a ray gives the radius's marginal if it is spherical.

use rand::RngExt;

use super::component::Component;
use super::maximise::Mode;
use super::profile::{KNOTS, Profile};
use super::proposal::Support;
use super::tables::{knots, soften, tabulated};
use crate::domain::Block;
use crate::math::linear::scaled;
use crate::set_up::{Halt, LN_ZERO, Target, highest};

/// A scan first walks out in steps of this in t = asinh u, which far out are factors of 1.6.
const STRIDE: f64 = 0.5;
/// This many strides reach 10⁸ widths.
const MOST_STRIDES: usize = 40;
/// A walk stops where the mass has fallen by e^this, a factor of 10¹⁰.
const WALK_DEPTH: f64 = 23.0;
/// A normal density falls that far at this distance.
const NORMAL_EXTENT: f64 = 7.0;
/// Exponential tails do so well within this, which stands in where there is no budget for a scan.
const UNSCANNED_EXTENT: f64 = 40.0;
/// Mass that has fallen by less than this at the last stride is not seen to converge. x^−1.1 is.
const LEVEL: f64 = 1.5;
/// The mass of x^−½ is tabulated to this t. A steeper pole has too much in a sliver.
const LONGEST_FOR_SLIVERS: f64 = 4.5;
/// From this many axes, a mode's mass lies in a shell so thin that a walk may step over a second
/// shell.
const LEAST_AXES_FOR_SHELLS: usize = 12;
/// A second shell is looked for at radii within e^±this of the first, a factor of 20,000.
const LN_FARTHEST_SHELL: f64 = 10.0;
/// The mass must dip by e^this between two shells, or one table would cover both.
const SHELL_DIP: f64 = 5.0;
/// A table covers the mass down to e^−this of its top, about 10⁻⁵. Its tails serve for the rest.
const TABULATED: f64 = 11.0;
/// Log densities within this of a normal's, on up to ten axes, add under 1% to the variance.
const NEARLY_NORMAL: f64 = 0.03;
/// A fitted plane is a little tilted from the limit state, so the log density falls towards the
/// origin with at most this slope.
const AT_A_LIMIT_STATE: f64 = 9.0;
/// Two rays and their reverses are the fewest from which the highest and lowest can be dropped.
const RAYS: usize = 4;
/// A radius is scanned within e^±this, just inside the range that a component can draw.
const WIDEST_RADII: f64 = 90.0;

/// The evaluations to keep for the scans of one mode.
pub(super) fn reserve(target: &Target) -> u64 {
    (((target.axes() + RAYS) * (KNOTS + 16)) as u64).min(target.left / 2)
}

/// Gives the log density on each of some lines at some u, and NaN where the integrand is not
/// finite.
type Evaluate<'a> = &'a mut dyn FnMut(&[(usize, f64)]) -> Result<Vec<f64>, Halt>;

/// The log densities in t at each stride down, and up, from 0. Both start with that at 0.
struct Walk([Vec<f64>; 2]);

fn ln_densities_in_t(evaluate: Evaluate, places: &[(usize, f64)]) -> Result<Vec<f64>, Halt> {
    let in_u = Vec::from_iter(places.iter().map(|&(line, t)| (line, libm::sinh(t))));
    let slope = |&(_, u): &(usize, f64)| crate::math::ln(1.0 + u * u) / 2.0;
    Ok(evaluate(&in_u)?
        .into_iter()
        .zip(&in_u)
        .map(|(ln_density, at)| ln_density + slope(at))
        .collect())
}

fn walks(evaluate: Evaluate, lines: usize) -> Result<Vec<Walk>, Halt> {
    if lines == 0 {
        return Ok(Vec::new());
    }
    let middles = ln_densities_in_t(evaluate, &Vec::from_iter((0..lines).map(|line| (line, 0.0))))?;
    let mut walks = Vec::from_iter(middles.into_iter().map(|at| Walk([vec![at], vec![at]])));
    let mut pending = Vec::from_iter((0..lines).flat_map(|line| [(line, 0), (line, 1)]));
    for stride in 1..=MOST_STRIDES {
        let at = |&(line, side): &(usize, usize)| (line, [-STRIDE, STRIDE][side] * stride as f64);
        let ln_densities = ln_densities_in_t(evaluate, &Vec::from_iter(pending.iter().map(at)))?;
        pending
            .iter()
            .zip(ln_densities)
            .for_each(|(&(line, side), at)| walks[line].0[side].push(at));
        pending
            .retain(|&(line, side)| walks[line].0[side][stride] >= walks[line].top() - WALK_DEPTH);
        if pending.is_empty() {
            break;
        }
    }
    Ok(walks)
}

impl Walk {
    fn top(&self) -> f64 {
        highest(&self.0[0]).max(highest(&self.0[1]))
    }

    /// The strides, with their signs, at which the mass is within `depth` of its top.
    fn strides(&self, depth: f64) -> impl Iterator<Item = (f64, f64)> {
        let least = self.top() - depth;
        let sides = self.0.iter().zip([-STRIDE, STRIDE]);
        let all = sides.flat_map(|(ln_densities, stride)| {
            ln_densities
                .iter()
                .zip(0..)
                .map(move |(&ln_density, count)| (stride * f64::from(count), ln_density))
        });
        all.filter(move |&(_, ln_density)| ln_density >= least)
    }

    fn range(&self) -> [f64; 2] {
        let ts = || self.strides(TABULATED).map(|(t, _)| t);
        [ts().fold(f64::MAX, f64::min) - STRIDE, ts().fold(f64::MIN, f64::max) + STRIDE]
    }

    fn is_normal(&self, axes: usize) -> bool {
        let tolerance = NEARLY_NORMAL * (10.0 / axes as f64).sqrt().min(1.0);
        let is_near = |(t, ln_density): (f64, f64)| {
            let square = libm::sinh(t) * libm::sinh(t);
            let expected = self.0[0][0] - square / 2.0 + libm::log1p(square) / 2.0;
            (ln_density - expected).abs() <= tolerance * (1.0 + square / 2.0)
        };
        self.range() == [-2.5, 2.5] && self.strides(TABULATED).all(is_near)
    }

    /// Whether the mass had not begun to fall where a side ended, after at least so many strides.
    fn is_unbounded(&self, least_strides: usize) -> bool {
        let is_level = |ln_density: &f64| *ln_density > self.top() - LEVEL;
        self.0.iter().any(|ln_densities| {
            ln_densities.len() > least_strides && ln_densities.iter().rev().take(2).any(is_level)
        })
    }

    /// How far out the mass is negligible on each side: nowhere, unless a finite value showed it.
    fn extents(&self) -> [f64; 2] {
        self.0.each_ref().map(|ln_densities| match ln_densities.last() {
            Some(&last) if last < self.top() - WALK_DEPTH => {
                libm::sinh(STRIDE * (ln_densities.len() as f64 - 1.5)).max(1.0)
            }
            _ => f64::INFINITY,
        })
    }
}

/// The profile of each line that has a range, with slopes in t up to the `steepest`.
fn profiles(
    evaluate: Evaluate,
    ranges: &[Option<[f64; 2]>],
    factors: usize,
    steepest: f64,
) -> Result<Vec<Option<Box<Profile>>>, Halt> {
    let profile = |(line, range): (usize, &Option<[f64; 2]>)| {
        let Some(range) = *range else { return Ok(None) };
        let ln_densities = ln_densities_in_t(evaluate, &knots(range).map(|t| (line, t)))?;
        let mut ln_densities = std::array::from_fn(|knot| ln_densities[knot].max(LN_ZERO));
        soften(&mut ln_densities, steepest * (range[1] - range[0]) / (KNOTS - 1) as f64);
        Ok(tabulated(range, ln_densities, factors))
    };
    ranges.iter().enumerate().map(profile).collect()
}

impl Mode {
    /// Its component and support. The component stays normal if the budget allows no scan.
    pub(super) fn scanned(&self, target: &mut Target) -> Result<(Component, Support), Halt> {
        let (axes, frame) = (target.axes(), self.frame.clone());
        let (mut component, mut support) = match self.scan_axes(target, self.planes.unwrap_or(axes))
        {
            Err(Halt::Spent) => (
                Component::normal(frame.clone()),
                Support {
                    frame,
                    extents: vec![[UNSCANNED_EXTENT; 2]; axes],
                    has_slivers: false,
                    is_unbounded: false,
                    ln_mass: self.ln_mass(),
                },
            ),
            scanned => scanned?,
        };
        if !support.has_slivers && target.left >= axes as u64 {
            support.is_unbounded |= self.outlasts_floats(target)?;
        }
        // An event keeps a radial density as wide as the normal variables, for a limit state that
        // curves.
        match if self.planes.is_none() { self.scan_radius(target) } else { Ok((None, false)) } {
            Ok((radius, is_unbounded)) => {
                component.radius = radius.unwrap_or(component.radius);
                support.is_unbounded |= is_unbounded;
            }
            Err(Halt::Spent) => {}
            Err(halt) => return Err(halt),
        }
        Ok((component, support))
    }

    /// Whether a half-line still has mass where floats end, as x^−0.99 has.
    fn outlasts_floats(&self, target: &mut Target) -> Result<bool, Halt> {
        let ends = target.sides.iter().enumerate().filter_map(|(axis, side)| {
            let mut point = self.frame.centre.clone();
            point[axis] = side.nearest_to_end()?;
            Some(point)
        });
        let ends = Block::of_points(target.axes(), &Vec::from_iter(ends));
        Ok(ends.len > 0 && highest(&target.ln_densities(&ends)?) > self.ln_density - TABULATED)
    }

    /// A mode of another width around the same centre, such as a slab under a spike.
    pub(super) fn concentric(&self, target: &mut Target) -> Result<Option<Self>, Halt> {
        let (axes, root) = (target.axes(), (target.axes() as f64).sqrt());
        if axes < LEAST_AXES_FOR_SHELLS || self.is_truncated || self.is_pole {
            return Ok(None);
        }
        let mut best: Option<[f64; 2]> = None;
        for sign in [-1.0, 1.0] {
            let logs = Vec::from_iter(
                (0..(LN_FARTHEST_SHELL * root / 2.0) as u32)
                    .map(|step| sign * 2.0 * f64::from(step) / root),
            );
            let points = logs
                .iter()
                .flat_map(|&log| [-1.0, 1.0].map(|side| vec![side * libm::exp(log); axes]));
            let ln_densities = target.ln_densities_in(&self.frame, &Vec::from_iter(points))?;
            // Only one of two opposite rays can pass another mode.
            let masses = ln_densities
                .chunks(2)
                .zip(&logs)
                .map(|(ends, log)| [ends[0].min(ends[1]) + axes as f64 * log, *log]);
            let (least, mut dip) = (ln_densities[0].min(ln_densities[1]) - TABULATED, f64::MAX);
            for [mass, log] in masses {
                dip = dip.min(mass);
                if mass > (dip + SHELL_DIP).max(best.map_or(least, |[most, _]| most)) {
                    best = Some([mass, log]);
                }
            }
        }
        Ok(best.map(|[mass, log]| {
            let mut mode = Self::new(self.frame.clone(), mass + axes as f64 * (0.5 - log));
            mode.frame.scale(vec![libm::exp(log); axes]);
            mode
        }))
    }

    /// Scans the first `count` axes. The others are taken for normal.
    fn scan_axes(&self, target: &mut Target, count: usize) -> Result<(Component, Support), Halt> {
        let axes = target.axes();
        let mut along_axes = |places: &[(usize, f64)]| {
            let mut block = Block::zeros(axes, places.len());
            places.iter().enumerate().for_each(|(at, &(axis, u))| *block.at_mut(at, axis) = u);
            let mut ln_densities = target.ln_densities(&self.frame.placed(block))?;
            target.non_finite.iter().for_each(|&(at, _)| ln_densities[at] = f64::NAN);
            Ok(ln_densities)
        };
        let walked = walks(&mut along_axes, count)?;
        let mut support = Support {
            frame: self.frame.clone(),
            extents: walked.iter().map(Walk::extents).collect(),
            has_slivers: walked
                .iter()
                .all(|walk| walk.range().iter().all(|t| t.abs() <= LONGEST_FOR_SLIVERS)),
            is_unbounded: walked.iter().any(|walk| walk.is_unbounded(MOST_STRIDES)),
            ln_mass: self.ln_mass(),
        };
        let ranges = walked.iter().map(|walk| (!walk.is_normal(axes)).then(|| walk.range()));
        let steepest = if self.planes.is_some() { AT_A_LIMIT_STATE } else { f64::INFINITY };
        let mut component = Component::normal(self.frame.clone());
        component.axes = profiles(&mut along_axes, &Vec::from_iter(ranges), count, steepest)?;
        component.axes.resize(axes, None);
        support.extents.resize(axes, [NORMAL_EXTENT; 2]);
        Ok((component, support))
    }

    /// The profile of the radius, and whether its mass is not seen to converge.
    pub(super) fn scan_radius(
        &self,
        target: &mut Target,
    ) -> Result<(Option<Box<Profile>>, bool), Halt> {
        let (axes, mut rng) = (target.axes(), target.rng());
        let (root, mut rays) = ((axes as f64).sqrt(), Vec::new());
        while rays.len() < RAYS {
            let ray = Vec::from_iter((0..axes).map(|_| [1.0, -1.0][rng.random_range(0..2)] / root));
            rays.extend([scaled(-1.0, &ray), ray]);
        }
        let mut along_rays = |places: &[(usize, f64)]| {
            let radii = places.iter().map(|&(_, u)| Component::radius_at(axes, u));
            let points = radii.flat_map(|radius| rays.iter().map(move |ray| scaled(radius, ray)));
            let mut ln_densities = target.ln_densities_in(&self.frame, &Vec::from_iter(points))?;
            // The highest ray may have met another mode, and the lowest an edge.
            let typical = |(ln_densities, &(_, u)): (&mut [f64], &(usize, f64))| {
                ln_densities.sort_unstable_by(f64::total_cmp);
                if u.abs() < WIDEST_RADII * root {
                    ln_densities[RAYS - 2] + u * root
                } else {
                    LN_ZERO
                }
            };
            Ok(ln_densities.chunks_mut(RAYS).zip(places).map(typical).collect())
        };
        let walk = walks(&mut along_rays, 1)?.remove(0);
        let is_unbounded =
            walk.is_unbounded((libm::asinh(WIDEST_RADII * root) / STRIDE) as usize + 1);
        Ok((
            profiles(&mut along_rays, &[Some(walk.range())], 1, f64::INFINITY)?.remove(0),
            is_unbounded,
        ))
    }
}
