//! Jumps beside the edges of the cube, which only smoothed or widened points go far enough to meet.
//!
//! Plain points can be so accurate on a smooth background that such a jump outweighs their error,
//! though its values lie within the background's range. So each of those outer points is
//! compared with one that plain points would reach.

use super::Samples;
use super::terrain::{Halt, Terrain};
use crate::math::linear::along;
use crate::transform::{Cloud, smoothed};

/// Plain points seldom miss a corner that is worth this many of them.
const REACHED: f64 = 4.0;
/// So many of an output's largest differences are tested, for up to the second number of outputs.
const TESTED: (usize, usize) = (8, 16);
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

/// The places of a smoothed stage in corners that `count` plain points may miss.
pub(crate) fn outer_places(
    Samples { stage, points, axes, .. }: Samples,
    count: u64,
) -> Vec<Vec<f64>> {
    let (mut places, mut place) = (Vec::new(), vec![0.0; axes]);
    points.replay(axes, 0..stage.len, |batch| {
        for at in 0..batch.len {
            (0..axes).for_each(|axis| place[axis] = smoothed(batch.row(axis)[at]));
            places.extend(is_outer(&place, count).then(|| place.clone()));
        }
    });
    places
}

/// The same for what an exploration has visited.
pub(crate) fn outer_visits(terrain: &Terrain, count: u64) -> Vec<Vec<f64>> {
    let in_the_cube = |point: &[f64]| {
        Vec::from_iter(terrain.sides.iter().zip(point).map(|(side, &y)| side.in_the_cube(y)))
    };
    let places = terrain.visits.iter().map(|visit| in_the_cube(visit.point));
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

/// For each output, the largest jump on the way inward from any of the `places`.
pub(crate) fn jumps(
    terrain: &mut Terrain,
    places: &[Vec<f64>],
    count: u64,
) -> Result<Vec<f64>, Halt> {
    let inward = Vec::from_iter(places.iter().map(|place| reached(place, count)));
    let (outer, inner) = (values_at(terrain, places)?, values_at(terrain, &inward)?);
    let mut jumps = vec![0.0; outer.len()];
    for (output, jump) in jumps.iter_mut().enumerate().take(TESTED.1) {
        // The tail of a function that grows with its normal variables is all jump, and has little mass.
        let largest = |row: &[f64]| row.iter().fold(0.0, |most, value| value.abs().max(most));
        if terrain.is_normal() && largest(&outer[output]) > BOUNDED * largest(&inner[output]) {
            continue;
        }
        let difference = |at: usize| (outer[output][at] - inner[output][at]).abs();
        let mut tested = Vec::from_iter((0..places.len()).filter(|&at| difference(at).is_normal()));
        tested.sort_by(|&a, &b| difference(b).total_cmp(&difference(a)));
        tested.truncate(TESTED.0);
        let beyond = |&at: &usize| along(&inward[at], 1.0, &along(&inward[at], -1.0, &places[at]));
        let farther = values_at(terrain, &Vec::from_iter(tested.iter().map(beyond)))?;
        let steps = tested.iter().zip(&farther[output]);
        let mut sudden =
            steps.filter(|&(&at, far)| difference(at) > JUMP * (inner[output][at] - far).abs());
        *jump = sudden.next().map_or(0.0, |(&at, _)| difference(at));
    }
    Ok(jumps)
}

fn values_at(terrain: &mut Terrain, places: &[Vec<f64>]) -> Result<Vec<Vec<f64>>, Halt> {
    let mut cloud = Cloud::of_points(terrain.axes(), places);
    cloud.open(terrain.sides);
    terrain.values_at_drawn(&cloud)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::Points;
    use crate::transform::{Axis, Volume};

    fn jump(side: Axis, f: impl Fn(&[f64]) -> f64) -> f64 {
        let mut evaluate =
            |points: Points| Ok(vec![(0..points.len).map(|at| f(&points.point(at))).collect()]);
        let (sides, deep) = ([side; 2], 1.0 - 1e-9);
        let terrain = &mut Terrain::new(&sides, false, vec![0.0], 0, 100, &mut evaluate);
        let places = [vec![-deep, 0.3], vec![0.1, deep], vec![-0.999, -0.999]];
        jumps(terrain, &places, 10_000).ok().unwrap()[0]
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
