//! Profiles that are safe to sample from: never far below a neighbour, and with heavy tails.

use crate::adapt::terrain::{NOTHING, highest};
use crate::math::{exp, ln};
use crate::transform::{Frame, KNOTS, Peak, Profile};

/// A floor starts this far below the top, and so holds about 1% of the points.
const FLOOR: f64 = 4.5;
/// A peak that scans could not fit has tails that no sample has seen, and its floor holds a tenth.
const FLOOR_OF_A_HISTOGRAM: f64 = 2.2;
/// It falls at this rate in t, as a power of u whose variance is infinite. So do the tails.
const DECAY: f64 = 1.5;
/// A tail that was seen to fall slowly gets this share of its rate, and at least the second.
const SLOW_TAILS: (f64, f64) = (0.75, 0.2);
/// From one knot to the next, the height falls by at most this, since a wall may lie a little off.
const STEEPEST: f64 = 2.5;
/// A histogram covers this many standard deviations to either side, and this much past its samples.
const SPAN: (f64, f64) = (5.0, 0.5);
/// The passes of a histogram's blur, times the root of its effective samples.
const BLUR: f64 = 30.0;

pub(super) fn knots([start, end]: [f64; 2]) -> [f64; KNOTS] {
    std::array::from_fn(|knot| start + (end - start) * knot as f64 / (KNOTS - 1) as f64)
}

/// Raises each height to within `most` of its neighbours.
pub(super) fn soften(heights: &mut [f64; KNOTS], most: f64) {
    let (up, down) = ((1..KNOTS).map(|at| (at - 1, at)), (1..KNOTS).rev().map(|at| (at, at - 1)));
    for (from, to) in up.chain(down) {
        heights[to] = heights[to].max(heights[from] - most);
    }
}

/// The profile for these heights in t, unless all are nothing. The floors of its `rivals`, the
/// profiles that it is multiplied with, must together waste few points.
pub(super) fn tabulated(
    range: [f64; 2],
    heights: [f64; KNOTS],
    rivals: usize,
) -> Option<Box<Profile>> {
    floored(range, heights, FLOOR + ln(rivals as f64))
}

fn floored(range: [f64; 2], mut heights: [f64; KNOTS], depth: f64) -> Option<Box<Profile>> {
    let (top, ts) = (highest(&heights), knots(range));
    let middle = ts[heights.iter().position(|&height| height == top && top > NOTHING)?];
    let rates = [[1, 0], [KNOTS - 2, KNOTS - 1]].map(|[inner, outer]| {
        let rate = SLOW_TAILS.0 * (heights[inner] - heights[outer]) / (ts[1] - ts[0]);
        if heights[outer] > NOTHING { rate.clamp(SLOW_TAILS.1, DECAY) } else { DECAY }
    });
    for (height, t) in heights.iter_mut().zip(ts) {
        *height = (*height - top).max(-depth - DECAY * (t - middle).abs());
    }
    soften(&mut heights, STEEPEST);
    Some(Box::new(Profile::new(range, &heights, rates)))
}

/// The profile of weighted values of u, from their blurred histogram. The weights add up to 1, and
/// are worth `effective` equal ones.
pub(super) fn of_samples(
    us: impl Iterator<Item = f64>,
    weights: &[f64],
    effective: f64,
    rivals: usize,
) -> Option<Box<Profile>> {
    let ts = Vec::from_iter(us.map(|u| ln(u.abs() + (1.0 + u * u).sqrt()).copysign(u)));
    let samples = || ts.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let mean = samples().map(|(t, weight)| t * weight).sum::<f64>();
    let deviation =
        samples().map(|(t, weight)| (t - mean) * (t - mean) * weight).sum::<f64>().sqrt();
    let range = [-1.0, 1.0].map(|sign: f64| {
        let farthest = samples().map(|(t, _)| sign * (t - mean)).fold(0.0, f64::max);
        mean + sign * (farthest + SPAN.1 * deviation).min(SPAN.0 * deviation)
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
    let mut heights = std::array::from_fn(|knot| ln(masses[knot + 1]).max(NOTHING));
    // So few samples lie at the ends that their slope says nothing.
    let ends = [heights[0], heights[KNOTS - 1]];
    [heights[1], heights[KNOTS - 2]] =
        [heights[1].max(ends[0] + 0.5), heights[KNOTS - 2].max(ends[1] + 0.5)];
    floored(range, heights, FLOOR_OF_A_HISTOGRAM + ln(rivals as f64))
}

impl Peak {
    /// A standard normal density in the frame.
    pub(super) fn normal(frame: Frame) -> Self {
        Self::of_radii(frame, [-2.5, 2.0], |u, root| {
            u * root - root * root * exp(2.0 * u / root) / 2.0
        })
    }

    /// One whose radius has this logarithm of a density, given u and the root of the dimension.
    pub(super) fn of_radii(
        frame: Frame,
        range: [f64; 2],
        height: impl Fn(f64, f64) -> f64,
    ) -> Self {
        let axes = frame.centre.len();
        let heights = knots(range).map(|t| {
            let u = libm::sinh(t);
            height(u, (axes as f64).sqrt()) + ln(1.0 + u * u) / 2.0
        });
        let radius = tabulated(range, heights, 1).expect("its heights are finite");
        Self { frame, radius, axes: vec![None; axes], shares: [0.5; 2] }
    }
}
