//! Points at which the integrand is not zero, and which of them to climb from next.

use std::cmp::Ordering;

use rand::RngExt;

use super::climb::Summit;
use crate::adapt::terrain::{Halt, NOTHING, Sounded, Soundings, Terrain, cloud_of, to_heights};
use crate::math::linear::along;
use crate::math::{exp, ln};
use crate::points::PointSet;
use crate::transform::{Axis, Cloud};

/// A search for a rare event spreads normal variables by up to these factors: the first reaches
/// events of 10⁻²⁰, and the second, which is for when that fails, those of 10⁻³⁰⁰.
const WIDENINGS: [f64; 2] = [4.0, 16.0];
/// On infinite sides, the logarithm of a point's distance from the origin is a part that all axes
/// share, up to the first number in size, and a part of each axis's own, up to the second. Axes may
/// share their units and their size or may not; most lie within e^±9, and SI units within e^±75.
const LN_DISTANCES: [[f64; 2]; 14] = [
    [9.0, 0.0],
    [9.0, 0.2],
    [9.0, 1.0],
    [6.0, 3.0],
    [3.0, 6.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [75.0, 0.0],
    [75.0, 2.0],
    [75.0, 6.0],
    [0.0, 75.0],
];
/// A peak may be far out on a few axes only. So half of the points of a lost search move on up to
/// about this many, and are e^−this as far out on the rest.
const MOST_MOVED: f64 = 4.0;
const UNMOVED: f64 = 12.0;
/// A summit's coordinate is multiplied by a factor in this range.
const CROSSED: (f64, f64) = (0.8, 1.25);
/// Points around a summit are from e^this to e^that widths away: 7 to 150.
const AROUND: (f64, f64) = (2.0, 5.0);
/// The path from a seed to a summit is sounded at these shares of its length.
const WAYPOINTS: [f64; 4] = [0.06, 0.2, 0.45, 0.75];
/// A dip of less than this on the way, or this share of the height, is no valley.
const SHALLOW: (f64, f64) = (0.1, 1e-9);
/// A fit may be off by this share of the drop from its summit.
const MISFIT: f64 = 0.1;
/// The most seeds that are kept, from the highest down.
const MOST_SEEDS: u64 = 4_096;

/// The plain points that a search has scored.
#[derive(Clone, Copy)]
pub(crate) struct Searched<'a> {
    pub points: &'a dyn PointSet,
    pub scores: &'a [Vec<f64>],
}

struct Seed {
    /// Where its coordinates start.
    at: usize,
    height: f64,
    /// How far it stands above another seed that is nearer to the same summit, less any misfit.
    /// Before there is a summit, the mass at its own scale, which is tiny deep in a pole.
    promise: f64,
    /// On a finite box, the height without the Jacobian, which is the same around a round peak.
    level: f64,
    /// The square of its distance from the nearest summit, and which that is.
    nearest: (f64, usize),
}

/// The seeds that are still to be tried.
#[derive(Default)]
pub(super) struct Seeds {
    seeds: Vec<Seed>,
    coordinates: Vec<f64>,
    axes: usize,
}

/// Keeps the `count` items that have the highest keys, no two of which may be equal.
fn keep_highest<T>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> (f64, usize)) {
    if items.len() > count {
        items.select_nth_unstable_by(count, |a, b| rising(key(b), key(a)));
        items.truncate(count);
    }
}

fn rising(a: (f64, usize), b: (f64, usize)) -> Ordering {
    a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
}

impl Seeds {
    pub(super) fn len(&self) -> usize {
        self.seeds.len()
    }

    fn point(&self, seed: &Seed) -> &[f64] {
        &self.coordinates[seed.at..][..self.axes]
    }

    fn add(&mut self, terrain: &mut Terrain, cloud: &Cloud, soundings: Soundings) {
        let (heights, is_finite) = (terrain.combined(soundings.outputs), terrain.is_finite_box());
        let mut hits = Vec::from_iter((0..cloud.len).filter(|&at| heights[at] > NOTHING));
        keep_highest(&mut hits, terrain.held(MOST_SEEDS), |&at| (heights[at], at));
        hits.sort_unstable();
        self.axes = cloud.axes;
        for hit in hits {
            let (at, height) = (self.coordinates.len(), heights[hit]);
            let level = height - if is_finite { soundings.closing.ln_jacobians[hit] } else { 0.0 };
            let steps = terrain.sides.iter().enumerate().filter(|(_, side)| side.is_infinite());
            let promise = height
                + steps.map(|(axis, side)| ln(side.first_step(cloud.at(hit, axis)))).sum::<f64>();
            self.seeds.push(Seed { at, height, promise, level, nearest: (f64::INFINITY, 0) });
            self.coordinates.extend((0..cloud.axes).map(|axis| cloud.at(hit, axis)));
        }
    }

    /// Takes the first points of a search, up to the `most`.
    pub(super) fn add_searched(&mut self, terrain: &mut Terrain, searched: Searched, most: usize) {
        let len = searched.scores[0].len().min(most);
        let len = terrain.held(len as u64).min(len);
        let mut cloud = cloud_of(searched.points, terrain.axes(), len);
        cloud.open(terrain.sides);
        let closing = cloud.clone().close(terrain.sides);
        let mut outputs = Vec::from_iter(searched.scores.iter().map(|row| row[..len].to_vec()));
        outputs.iter_mut().for_each(|row| to_heights(row, Some(0.0), &closing.ln_plain));
        self.add(terrain, &cloud, Soundings { outputs, closing });
    }

    /// Looks far beyond plain points, on every side that has no bounds. `if_lost`, it looks farther
    /// still, or at every scale of a finite box.
    pub(super) fn search(
        &mut self,
        terrain: &mut Terrain,
        len: usize,
        if_lost: bool,
    ) -> Result<(), Halt> {
        let (mut cloud, mut rng) = (terrain.cube(terrain.axes(), len), terrain.rng());
        cloud.open(terrain.sides);
        let is_finite = terrain.is_finite_box();
        // Some points stay plain.
        for at in if if_lost { 0 } else { len / 4 }..len {
            let widening = exp(rng.random::<f64>().sqrt() * ln(WIDENINGS[usize::from(if_lost)]));
            let [shared, own] = LN_DISTANCES[rng.random_range(0..LN_DISTANCES.len())];
            let shared = shared * rng.random_range(-1.0..1.0);
            let common_sign = [None, None, Some(1.0), Some(-1.0)][rng.random_range(0..4)];
            let moved = if if_lost && rng.random() {
                rng.random_range(1.0..MOST_MOVED)
            } else {
                f64::INFINITY
            };
            for (axis, side) in terrain.sides.iter().enumerate() {
                let y = cloud.at_mut(at, axis);
                if side.is_normal() {
                    *y *= widening;
                } else if side.is_infinite() || if_lost && is_finite {
                    let is_moved = rng.random::<f64>() * (terrain.axes() as f64) < moved;
                    let ln_distance = shared + own * rng.random_range(-1.0..1.0)
                        - if is_moved { 0.0 } else { UNMOVED };
                    *y = side.at_distance(ln_distance, common_sign.unwrap_or(*y));
                }
            }
        }
        let soundings = terrain.sound(&cloud)?;
        self.add(terrain, &cloud, soundings);
        Ok(())
    }

    /// Looks all around the summits; at mixes of their coordinates and their mirror images, where a
    /// symmetric integrand has more; and along the lines through them, where their flanks hide most.
    pub(super) fn cross(
        &mut self,
        terrain: &mut Terrain,
        summits: &[Summit],
        len: usize,
    ) -> Result<(), Halt> {
        let (axes, mut rng) = (terrain.axes(), terrain.rng());
        let mut cloud = Cloud::zeros(axes, len);
        for at in 0..len {
            if at >= len / 2 || summits.len() == 1 {
                let distance = exp(rng.random_range(AROUND.0..AROUND.1));
                let step =
                    Vec::from_iter((0..axes).map(|_| distance * rng.random_range(-1.0..1.0)));
                let point = summits[at % summits.len()].frame.point(&step);
                point.into_iter().enumerate().for_each(|(axis, y)| *cloud.at_mut(at, axis) = y);
                continue;
            }
            let (is_mirrored, is_shuffled, share) =
                (rng.random(), rng.random(), rng.random_range(-1.0..2.0));
            let mut pick =
                || &summits[rng.random_range(0..summits.len() as u32) as usize].frame.centre;
            let (first, second) = (pick(), pick());
            for axis in 0..axes {
                let centre =
                    &summits[rng.random_range(0..summits.len() as u32) as usize].frame.centre;
                let y = centre
                    [if is_shuffled { rng.random_range(0..axes as u32) as usize } else { axis }];
                let sign = if is_mirrored && rng.random() { -1.0 } else { 1.0 };
                *cloud.at_mut(at, axis) = match at % 2 {
                    0 => sign * y * rng.random_range(CROSSED.0..CROSSED.1),
                    _ => first[axis] + share * (second[axis] - first[axis]),
                };
            }
        }
        let soundings = terrain.sound(&cloud)?;
        self.add(terrain, &cloud, soundings);
        Ok(())
    }

    /// Those that have the most mass, before there is a summit.
    pub(super) fn highest(&self, count: usize) -> Vec<Sounded> {
        let mut seeds = Vec::from_iter(&self.seeds);
        keep_highest(&mut seeds, count, |seed| (seed.promise, seed.at));
        seeds.sort_unstable_by_key(|seed| seed.at);
        seeds.into_iter().map(|seed| (self.point(seed).to_vec(), seed.height)).collect()
    }

    /// The most promising seed, and its promise.
    pub(super) fn pop(&mut self) -> Option<(Sounded, f64)> {
        let key = |&index: &usize| (self.seeds[index].promise, self.seeds[index].at);
        let seed = self.seeds.swap_remove((0..self.len()).max_by(|a, b| rising(key(a), key(b)))?);
        Some(((self.point(&seed).to_vec(), seed.height), seed.promise))
    }

    /// Takes a new summit, the last, into account.
    pub(super) fn rank(&mut self, sides: &[Axis], summits: &[Summit]) {
        let (index, frame) = (summits.len() - 1, &summits[summits.len() - 1].frame);
        if summits.iter().all(|summit| summit.walls.is_some()) {
            // An event lies beyond the plane through its likeliest point. The rest is another's.
            for seed in &mut self.seeds {
                let behind = summits[index].behind(&self.coordinates[seed.at..][..self.axes]);
                seed.promise = if index == 0 { behind } else { seed.promise.min(behind) };
            }
            return;
        }
        let mut cloud = Cloud::zeros(sides.len(), self.len());
        for (axis, (side, &centre)) in sides.iter().zip(&frame.centre).enumerate() {
            let straightened = side.straightening(centre);
            for (at, seed) in self.seeds.iter().enumerate() {
                *cloud.at_mut(at, axis) = straightened(self.point(seed)[axis]);
            }
        }
        frame.standardise(&mut cloud);
        for (seed, square) in self.seeds.iter_mut().zip(cloud.squares()) {
            seed.nearest = if square < seed.nearest.0 { (square, index) } else { seed.nearest };
        }
        self.seeds.sort_unstable_by_key(|seed| (seed.nearest.0.to_bits(), seed.at));
        let mut lowest = vec![f64::MAX; summits.len()];
        for (rank, seed) in self.seeds.iter_mut().enumerate() {
            let nearest = seed.nearest.1;
            lowest[nearest] = lowest[nearest].min(seed.level);
            let drop = (summits[nearest].height - seed.height).max(0.0);
            // On a plateau, only the distance tells seeds apart.
            seed.promise =
                (seed.level - lowest[nearest]) / (1.0 + MISFIT * drop) + SHALLOW.1 * rank as f64;
        }
    }
}

impl Summit {
    /// Whether there is no valley between this and a point: the hill–valley test (Ursem 1999).
    pub(super) fn is_above(
        &self,
        terrain: &mut Terrain,
        point: &[f64],
        height: f64,
    ) -> Result<bool, Halt> {
        let way = along(&self.frame.centre, -1.0, point);
        let waypoints = WAYPOINTS.map(|share| along(point, share, &way));
        let heights = terrain.heights(&Cloud::of_points(point.len(), &waypoints))?;
        let path = Vec::from_iter([height].into_iter().chain(heights).chain([self.height]));
        // It may pass a little above a summit that lies against a wall.
        let dips = |pair: &[f64]| {
            pair[1] < pair[0].min(self.height) - SHALLOW.0 - SHALLOW.1 * height.abs()
        };
        let overtops = |&own: &f64| own > self.height + 1.0 && !self.is_walled && !self.is_pole;
        Ok(!path.windows(2).any(dips) && !path.iter().any(overtops))
    }

    /// The square of a point's distance, in widths.
    pub(super) fn square_to(&self, point: &[f64]) -> f64 {
        let mut cloud = Cloud::of_points(point.len(), &[point]);
        self.frame.standardise(&mut cloud);
        cloud.squares()[0]
    }
}
