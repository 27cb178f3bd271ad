//! Values that are not finite. One that a round meets far from the mass counts as zero.

use super::NEGLIGIBLE;
use crate::Error;
use crate::adapt::terrain::{Halt, Terrain};
use crate::transform::{Cloud, Peaks};

/// The mass lies among the samples whose scores are at least this share of the mean.
const LEAST_WITH_MASS: f64 = 1e-6;
/// It must be negligible this many times their span beyond the outermost of them.
const SPANS_BEYOND: f64 = 2.0;

/// A point in open coordinates, and its value.
pub(super) type Void = (Vec<f64>, f64);

/// The evaluations that [`bound_the_mass`] takes, once there have been voids.
pub(super) fn cost_of_ranges(terrain: &Terrain) -> u64 {
    if terrain.has_far_voids { 2 * terrain.axes() as u64 } else { 0 }
}

/// Ends the `ranges` wherever a long step outward from the outermost sample that has mass finds a
/// finite value that is negligible. A scan from a summit cannot show that for a funnel.
pub(super) fn bound_the_mass(
    terrain: &mut Terrain,
    cloud: &Cloud,
    sizes: &[f64],
    outputs: &[Vec<f64>],
    ranges: &mut Vec<[f64; 2]>,
) -> Result<(), Halt> {
    let heavy = Vec::from_iter((0..cloud.len).filter(|&at| sizes[at] > LEAST_WITH_MASS));
    if heavy.is_empty() || terrain.left < cost_of_ranges(terrain) {
        return Ok(());
    }
    ranges.resize(cloud.axes, [f64::NEG_INFINITY, f64::INFINITY]);
    for (axis, range) in ranges.iter_mut().enumerate() {
        let y = |at: usize| cloud.at(at, axis);
        let ends = heavy.iter().fold([heavy[0]; 2], |[low, high], &at| {
            [if y(at) < y(low) { at } else { low }, if y(at) > y(high) { at } else { high }]
        });
        // One sample may have all of the mass, so the middle half of the round sets a least span.
        let mut all = Vec::from_iter((0..cloud.len).map(y));
        all.sort_unstable_by(f64::total_cmp);
        let span = (y(ends[1]) - y(ends[0])).max(all[3 * all.len() / 4] - all[all.len() / 4]);
        let (mut probes, step) = (cloud.select(&ends), SPANS_BEYOND * span);
        *probes.at_mut(0, axis) -= step;
        *probes.at_mut(1, axis) += step;
        let probed = terrain.sound(&probes, false)?.outputs;
        for (side, at) in ends.into_iter().enumerate() {
            let falls = |(near, far): (&Vec<f64>, &Vec<f64>)| far[side] <= near[at] - NEGLIGIBLE;
            if outputs.iter().zip(&probed).all(falls)
                && terrain.voids.iter().all(|void| void.0 != side)
            {
                range[side] = probes.at(side, axis);
            }
        }
    }
    Ok(())
}

/// Fails on the first that the final mixture does not excuse.
pub(super) fn check(terrain: &Terrain, mixture: &Peaks, voids: Vec<Void>) -> Result<(), Halt> {
    let mut unexcused =
        voids.into_iter().filter(|(point, _)| !mixture.excuses(terrain.sides, point));
    let Some((point, value)) = unexcused.next() else { return Ok(()) };
    let mut closed = Cloud::of_points(point.len(), &[point]);
    closed.close(terrain.sides);
    Err(Halt::Failed(Error::NotFinite { x: closed.point(0), value }))
}
