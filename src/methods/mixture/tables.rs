//! Profiles that are safe to sample from: never far below a neighbour, and with heavy tails.

use super::component::Component;
use super::profile::{KNOTS, Profile};
use crate::domain::Frame;
use crate::math::{exp, ln};
use crate::set_up::{LN_ZERO, highest};

/// A defensive floor starts this far below the top of the log density, and so holds about 1% of the
/// points.
const FLOOR: f64 = 4.5;
/// A histogram says nothing of tails that no sample has reached, so its floor holds about a tenth.
const FLOOR_OF_A_HISTOGRAM: f64 = 2.2;
/// The floor and the tails fall at this rate in t. That is a power of u with infinite variance.
const DECAY: f64 = 1.5;
/// A tail that was seen to fall more slowly gets this share of its rate, so that weights stay
/// bounded.
const SLOW_TAIL_SHARE: f64 = 0.75;
/// No tail falls more slowly than this, or it would take most of the points.
const SLOWEST_DECAY: f64 = 0.2;
/// The log density falls by at most this between knots, since an edge may lie a little off the
/// scan's.
const STEEPEST: f64 = 2.5;
/// A histogram covers at most this many standard deviations to either side, so outliers cannot
/// coarsen it.
const HISTOGRAM_REACH: f64 = 5.0;
/// It goes this many standard deviations past its samples, since the mass does too.
const HISTOGRAM_MARGIN: f64 = 0.5;
/// A histogram is smoothed this many times, divided by the root of its effective samples, as its
/// noise is.
const BLUR: f64 = 30.0;
/// The range of t that holds the radius of a normal density, whose lower tail is the longer.
const NORMAL_RANGE: [f64; 2] = [-2.5, 2.0];

pub(super) fn knots([start, end]: [f64; 2]) -> [f64; KNOTS] {
    std::array::from_fn(|knot| start + (end - start) * knot as f64 / (KNOTS - 1) as f64)
}

/// Raises each log density to within `most` of its neighbours.
pub(super) fn soften(ln_densities: &mut [f64; KNOTS], most: f64) {
    let (up, down) = ((1..KNOTS).map(|at| (at - 1, at)), (1..KNOTS).rev().map(|at| (at, at - 1)));
    for (from, to) in up.chain(down) {
        ln_densities[to] = ln_densities[to].max(ln_densities[from] - most);
    }
}

/// The profile for these log densities in t, unless all are zero. It is one of so many `factors` of
/// a product, whose floors must together waste few points.
pub(super) fn tabulated(
    range: [f64; 2],
    ln_densities: [f64; KNOTS],
    factors: usize,
) -> Option<Box<Profile>> {
    floored(range, ln_densities, FLOOR + ln(factors as f64))
}

fn floored(range: [f64; 2], mut ln_densities: [f64; KNOTS], depth: f64) -> Option<Box<Profile>> {
    let (top, ts) = (highest(&ln_densities), knots(range));
    let middle =
        ts[ln_densities.iter().position(|&ln_density| ln_density == top && top > LN_ZERO)?];
    let rates = [[1, 0], [KNOTS - 2, KNOTS - 1]].map(|[inner, outer]| {
        let rate = SLOW_TAIL_SHARE * (ln_densities[inner] - ln_densities[outer]) / (ts[1] - ts[0]);
        if ln_densities[outer] > LN_ZERO { rate.clamp(SLOWEST_DECAY, DECAY) } else { DECAY }
    });
    for (ln_density, t) in ln_densities.iter_mut().zip(ts) {
        *ln_density = (*ln_density - top).max(-depth - DECAY * (t - middle).abs());
    }
    soften(&mut ln_densities, STEEPEST);
    Some(Box::new(Profile::new(range, &ln_densities, rates)))
}

/// The profile of weighted values of u, from their blurred histogram. The weights add up to 1, and
/// are worth `effective` equal ones.
pub(super) fn of_samples(
    us: impl Iterator<Item = f64>,
    weights: &[f64],
    effective: f64,
    factors: usize,
) -> Option<Box<Profile>> {
    let ts = Vec::from_iter(us.map(|u| ln(u.abs() + (1.0 + u * u).sqrt()).copysign(u)));
    let samples = || ts.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let mean = samples().map(|(t, weight)| t * weight).sum::<f64>();
    let deviation =
        samples().map(|(t, weight)| (t - mean) * (t - mean) * weight).sum::<f64>().sqrt();
    let range = [-1.0, 1.0].map(|sign: f64| {
        let farthest = samples().map(|(t, _)| sign * (t - mean)).fold(0.0, f64::max);
        mean + sign * (farthest + HISTOGRAM_MARGIN * deviation).min(HISTOGRAM_REACH * deviation)
    });
    let (mut masses, per_unit) = ([0.0; KNOTS + 2], (KNOTS - 1) as f64 / (range[1] - range[0]));
    if !per_unit.is_normal() {
        return None;
    }
    for (t, weight) in samples() {
        let place = ((t - range[0]) * per_unit + 1.0).clamp(0.0, KNOTS as f64 + 0.999);
        masses[place as usize] += weight * (1.0 - place.fract());
        masses[place as usize + 1] += weight * place.fract();
    }
    for _ in 0..(BLUR / effective.sqrt()) as usize {
        let before = masses;
        (1..=KNOTS)
            .for_each(|at| masses[at] = (before[at - 1] + before[at + 1]) / 4.0 + before[at] / 2.0);
    }
    let mut ln_densities = std::array::from_fn(|knot| ln(masses[knot + 1]).max(LN_ZERO));
    // So few samples lie at the ends that their slope says nothing.
    let ends = [ln_densities[0], ln_densities[KNOTS - 1]];
    [ln_densities[1], ln_densities[KNOTS - 2]] =
        [ln_densities[1].max(ends[0] + 0.5), ln_densities[KNOTS - 2].max(ends[1] + 0.5)];
    floored(range, ln_densities, FLOOR_OF_A_HISTOGRAM + ln(factors as f64))
}

impl Component {
    /// A standard normal density in the frame.
    pub(super) fn normal(frame: Frame) -> Self {
        let (axes, range) = (frame.centre.len(), NORMAL_RANGE);
        let root = (axes as f64).sqrt();
        let ln_densities = knots(range).map(|t| {
            let u = libm::sinh(t);
            u * root - root * root * exp(2.0 * u / root) / 2.0 + ln(1.0 + u * u) / 2.0
        });
        let radius = tabulated(range, ln_densities, 1).expect("its log densities are finite");
        Self { frame, radius, axes: vec![None; axes], shares: [0.5; 2] }
    }
}
