//! Samples of the search that stand apart from their neighbours: a small feature on a background.
//!
//! Such a feature need not be the integrand's largest value, and the pilots are likely to miss it.
//! A method whose pilot did would look far better than it is.

use crate::math::sort_by_key;
use crate::points::PointSet;
use crate::set_up::count_near_top;

/// The least explained samples that are looked at.
const CANDIDATES: usize = 4;
/// A feature with under half this many samples of the search is one that a pilot may miss.
const NEIGHBOURS: usize = 16;
/// A candidate is this many times less explained than the samples of any larger region are.
const STANDS_OUT: f64 = 1.3;
/// A jump is a gap between neighbours' values of this many times the range of those below it.
const GAP: f64 = 1.5;

/// The place of each such sample, and how far it stands above its neighbours. `sizes` are those of the first
/// samples of `points`, and `ratios` how far each exceeds what the grids predict.
pub(super) fn find(
    points: &dyn PointSet,
    axes: usize,
    sizes: &[f64],
    ratios: &[f64],
) -> Vec<(Vec<f64>, f64)> {
    if count_near_top(ratios, STANDS_OUT) > NEIGHBOURS {
        return Vec::new();
    }
    let least =
        STANDS_OUT * *ratios.to_vec().select_nth_unstable_by(NEIGHBOURS, |a, b| b.total_cmp(a)).1;
    let mut candidates = Vec::from_iter((0..sizes.len()).filter(|&sample| ratios[sample] > least));
    sort_by_key(&mut candidates, |&at| -ratios[at]);
    let isolated = |&sample: &usize| {
        let mut place = Vec::new();
        points.replay(axes, sample as u64..sample as u64 + 1, |batch| {
            place = batch.points(axes).point(0)
        });
        let near = neighbours(points, &place, sizes);
        let background = near[NEIGHBOURS / 2];
        let has_jump = (NEIGHBOURS / 2..NEIGHBOURS).any(|at| {
            near[at] < sizes[sample] && near[at + 1] - near[at] > GAP * (near[at] - near[0])
        });
        has_jump.then(|| (place, sizes[sample] - background))
    };
    candidates.iter().take(CANDIDATES).filter_map(isolated).collect()
}

/// The sizes of the sample at `place` and of its neighbours, in rising order.
fn neighbours(points: &dyn PointSet, place: &[f64], sizes: &[f64]) -> Vec<f64> {
    let mut all: Vec<(f64, f64)> = sizes.iter().map(|&size| (0.0, size)).collect();
    points.replay(place.len(), 0..sizes.len() as u64, |batch| {
        for (axis, centre) in place.iter().enumerate() {
            for ((distance, _), x) in all[batch.start as usize..].iter_mut().zip(batch.row(axis)) {
                *distance += (x - centre) * (x - centre);
            }
        }
    });
    all.select_nth_unstable_by(NEIGHBOURS, |a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut near: Vec<f64> = all[..=NEIGHBOURS].iter().map(|&(_, size)| size).collect();
    near.sort_unstable_by(f64::total_cmp);
    near
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::tests::sobol;

    fn found(
        f: impl Fn(f64, f64) -> f64,
        explained: impl Fn(f64, f64) -> f64,
    ) -> Vec<(Vec<f64>, f64)> {
        let (points, mut places) = (sobol(2, 1_024), Vec::new());
        points.replay(2, 0..1_024, |batch| {
            places.extend((0..batch.len).map(|at| (batch.row(0)[at], batch.row(1)[at])))
        });
        let sizes: Vec<f64> = places.iter().map(|&(x, y)| f(x, y)).collect();
        let ratios: Vec<f64> = places.iter().map(|&(x, y)| f(x, y) / explained(x, y)).collect();
        find(&*points, 2, &sizes, &ratios)
    }

    #[test]
    fn a_bump_within_the_range_of_its_background_is_found_and_a_smooth_hill_is_not() {
        let slope = |x: f64, y: f64| 2.5 + x + y;
        let bumps =
            found(|x, y| slope(x, y) + if x.hypot(y + 0.5) < 0.06 { 1.0 } else { 0.0 }, slope);
        assert!(!bumps.is_empty());
        assert!(
            bumps.iter().all(|(place, height)| place[0].abs() < 0.06 && (height - 1.0).abs() < 0.1)
        );
        assert_eq!(found(|x, y| slope(x, y) + 20.0 * (-30.0 * (x * x + y * y)).exp(), slope), []);
    }
}
