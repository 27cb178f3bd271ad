//! Non-finite values. One that an iteration meets far from the mass counts as zero.

use super::LN_NEGLIGIBLE_MASS;
use super::proposal::Proposal;
use crate::Error;
use crate::domain::Block;
use crate::set_up::{Halt, Target};

/// The mass lies among the samples whose scores are at least this share of the mean.
const LEAST_WITH_MASS: f64 = 1e-6;
/// The density must be negligible this many times their span beyond the outermost of them.
const SPANS_BEYOND: f64 = 2.0;

/// A point in unconstrained coordinates, and its value.
pub(super) type NonFinite = (Vec<f64>, f64);

/// The evaluations that [`bound_the_mass`] takes, once a value has been non-finite.
pub(super) fn cost_of_ranges(target: &Target) -> u64 {
    if target.has_far_non_finite { 2 * target.axes() as u64 } else { 0 }
}

/// Ends the `ranges` wherever a long step outward from the outermost sample with mass finds a
/// finite, negligible value. A scan from the mode cannot show that for a funnel.
pub(super) fn bound_the_mass(
    target: &mut Target,
    block: &Block,
    sizes: &[f64],
    outputs: &[Vec<f64>],
    ranges: &mut Vec<[f64; 2]>,
) -> Result<(), Halt> {
    let heavy = Vec::from_iter((0..block.len).filter(|&at| sizes[at] > LEAST_WITH_MASS));
    if heavy.is_empty() || target.left < cost_of_ranges(target) {
        return Ok(());
    }
    ranges.resize(block.axes, [f64::NEG_INFINITY, f64::INFINITY]);
    for (axis, range) in ranges.iter_mut().enumerate() {
        let y = |at: usize| block.at(at, axis);
        let ends = heavy.iter().fold([heavy[0]; 2], |[low, high], &at| {
            [if y(at) < y(low) { at } else { low }, if y(at) > y(high) { at } else { high }]
        });
        // One sample may have all of the mass, so the span is at least the interquartile range.
        let mut all = Vec::from_iter((0..block.len).map(y));
        all.sort_unstable_by(f64::total_cmp);
        let span = (y(ends[1]) - y(ends[0])).max(all[3 * all.len() / 4] - all[all.len() / 4]);
        let (mut probes, step) = (block.select(&ends), SPANS_BEYOND * span);
        *probes.at_mut(0, axis) -= step;
        *probes.at_mut(1, axis) += step;
        let probed = target.evaluate(&probes, false)?.outputs;
        for (side, at) in ends.into_iter().enumerate() {
            let falls =
                |(near, far): (&Vec<f64>, &Vec<f64>)| far[side] <= near[at] - LN_NEGLIGIBLE_MASS;
            if outputs.iter().zip(&probed).all(falls)
                && target.non_finite.iter().all(|bad| bad.0 != side)
            {
                range[side] = probes.at(side, axis);
            }
        }
    }
    Ok(())
}

/// Fails on the first value that the final proposal cannot ignore.
pub(super) fn check(
    target: &Target,
    proposal: &Proposal,
    non_finite: Vec<NonFinite>,
) -> Result<(), Halt> {
    let mut errors =
        non_finite.into_iter().filter(|(point, _)| !proposal.ignores(target.sides, point));
    let Some((point, value)) = errors.next() else { return Ok(()) };
    let mut constrained = Block::of_points(point.len(), &[point]);
    constrained.constrain(target.sides);
    Err(Halt::Interrupted(Error::NotFinite { x: constrained.point(0), value }.into()))
}
