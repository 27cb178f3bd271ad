//! Importance sampling from a mixture of fitted peaks and plain points.
//!
//! Each part of the mixture has a fixed number of turns, and every point is weighted by the density
//! of the whole (Veach and Guibas 1995; Owen and Zhou 2000). So the result is unbiased however poor
//! the fits are, and no weight exceeds that of a plain point by more than their share allows.

use std::sync::Arc;

use super::open::Closing;
use super::{Axis, Cloud, Frame, LAWS, Law, Peak, Transform};
use crate::batch::Batch;
use crate::math::{Lanes, exp, exp_within_range, ln_of_normal};
use crate::points::Layout;
use crate::simd::*;

/// A weight's logarithm stays within this, so that a zero times the weight is zero.
const LARGEST_LN_WEIGHT: f64 = 700.0;
/// A point is beyond a peak's bulk from this many times as far out as it becomes negligible.
const LONG_STRETCH: f64 = 1.5;
/// A sliver at a bound is this thin, beside a peak's distance from it: a millionth.
const SLIVER: f64 = 13.8;
/// A climb ends this near to a pole, relative to its place. A wider void is met farther off too.
const AT_A_POLE: f64 = 1e-10;
/// This near to a corner there are so few floats, 2²⁴ on an axis, that two coordinates may be equal.
const COARSE: f64 = (1 << 24) as f64 * f64::EPSILON;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Peaks {
    pub peaks: Vec<Peak>,
    /// The share of the points that should be plain.
    pub plain_share: f64,
    pub bulks: Vec<Bulk>,
    /// For each axis or for none, the range outside which the integrand was seen to be negligible.
    pub ranges: Vec<[f64; 2]>,
    /// Weights are given in units of 2^this, where they would otherwise leave the range of floats.
    pub exponent: i32,
}

/// The part of the domain outside which a peak was seen to be negligible.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bulk {
    pub frame: Frame,
    /// How far it reaches down and up each axis of the frame.
    pub extents: Vec<[f64; 2]>,
    /// Whether its mass falls off fast enough for a sliver at a bound to hold next to none.
    pub has_slivers: bool,
    /// Whether its mass was not seen to converge.
    pub is_unbounded: bool,
    /// About the logarithm of the peak's integral.
    pub ln_mass: f64,
}

impl Bulk {
    fn leaves_out(&self, sides: &[Axis], y: &[f64]) -> bool {
        let mut standard = Cloud::of_points(y.len(), &[y]);
        self.frame.standardise(&mut standard);
        // A typical point is a unit from the centre on every axis, which must not count.
        let share = |(w, extents): (f64, &[f64; 2])| {
            (w * w - 1.0) / libm::pow(extents[usize::from(w > 0.0)], 2.0)
        };
        let square = standard.point(0).into_iter().zip(&self.extents).map(share).sum::<f64>();
        let mut depths = sides.iter().zip(y).zip(&self.frame.centre);
        square > LONG_STRETCH * LONG_STRETCH
            || self.has_slivers
                && depths.any(|((side, &y), &centre)| side.depth(y, centre) > SLIVER)
    }
}

impl Peaks {
    /// Whether a value that is not finite at y may count as zero.
    pub(crate) fn excuses(&self, sides: &[Axis], y: &[f64]) -> bool {
        // A formula that loses its digits near a bound has faint false peaks there.
        let heaviest = self.bulks.iter().map(|bulk| bulk.ln_mass).fold(f64::MIN, f64::max);
        self.bulks.iter().all(|bulk| bulk.ln_mass < heaviest - SLIVER || bulk.leaves_out(sides, y))
            || self.ranges.iter().zip(y).any(|(&[low, high], y)| !(low..=high).contains(y))
            || self.is_on_a_pole(sides, y)
    }

    /// A peak that is fitted to a pole can be narrow enough to draw the very float that it lies on.
    /// That is level with its centre on some axis, or is where a diagonal pole meets a corner.
    fn is_on_a_pole(&self, sides: &[Axis], y: &[f64]) -> bool {
        let is_level = |((side, y), centre): ((&Axis, &f64), &f64)| {
            (y - centre).abs() <= AT_A_POLE * (centre.abs() + f64::from(side.is_linear()))
        };
        let mut closed = Cloud::of_points(y.len(), &[y]);
        closed.close(sides);
        let mut frames = self
            .peaks
            .iter()
            .map(|peak| &peak.frame)
            .chain(self.bulks.iter().map(|bulk| &bulk.frame));
        frames.any(|frame| sides.iter().zip(y).zip(&frame.centre).any(is_level))
            || sides.iter().all(Axis::is_linear) && axes_at_a_bound(sides, &closed, 0, COARSE) > 1
    }

    /// The turns in which its parts get near enough to their shares.
    pub(crate) fn turns(&self) -> usize {
        4 * self.parts().next_power_of_two()
    }

    /// How many parts want a turn.
    pub(crate) fn parts(&self) -> usize {
        1 + self.peaks.iter().flat_map(|peak| peak.shares).filter(|&share| share > 0.0).count()
    }
}

/// On how many axes a point of a closed cloud lies within a `share` of the outermost float.
fn axes_at_a_bound(sides: &[Axis], closed: &Cloud, point: usize, share: f64) -> usize {
    let is_near = |axis, limit: f64| (closed.at(point, axis) - limit).abs() <= share * limit.abs();
    let limits = sides.iter().map(Axis::open_limits).enumerate();
    limits.filter(|&(axis, (low, high))| is_near(axis, low) || is_near(axis, high)).count()
}

/// A mixture with whole numbers of turns. Part 2k + l is law l of peak k, and the last is plain.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sampler {
    pub sides: Vec<Axis>,
    pub mixture: Arc<Peaks>,
    /// The share of the points that each part gets.
    pub shares: Vec<f64>,
    /// The parts in the order of their turns.
    pub cycle: Vec<usize>,
    /// The logarithm of each peak's volume.
    ln_volumes: Vec<f64>,
}

impl Sampler {
    pub(crate) fn new(sides: &[Axis], mixture: Arc<Peaks>, turns: usize) -> Self {
        let wanted = mixture.peaks.iter().flat_map(|peak| peak.shares).chain([mixture.plain_share]);
        let (wanted, mut cycle) = (Vec::from_iter(wanted), Vec::with_capacity(turns));
        let mut counts = vec![0.0; wanted.len()];
        // Huntington and Hill's rule gives every part one turn before any has two, and then
        // minimises the variance.
        for _ in 0..turns {
            let claim = |part: usize| {
                wanted[part] / (counts[part] * (counts[part] + 1.0) + f64::EPSILON.powi(2)).sqrt()
            };
            let part = (0..wanted.len()).max_by(|&a, &b| claim(a).total_cmp(&claim(b)));
            part.into_iter().for_each(|part| counts[part] += 1.0);
            cycle.extend(part);
        }
        cycle.sort_unstable();
        let shares = counts.iter().map(|count| count / turns as f64).collect();
        let ln_volumes = mixture.peaks.iter().map(|peak| peak.frame.ln_volume()).collect();
        Self { sides: sides.to_vec(), mixture, shares, cycle, ln_volumes }
    }

    /// The share of the points that are plain.
    pub(crate) fn plain_share(&self) -> f64 {
        self.shares[self.shares.len() - 1]
    }

    /// The share of the integral that belongs to peaks that have no turn.
    pub(crate) fn unsampled(&self) -> f64 {
        let peaks = self.mixture.peaks.iter().zip(self.shares.chunks(2));
        peaks.filter(|(_, turns)| *turns == [0.0; 2]).flat_map(|(peak, _)| peak.shares).sum()
    }

    /// Draws from the `cube`, which has one spare axis. `runs` lists parts, each with its groups.
    pub(crate) fn draw(&self, cube: &Cloud, runs: impl Iterator<Item = (usize, usize)>) -> Cloud {
        let (axes, mut first) = (self.sides.len(), 0);
        let mut drawn = Cloud::zeros(axes, cube.len);
        for (part, groups) in runs {
            let from = &cube.lanes[first * (axes + 1)..][..groups * (axes + 1)];
            let to = &mut drawn.lanes[first * axes..][..groups * axes];
            match self.mixture.peaks.get(part / 2) {
                Some(peak) => peak.draw(LAWS[part % 2], from, to),
                None => {
                    vectorised!(simd => for (from, to) in from.chunks(axes + 1).zip(to.chunks_mut(axes)) {
                        for ((from, to), side) in from.iter().zip(to).zip(&self.sides) {
                            to.set(side.open(simd, from.get(simd)));
                        }
                    })
                }
            }
            first += groups;
        }
        drawn
    }

    /// The logarithm of the mixture's density at each point, given that of plain points.
    pub(crate) fn ln_densities(&self, cloud: &Cloud, mut ln_plain: Vec<f64>) -> Vec<f64> {
        let ln_share = libm::log(self.plain_share()).max(f64::MIN);
        ln_plain.iter_mut().for_each(|density| *density += ln_share);
        let peaks = self.mixture.peaks.iter().zip(self.shares.chunks(2)).zip(&self.ln_volumes);
        for ((peak, shares), ln_volume) in peaks.filter(|((_, shares), _)| *shares != [0.0; 2]) {
            let standard = peak.standardised(cloud);
            for (law, &share) in [Law::Round, Law::Product].into_iter().zip(shares) {
                if share > 0.0 {
                    let ln_factor = libm::log(share) - ln_volume;
                    add_in_logs(&mut ln_plain, &peak.ln_densities(law, &standard), ln_factor);
                }
            }
        }
        ln_plain
    }

    /// The density of its points at a place in the cube, relative to plain ones.
    pub(crate) fn density_at(&self, place: &[f64]) -> f64 {
        let mut cloud = Cloud::of_points(place.len(), &[place]);
        cloud.open(&self.sides);
        let ln_plain = cloud.clone().close(&self.sides).ln_plain;
        let ratio = self.ln_densities(&cloud, ln_plain.clone())[0] - ln_plain[0];
        libm::exp(ratio.min(LARGEST_LN_WEIGHT))
    }
}

/// Makes each sum the logarithm of exp(sum) + exp(term + `ln_factor`).
pub(crate) fn add_in_logs(sums: &mut [f64], terms: &[f64], ln_factor: f64) {
    vectorised!(simd => for (sums, terms) in vectors(sums).iter_mut().zip(terms.as_chunks().0) {
        let (sum, term) = (load(simd, sums), load(simd, terms) + ln_factor);
        let ratio = exp_within_range((-(sum - term).abs()).within(-LARGEST_LN_WEIGHT, 0.0));
        (sum.max(term) + ln_of_normal(ratio + 1.0)).store_array(sums);
    });
}

/// A sampler, as it applies to the samples of one stage. It goes from the cube onto the domain.
pub(crate) struct Mixed {
    pub sampler: Arc<Sampler>,
    pub layout: Layout,
    /// Whether the weights stay logarithms, for an integrand that is one.
    pub is_ln: bool,
}

impl Transform for Mixed {
    /// The notes are the open coordinates, and then the logarithm of the weight.
    fn notes(&self) -> usize {
        self.sampler.sides.len() + 1
    }

    fn apply(&self, batch: &mut Batch) {
        let Self { sampler, layout, is_ln } = self;
        let mut cube = Cloud::zeros(sampler.sides.len() + 1, 0);
        cube.extend(batch);
        cube.len = batch.len;
        let rounds = layout.rounds(batch.start, batch.len / LANES);
        let runs = rounds.map(|round| (layout.part(round.index), round.vectors.len()));
        let open = sampler.draw(&cube, runs);
        open.write(batch.notes, batch.stride);

        let mut closed = open.clone();
        let Closing { ln_jacobians, ln_plain, was_clamped } = closed.close(&sampler.sides);
        closed.write(batch.rows, batch.stride);
        let ln_unit = f64::from(sampler.mixture.exponent) * std::f64::consts::LN_2;
        let ln_densities = sampler.ln_densities(&open, ln_plain);
        let ln_weights = &mut batch.notes[open.axes * batch.stride..][..batch.len];
        vectorised!(_ => for ((own, jacobian), density) in ln_weights.iter_mut().zip(ln_jacobians).zip(ln_densities) {
            *own = jacobian - density - ln_unit;
        });
        if !is_ln {
            vectorised!(_ => for (weight, own) in batch.weights.iter_mut().zip(ln_weights) {
                *weight *= exp(own.min(LARGEST_LN_WEIGHT));
            });
        }
        for place in batch.used.clone().filter(|_| was_clamped) {
            if axes_at_a_bound(&sampler.sides, &closed, place, 0.0) > 0 {
                batch.outermost.push(batch.start + place as u64);
            }
        }
    }

    fn ln_weights<'b>(&self, batch: &'b Batch) -> Option<&'b [f64]> {
        Some(&batch.notes[self.sampler.sides.len() * batch.stride..][batch.used.clone()])
    }

    fn excuse(&self, batch: &Batch, sample: usize, _: usize) -> Option<f64> {
        let notes = batch.notes[batch.used.start + sample..].iter().step_by(batch.stride);
        let y = Vec::from_iter(notes.copied().take(self.sampler.sides.len()));
        self.sampler.mixture.excuses(&self.sampler.sides, &y).then_some(0.0)
    }
}
