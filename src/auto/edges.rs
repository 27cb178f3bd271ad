//! Jumps beside the edges of the cube, which only smoothed or widened points go far enough to meet.
//!
//! Plain points can be so accurate on a smooth background that such a jump outweighs their error,
//! though its values lie within the background's range. So each of those outer points is
//! compared with one that plain points would reach.

use crate::domain::{Block, in_the_cube, smoothed};
use crate::engine::Interrupt;
use crate::math::linear::along;
use crate::math::sort_by_key;
use crate::set_up::{Feature, Halt, Nominee, Samples, SetUp, Target, largest_size, mean_size};

/// A smoothed pilot leaves this many of an output's largest values as evidence.
const OUTER_VALUES: usize = 8;
/// Plain points seldom miss a corner that is worth this many of them.
const REACHED: f64 = 4.0;
/// So many of an output's largest differences are tested.
const TESTED: usize = 8;
/// A difference is a jump if it is this many times that over the next step inward. A root's is 2.4.
const JUMP: f64 = 4.0;
/// A function is bounded if the outer points find at most this many times what the inner ones do.
const BOUNDED: f64 = 1.2;

/// The share of the cube that lies between a place and its nearest corner, if no gap is below `least`.
fn corner(place: &[f64], least: f64) -> f64 {
    place.iter().map(|s| (1.0 - s.abs()).max(least) / 2.0).product()
}

fn is_outer(place: &[f64], count: u64) -> bool {
    corner(place, 0.0) * count as f64 <= 1.0
}

/// Keeps as evidence the samples of a smoothed pilot with each output's largest values, whose small weights
/// hide them among the scores. It returns its places in corners that plain points may miss.
pub(super) fn see_smoothed(
    set_up: &mut SetUp,
    Samples { pipeline, values, scores, .. }: &Samples,
) -> Vec<Vec<f64>> {
    let (axes, len) = (set_up.axes(), pipeline.stage.len);
    let (mut weights, mut place, mut places) = (Vec::new(), vec![0.0; axes], Vec::new());
    pipeline.points.replay(axes, 0..len, |batch| {
        for at in batch.used.clone() {
            let mut weight = 1.0;
            for (axis, coordinate) in place.iter_mut().enumerate() {
                let s = batch.row(axis)[at];
                (*coordinate, weight) =
                    (smoothed(s), weight * ((1.0 - s * s) * (1.0 - s * s)).max(f64::EPSILON));
            }
            weights.push(weight);
            places.extend(is_outer(&place, set_up.budget).then(|| place.clone()));
        }
    });
    let mut nominees = Vec::new();
    for (output, row) in scores.iter().enumerate() {
        let mut largest = [(0.0, 0); OUTER_VALUES];
        for (at, (score, weight)) in row.iter().zip(&weights).enumerate() {
            if score.abs() > largest[OUTER_VALUES - 1].0 * weight {
                let (value, last) = (score.abs() / weight, OUTER_VALUES - 1);
                let place = largest[..last].partition_point(|own| own.0 >= value);
                largest.copy_within(place..last, place + 1);
                largest[place] = (value, at);
            }
        }
        // Each stands for all that are larger too.
        let (mut deviation, typical) = (0.0, mean_size(row));
        for &(value, at) in largest.iter().filter(|(value, _)| *value > 0.0) {
            deviation += row[at].abs();
            nominees.push(Nominee {
                output,
                sample: at as u64,
                score: row[at],
                deviation,
                rank: value / typical,
            });
        }
    }
    set_up.evidence.add(pipeline, values, len, nominees);
    if set_up.problem.has_infinite_side() { Vec::new() } else { places }
}

/// The places that a target has visited in corners that `count` plain points may miss.
pub(super) fn outer_visits(target: &Target, count: u64) -> Vec<Vec<f64>> {
    let places = target.visits.iter().map(|visit| in_the_cube(target.sides, visit.point));
    places.filter(|place| is_outer(place, count)).collect()
}

/// The place with its smallest gaps widened until `count` plain points reach it.
fn reached(place: &[f64], count: u64) -> Vec<f64> {
    let mut least = REACHED / count as f64;
    while corner(place, least) * (count as f64) < REACHED / 2.0 && least < 0.5 {
        least *= 2.0;
    }
    place.iter().map(|s| s.clamp(least - 1.0, 1.0 - least)).collect()
}

/// Adds to the evidence each output's largest jump on the way inward from any of the `places`.
pub(super) fn find_jumps(set_up: &mut SetUp, places: &[Vec<f64>]) -> Result<(), Interrupt> {
    let count = set_up.budget;
    let found = set_up.explore(u64::MAX, |target| jumps(target, places, count).map(Some))?;
    set_up.evidence.add_features(found.into_iter().flatten());
    Ok(())
}

fn jumps(target: &mut Target, places: &[Vec<f64>], count: u64) -> Result<Vec<Feature>, Halt> {
    let inward = Vec::from_iter(places.iter().map(|place| reached(place, count)));
    let ((points, outer), (_, inner)) = (values_at(target, places)?, values_at(target, &inward)?);
    let difference = |output: usize, at: usize| (outer[output][at] - inner[output][at]).abs();
    let tested = Vec::from_iter((0..outer.len()).map(|output| {
        // The tail of a function that grows with its normal variables is all jump, and has little mass.
        let grows = target.is_normal()
            && largest_size(&outer[output]) > BOUNDED * largest_size(&inner[output]);
        let mut own = Vec::from_iter(
            (0..places.len()).filter(|&at| !grows && difference(output, at).is_normal()),
        );
        sort_by_key(&mut own, |&at| -difference(output, at));
        own.truncate(TESTED);
        own
    }));
    let mut all = tested.concat();
    all.sort_unstable();
    all.dedup();
    let beyond = |&at: &usize| along(&inward[at], 1.0, &along(&inward[at], -1.0, &places[at]));
    let (_, farther) = values_at(target, &Vec::from_iter(all.iter().map(beyond)))?;
    let first_jump = |(output, tested): (usize, Vec<usize>)| {
        let next_step = |at: usize| {
            (inner[output][at] - farther[output][all.partition_point(|&own| own < at)]).abs()
        };
        let at = tested.into_iter().find(|&at| difference(output, at) > JUMP * next_step(at))?;
        Some(Feature {
            output,
            point: points.point(at),
            jump: difference(output, at),
            exponent: 0,
            volume: corner(&places[at], 0.0),
        })
    };
    Ok(tested.into_iter().enumerate().filter_map(first_jump).collect())
}

/// The unconstrained points at some places, and each output's values there.
fn values_at(target: &mut Target, places: &[Vec<f64>]) -> Result<(Block, Vec<Vec<f64>>), Halt> {
    let mut block = Block::of_points(target.axes(), places);
    block.unconstrain(target.sides);
    target.values_at_drawn(&block).map(|values| (block, values))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Axis, Volume};
    use crate::logarithm::Scale;
    use crate::set_up::with_target;

    fn jump(side: Axis, f: impl Fn(&[f64]) -> f64) -> f64 {
        let deep = 1.0 - 1e-9;
        let places = [vec![-deep, 0.3], vec![0.1, deep], vec![-0.999, -0.999]];
        let found = with_target(&[side; 2], Scale::Linear, (0, 100), f, |target| {
            jumps(target, &places, 10_000)
        });
        found.unwrap().first().map_or(0.0, |feature| feature.jump)
    }

    #[test]
    fn a_small_step_beside_a_bound_is_a_jump_and_a_root_is_not() {
        let side = Axis::new((0.0, 1.0), &mut { Volume::ONE }, |_| String::new()).unwrap();
        let background = |x: &[f64]| x[0].sqrt() + (3.0 * x[1]).exp();
        assert_eq!(jump(side, background), 0.0);
        let in_a_sliver = jump(side, |x| background(x) + 0.5 * f64::from(x[0] < 1e-6));
        let in_a_corner = jump(side, |x| background(x) + 2.0 * f64::from(x[0].max(x[1]) < 1e-3));
        assert!((in_a_sliver - 0.5).abs() < 0.05, "{in_a_sliver}");
        // The background rises by 0.22 over the step out of the corner.
        assert!((in_a_corner - 1.78).abs() < 0.01, "{in_a_corner}");
    }

    #[test]
    fn growth_in_a_normal_tail_is_no_jump() {
        assert_eq!(jump(Axis::NORMAL, |z| z[0] + z[1] * z[1]), 0.0);
        assert_eq!(jump(Axis::NORMAL, |z| 1.0 - 0.5 * f64::from(z[0] < -5.0)), 0.5);
    }
}
