//! The design point of a rare event over normal variables, as in FORM: the point of its limit state
//! that is nearest to the origin (Hasofer and Lind 1974). Veinott's supporting hyperplanes find it.
//!
//! An indicator has no gradient. But bisection finds where a line crosses the limit state, and the
//! crossings of parallel lines give its normal.

use super::maximise::Mode;
use crate::domain::{Block, Frame};
use crate::math::linear::{along, dot, normalised, scaled};
use crate::set_up::{Halt, LN_ZERO, Target};
use crate::simd::LANES;

/// These place a crossing to a thousandth of its bracket, and the normal to about a degree.
pub(super) const BISECTIONS: usize = 10;
/// The parallel lines are this far apart: near enough for a curved limit state to look flat.
const OFFSET: f64 = 0.3;
/// The search ends once the limit state is within this of where the planes put it.
const NEAR: f64 = 0.2;
/// Each plane costs ten evaluations for each axis, so the search stops at this many.
const MOST_PLANES: usize = 6;
/// The first this many planes are checked far to their sides, since one may touch where two failure
/// modes meet.
const CHECKED_PLANES: usize = 2;
/// This many of the points there may lie in some other event.
const MOST_STRAYS: usize = 1;
/// Hildreth's method needs this many sweeps for planes that are a few degrees apart.
const SWEEPS: usize = 200;
/// A point this far past a limit state is safely inside the event.
const SHALLOW_PROBE: f64 = 0.25;
/// The mass lies against the limit state if the density is lower this far past it.
const DEEP_PROBE: f64 = 1.0;

/// The event lies where the product with the unit `normal` exceeds `distance`.
struct Plane {
    normal: Vec<f64>,
    distance: f64,
}

/// For each line, which leaves the zeros between its `start` and `start` + `way`, the share of the
/// way at which it is first known to be outside them.
pub(super) fn crossings(
    target: &mut Target,
    starts: &[Vec<f64>],
    way: &[f64],
) -> Result<Vec<f64>, Halt> {
    let (mut shares, mut step) = (vec![1.0; starts.len()], 1.0);
    for _ in 0..BISECTIONS {
        step /= 2.0;
        let lines = starts.iter().zip(&shares);
        let points = Vec::from_iter(lines.map(|(start, share)| along(start, share - step, way)));
        let ln_densities = target.ln_densities(&Block::of_points(way.len(), &points))?;
        for (share, ln_density) in shares.iter_mut().zip(ln_densities) {
            *share -= if ln_density > LN_ZERO { step } else { 0.0 };
        }
    }
    Ok(shares)
}

/// The tangent plane of the limit state at `point`, where a line enters along the unit `ray`.
fn tangent(target: &mut Target, point: &[f64], ray: &[f64]) -> Result<Option<Plane>, Halt> {
    // A ray may be almost at right angles to the normal.
    let (axes, reach) = (ray.len(), OFFSET * (ray.len() as f64).sqrt().max(4.0));
    let mut starts = vec![along(point, -reach, ray); axes + 1];
    (0..axes).for_each(|axis| starts[axis][axis] += OFFSET);
    let shares = crossings(target, &starts, &scaled(2.0 * reach, ray))?;
    let normal = normalised(shares[..axes].iter().map(|share| shares[axes] - share).collect());
    Ok(normal.map(|normal| Plane { distance: dot(&normal, point), normal }))
}

/// The point beyond all the planes that is nearest to the origin. It drops those that it is not on.
fn nearest(planes: &mut Vec<Plane>, axes: usize) -> Vec<f64> {
    let (mut point, mut pushes) = (vec![0.0; axes], vec![0.0; planes.len()]);
    for _ in 0..if planes.len() > 1 { SWEEPS } else { 1 } {
        for (plane, push) in planes.iter().zip(&mut pushes) {
            let more = f64::max(plane.distance - dot(&plane.normal, &point), -*push);
            (point, *push) = (along(&point, more, &plane.normal), *push + more);
        }
    }
    let mut pushes = pushes.into_iter();
    planes.retain(|_| pushes.next().is_some_and(|push| push > 0.0));
    point
}

impl Mode {
    /// How far a point lies on the origin's side of the plane through this design point.
    pub(super) fn behind(&self, point: &[f64]) -> f64 {
        let length = dot(&self.frame.centre, &self.frame.centre).sqrt();
        length - dot(&self.frame.centre, point) / length
    }
}

/// Visits the point where the way from the origin to `start` enters its event.
pub(super) fn enter(target: &mut Target, start: &[f64]) -> Result<(), Halt> {
    let point = scaled(crossings(target, &[vec![0.0; start.len()]], start)?[0], start);
    target.visit(&Frame::at(point)).map(drop)
}

/// Points around `centre`, scattered along the planes as normal variables are.
fn beside(target: &mut Target, centre: &[f64], planes: &[Plane]) -> Vec<Vec<f64>> {
    let mut normals = target.cube(centre.len(), 2 * LANES);
    normals.unconstrain(target.sides);
    let flattened = |at| {
        let flat = |point: Vec<f64>, plane: &Plane| {
            along(&point, -dot(&point, &plane.normal), &plane.normal)
        };
        along(centre, 1.0, &planes.iter().fold(normals.point(at), flat))
    };
    (0..normals.len).map(flattened).collect()
}

/// The design point of the event that `start` is in, unless its mass is not against a limit state.
pub(super) fn design_point(
    target: &mut Target,
    start: &[f64],
    known: &[Mode],
) -> Result<Option<Mode>, Halt> {
    let (axes, origin) = (start.len(), vec![0.0; start.len()]);
    let ln_densities = |target: &mut Target, points: &[Vec<f64>]| {
        target.ln_densities(&Block::of_points(axes, points))
    };
    if target.ln_density(&origin)? > LN_ZERO {
        return Ok(None);
    }
    let (mut outside, mut inside, mut planes) = (origin.clone(), start.to_vec(), Vec::new());
    let (mut best, mut cuts) = ((inside.clone(), LN_ZERO), 0);
    for count in 0..=MOST_PLANES {
        let way = along(&inside, -1.0, &outside);
        let point =
            along(&outside, crossings(target, std::slice::from_ref(&outside), &way)?[0], &way);
        let Some(ray) = normalised(way) else { break };
        let within = [SHALLOW_PROBE, DEEP_PROBE].map(|depth| along(&point, depth, &ray));
        let depths = ln_densities(target, &within)?;
        if count == 0 && depths[0] < depths[1] {
            return Ok(None);
        }
        if depths[0] > best.1 {
            best = (within[0].clone(), depths[0]);
        }
        let Some(plane) =
            (count < MOST_PLANES).then(|| tangent(target, &point, &ray)).transpose()?.flatten()
        else {
            break;
        };
        planes.push(plane);
        outside = nearest(&mut planes, axes);
        let sides = [-NEAR, SHALLOW_PROBE].map(|depth| {
            planes.iter().fold(outside.clone(), |point, plane| along(&point, depth, &plane.normal))
        });
        let mut sides = sides.to_vec();
        if count < CHECKED_PLANES {
            sides.extend(beside(target, &sides[0], &planes));
        }
        let found = ln_densities(target, &sides)?;
        let is_new = |at: &usize| known.iter().all(|mode| mode.behind(&sides[*at]) > SHALLOW_PROBE);
        let mut strays = (2..sides.len()).filter(|&at| found[at] > LN_ZERO).filter(is_new);
        if let Some(within) = (found[0] > LN_ZERO).then_some(0).or(strays.nth(MOST_STRAYS)) {
            // The limit state curves towards the origin, so these planes cut into the event.
            cuts += 1;
            (outside, inside, planes) = (origin.clone(), sides.swap_remove(within), Vec::new());
        } else if found[1] > LN_ZERO {
            best = (sides[1].clone(), found[1]);
            break;
        }
    }
    let mut frame = Frame::at(best.0.clone());
    let normals =
        planes.iter().map(|plane| &plane.normal).chain(planes.is_empty().then_some(&best.0));
    normals.take(axes).enumerate().for_each(|(axis, normal)| frame.turn(axis, normal));
    let count = if cuts >= CHECKED_PLANES { 0 } else { planes.len().clamp(1, axes) };
    let mode = Mode { is_truncated: true, planes: Some(count), ..Mode::new(frame, best.1) };
    Ok((best.1 > LN_ZERO).then_some(mode))
}
