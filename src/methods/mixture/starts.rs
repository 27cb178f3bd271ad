//! Starts for the multistart search: where to draw them, and which to try next.

use std::cmp::Ordering;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::maximise::Mode;
use crate::domain::{Axis, Block};
use crate::logarithm::Scale;
use crate::math::linear::along;
use crate::math::{exp, ln};
use crate::points::WyRand;
use crate::set_up::{Halt, LN_ZERO, LnValues, Search, Target, block_of, to_ln_densities};

/// A search for a rare event spreads normal variables by up to this, which reaches events of 10⁻²⁰.
pub(super) const WIDENING: f64 = 4.0;
/// If that finds nothing it spreads them by up to this, which reaches events of 10⁻³⁰⁰.
pub(super) const WIDENING_IF_LOST: f64 = 16.0;
/// On infinite sides, the logarithm of a point's distance from the origin is the sum of a part that
/// all axes share and a part for each axis. A row, picked at random, bounds `[shared, own]`. Axes
/// may or may not share their units. Most scales lie within e^±9, and SI units within e^±75. No two
/// coordinates are equal, since a pole or the neck of a funnel may lie just there.
const LN_DISTANCES: [[f64; 2]; 14] = [
    [9.0, 0.01],
    [9.0, 0.2],
    [9.0, 1.0],
    [6.0, 3.0],
    [3.0, 6.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [0.0, 9.0],
    [75.0, 0.01],
    [75.0, 2.0],
    [75.0, 6.0],
    [0.0, 75.0],
];
/// A mode may be far out on a few axes only. So when a search has found nothing, half of its points
/// move far on up to about this many axes.
const MOST_MOVED: f64 = 4.0;
/// On the other axes, those points are e^−this as far out, which is below the usual scales.
const UNMOVED: f64 = 12.0;
/// A coordinate taken from a mode is multiplied by at least this, since a symmetry may be inexact.
const LEAST_JITTER: f64 = 0.8;
/// It may grow by as much as it may shrink.
const MOST_JITTER: f64 = 1.0 / LEAST_JITTER;
/// The share of permutations that also change some signs. It is small, since label switching needs none.
const MIRRORED_PERMUTATIONS: f64 = 0.25;
/// The same for crossovers. It is large, since a crossover of one mode is otherwise that mode again.
const MIRRORED_CROSSOVERS: f64 = 0.75;
/// Points around a mode are at least e^this widths away, about 7, where its own density has gone.
const LN_NEAREST_AROUND: f64 = 2.0;
/// They are at most e^this widths away, about 150. The wide search covers the rest.
const LN_FARTHEST_AROUND: f64 = 5.0;
/// The hill–valley test looks at these shares of the way from a start to a mode. They crowd near
/// the start, whose own hill may be narrow.
const WAYPOINTS: [f64; 4] = [0.06, 0.2, 0.45, 0.75];
/// A dip in the log density of less than this is no valley.
const LEAST_DIP: f64 = 0.1;
/// Nor is one of less than this share of the log density, which may be rounding.
const LEAST_RELATIVE_DIP: f64 = 1e-9;
/// Each step in order of distance adds this to a priority, which is too little to do more than
/// break ties.
const TIE_BREAK: f64 = 1e-9;
/// A Laplace approximation may be off by this share of the drop from its mode.
const FIT_ERROR: f64 = 0.1;
/// Only this many of a draw's highest points are kept, since each new mode ranks them all again.
const MOST_STARTS: u64 = 4_096;

/// A start that waits to be tried.
struct Queued {
    /// Where its coordinates start.
    at: usize,
    ln_density: f64,
    /// How far it stands above a start that is nearer to the same mode, discounted by the fit's
    /// error. Before any mode is known, it is the log mass at its own scale, which is tiny deep in
    /// a pole.
    priority: f64,
    /// The log density, less the Jacobian on a finite box, so that a spherical mode has spherical
    /// contours.
    level: f64,
    /// The square of its distance from the nearest mode, and that mode's index.
    nearest: (f64, usize),
    /// Whether it was drawn independently of the known modes.
    is_trial: bool,
}

/// A start that is to be tried now.
pub(super) struct Start {
    pub point: Vec<f64>,
    pub ln_density: f64,
    pub priority: f64,
    pub is_trial: bool,
}

/// The starts that are still to be tried.
#[derive(Default)]
pub(super) struct Starts {
    starts: Vec<Queued>,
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

impl Starts {
    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    fn point(&self, start: &Queued) -> &[f64] {
        &self.coordinates[start.at..][..self.axes]
    }

    fn add(&mut self, target: &mut Target, block: &Block, ln_values: LnValues, is_trial: bool) {
        let (ln_densities, is_finite) =
            (target.combined(ln_values.outputs), target.is_finite_box());
        let mut hits = Vec::from_iter((0..block.len).filter(|&at| ln_densities[at] > LN_ZERO));
        keep_highest(&mut hits, target.held(MOST_STARTS), |&at| (ln_densities[at], at));
        hits.sort_unstable();
        self.axes = block.axes;
        for hit in hits {
            let (at, ln_density) = (self.coordinates.len(), ln_densities[hit]);
            let level =
                ln_density - if is_finite { ln_values.jacobians.ln_jacobians[hit] } else { 0.0 };
            let steps = target.sides.iter().enumerate().filter(|(_, side)| side.is_infinite());
            let priority = ln_density
                + steps.map(|(axis, side)| ln(side.first_step(block.at(hit, axis)))).sum::<f64>();
            self.starts.push(Queued {
                at,
                ln_density,
                priority,
                level,
                nearest: (f64::INFINITY, 0),
                is_trial,
            });
            self.coordinates.extend((0..block.axes).map(|axis| block.at(hit, axis)));
        }
    }

    /// Takes the first points of a search, up to the `most`.
    pub(super) fn add_searched(&mut self, target: &mut Target, searched: &Search, most: usize) {
        let len = searched.scores[0].len().min(most);
        let len = target.held(len as u64).min(len);
        let mut block = block_of(&*searched.points, target.axes(), len);
        block.unconstrain(target.sides);
        let jacobians = block.clone().constrain(target.sides);
        let mut outputs = Vec::from_iter(searched.scores.iter().map(|row| row[..len].to_vec()));
        outputs
            .iter_mut()
            .for_each(|row| to_ln_densities(row, Scale::Linear, 0.0, &jacobians.ln_plain));
        let ln_values = LnValues { outputs, jacobians };
        target.visits.add(&block, &ln_values, true);
        self.add(target, &block, ln_values, true);
    }

    pub(super) fn add_hints(
        &mut self,
        target: &mut Target,
        hints: &[Vec<f64>],
    ) -> Result<(), Halt> {
        if !hints.is_empty() {
            let block = Block::of_points(target.axes(), hints);
            let ln_values = target.evaluate(&block, false)?;
            self.add(target, &block, ln_values, false);
        }
        Ok(())
    }

    /// Looks far beyond plain points, on every side that has no bounds. Normal variables are spread by
    /// up to the `widest` factor. `if_lost`, it also looks at every scale of a finite box.
    pub(super) fn search(
        &mut self,
        target: &mut Target,
        len: usize,
        widest: f64,
        if_lost: bool,
    ) -> Result<(), Halt> {
        let (mut block, mut rng) = (target.cube(target.axes(), len), target.rng());
        block.unconstrain(target.sides);
        let is_finite = target.is_finite_box();
        // Some points stay plain.
        for at in if if_lost { 0 } else { len / 4 }..len {
            let widening = exp(rng.random::<f64>().sqrt() * ln(widest));
            let [shared, own] = LN_DISTANCES[rng.random_range(0..LN_DISTANCES.len())];
            let shared = shared * rng.random_range(-1.0..1.0);
            let common_sign = [None, None, Some(1.0), Some(-1.0)][rng.random_range(0..4)];
            let moved = if if_lost && rng.random() {
                rng.random_range(1.0..MOST_MOVED)
            } else {
                f64::INFINITY
            };
            for (axis, side) in target.sides.iter().enumerate() {
                let y = block.at_mut(at, axis);
                if side.is_normal() {
                    *y *= widening;
                } else if side.is_infinite() || if_lost && is_finite {
                    let is_moved = rng.random::<f64>() * (target.axes() as f64) < moved;
                    let ln_distance = shared + own * rng.random_range(-1.0..1.0)
                        - if is_moved { 0.0 } else { UNMOVED };
                    *y = side.at_distance(ln_distance, common_sign.unwrap_or(*y));
                }
            }
        }
        let ln_values = target.evaluate(&block, true)?;
        self.add(target, &block, ln_values, true);
        Ok(())
    }

    /// Draws starts from the known modes: all around them, along the lines through pairs of them,
    /// and at crossovers, permutations and mirror images of their coordinates, where a symmetric
    /// integrand has more modes.
    pub(super) fn cross(
        &mut self,
        target: &mut Target,
        modes: &[Mode],
        len: usize,
    ) -> Result<(), Halt> {
        let (axes, mut rng) = (target.axes(), target.rng());
        let pick =
            |rng: &mut WyRand| &modes[rng.random_range(0..modes.len() as u32) as usize].frame;
        let point = |at: usize| {
            let (first, second) = (pick(&mut rng), pick(&mut rng));
            let mut mix = first.centre.clone();
            match at % 4 {
                0 => mix.shuffle(&mut rng),
                1 => mix
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, y)| *y = pick(&mut rng).centre[axis]),
                2 if first != second => {
                    let way = along(&second.centre, -1.0, &mix);
                    return along(&mix, rng.random_range(-1.0..2.0), &way);
                }
                _ => {
                    let distance = exp(rng.random_range(LN_NEAREST_AROUND..LN_FARTHEST_AROUND));
                    let step = (0..axes).map(|_| distance * rng.random_range(-1.0..1.0));
                    return first.point(&Vec::from_iter(step));
                }
            }
            let is_mirrored = rng.random_bool([MIRRORED_PERMUTATIONS, MIRRORED_CROSSOVERS][at % 2]);
            for y in &mut mix {
                let sign = if is_mirrored && rng.random() { -1.0 } else { 1.0 };
                *y *= sign * rng.random_range(LEAST_JITTER..MOST_JITTER);
            }
            mix
        };
        let block = Block::of_points(axes, &Vec::from_iter((0..len).map(point)));
        let ln_values = target.evaluate(&block, false)?;
        self.add(target, &block, ln_values, false);
        Ok(())
    }

    /// The points at which the integrand itself is largest.
    pub(super) fn largest(&self, sides: &[Axis], count: usize) -> Vec<Vec<f64>> {
        let points = Vec::from_iter(self.starts.iter().map(|start| self.point(start)));
        let jacobians = Block::of_points(sides.len(), &points).constrain(sides);
        let mut starts = Vec::from_iter(self.starts.iter().zip(jacobians.ln_jacobians));
        keep_highest(&mut starts, count, |(start, ln_jacobian)| {
            (start.ln_density - ln_jacobian, start.at)
        });
        starts.sort_unstable_by_key(|(start, _)| start.at);
        starts.into_iter().map(|(start, _)| self.point(start).to_vec()).collect()
    }

    /// Takes the start with the highest priority, or else the trial with the highest density.
    pub(super) fn pop(&mut self, by_priority: bool) -> Option<Start> {
        let key = |start: &Queued| {
            (if by_priority { start.priority } else { start.ln_density }, start.at)
        };
        let eligible =
            self.starts.iter().enumerate().filter(|(_, start)| by_priority || start.is_trial);
        let best = eligible.max_by(|a, b| rising(key(a.1), key(b.1)))?.0;
        let start @ Queued { ln_density, priority, is_trial, .. } = self.starts.swap_remove(best);
        Some(Start { point: self.point(&start).to_vec(), ln_density, priority, is_trial })
    }

    /// Updates the priorities for a new mode, the last of the `modes`.
    pub(super) fn rank(&mut self, sides: &[Axis], modes: &[Mode]) {
        let (index, frame) = (modes.len() - 1, &modes[modes.len() - 1].frame);
        if modes.iter().all(|mode| mode.planes.is_some()) {
            // An event lies beyond the plane through its design point. A start behind that plane
            // belongs to another event.
            for start in &mut self.starts {
                let behind = modes[index].behind(&self.coordinates[start.at..][..self.axes]);
                start.priority = if index == 0 { behind } else { start.priority.min(behind) };
            }
            return;
        }
        let mut block = Block::zeros(sides.len(), self.len());
        for (axis, (side, &centre)) in sides.iter().zip(&frame.centre).enumerate() {
            let straightened = side.straightening(centre);
            for (at, start) in self.starts.iter().enumerate() {
                *block.at_mut(at, axis) = straightened(self.point(start)[axis]);
            }
        }
        frame.standardise(&mut block);
        for (start, square) in self.starts.iter_mut().zip(block.squares()) {
            start.nearest = if square < start.nearest.0 { (square, index) } else { start.nearest };
        }
        self.starts.sort_unstable_by_key(|start| (start.nearest.0.to_bits(), start.at));
        let mut lowest = vec![f64::MAX; modes.len()];
        for (rank, start) in self.starts.iter_mut().enumerate() {
            let nearest = start.nearest.1;
            lowest[nearest] = lowest[nearest].min(start.level);
            let drop = (modes[nearest].ln_density - start.ln_density).max(0.0);
            // On a plateau, only the distance tells starts apart.
            start.priority = (start.level - lowest[nearest]) / (1.0 + FIT_ERROR * drop)
                + TIE_BREAK * rank as f64;
        }
    }
}

impl Mode {
    /// Whether there is no valley between this and a point: the hill–valley test (Ursem 1999).
    pub(super) fn is_above(
        &self,
        target: &mut Target,
        point: &[f64],
        ln_density: f64,
    ) -> Result<bool, Halt> {
        let way = along(&self.frame.centre, -1.0, point);
        let waypoints = WAYPOINTS.map(|share| along(point, share, &way));
        let ln_densities = target.ln_densities(&Block::of_points(point.len(), &waypoints))?;
        let path =
            Vec::from_iter([ln_density].into_iter().chain(ln_densities).chain([self.ln_density]));
        let dips = |pair: &[f64]| {
            pair[1]
                < pair[0].min(self.ln_density) - LEAST_DIP - LEAST_RELATIVE_DIP * ln_density.abs()
        };
        Ok(!path.windows(2).any(dips))
    }

    /// The square of a point's distance, in widths.
    pub(super) fn square_to(&self, point: &[f64]) -> f64 {
        let mut block = Block::of_points(point.len(), &[point]);
        self.frame.standardise(&mut block);
        block.squares()[0]
    }
}
