//! The proposal: a defensive mixture of fitted components and plain points.
//!
//! Each part of the mixture fills a fixed number of slots, and every point is weighted by the
//! density of the whole. That is the balance heuristic (Veach and Guibas 1995; Owen and Zhou 2000).
//! The result is unbiased however poor the fits are, and no weight exceeds a plain point's divided
//! by the plain share.

use std::sync::Arc;

use super::component::{Component, FAMILIES};
use crate::batch::{Batch, Shape};
use crate::domain::{Axis, Block, Frame, Jacobians, Lane};
use crate::engine::{Stage, Transform};
use crate::math::LogSums;
use crate::simd::*;

/// A point is outside a support from this many times its extent, since only the axes were scanned.
const SUPPORT_MARGIN: f64 = 1.5;
/// A sliver at a bound is e^−this, a millionth, as thick as the mode's distance from that bound.
const SLIVER: f64 = 13.8;
/// A mode with e^−this of the heaviest one's mass, a millionth, may be an artefact of rounding.
const LN_FAINT_MODE: f64 = 13.8;
/// A maximisation ends within this relative distance of a pole. A wider non-finite region is also
/// met farther off, and is then an error.
const AT_A_POLE: f64 = 1e-10;
/// This near to a corner there are so few floats, 2²⁴ on an axis, that two coordinates may be
/// equal.
const COARSE: f64 = (1 << 24) as f64 * f64::EPSILON;
/// With at least this many slots for each part on average, rounding the shares costs little
/// variance.
const SLOTS_FOR_A_PART: usize = 4;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Proposal {
    pub components: Vec<Component>,
    /// The share of the points that should be plain.
    pub plain_share: f64,
    pub supports: Vec<Support>,
    /// For each axis or for none, the range outside which the integrand was seen to be negligible.
    pub ranges: Vec<[f64; 2]>,
    /// Weights are given in units of 2^this, where they would otherwise leave the range of floats.
    pub exponent: i32,
}

/// The region outside which a mode's density was seen to be negligible.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Support {
    pub frame: Frame,
    /// How far it reaches down and up each axis of the frame.
    pub extents: Vec<[f64; 2]>,
    /// Whether its mass falls off fast enough for a sliver at a bound to hold next to none.
    pub has_slivers: bool,
    /// Whether its mass was not seen to converge.
    pub is_unbounded: bool,
    /// About the logarithm of the mode's mass.
    pub ln_mass: f64,
}

impl Support {
    fn leaves_out(&self, sides: &[Axis], y: &[f64]) -> bool {
        let mut standard = Block::of_points(y.len(), &[y]);
        self.frame.standardise(&mut standard);
        // A typical point is a unit from the centre on every axis, which must not count.
        let share = |(w, extents): (f64, &[f64; 2])| {
            (w * w - 1.0) / libm::pow(extents[usize::from(w > 0.0)], 2.0)
        };
        let square = standard.point(0).into_iter().zip(&self.extents).map(share).sum::<f64>();
        let mut depths = sides.iter().zip(y).zip(&self.frame.centre);
        square > SUPPORT_MARGIN * SUPPORT_MARGIN
            || self.has_slivers
                && depths.any(|((side, &y), &centre)| side.depth(y, centre) > SLIVER)
    }
}

impl Proposal {
    /// Whether a value that is not finite at y may count as zero.
    pub(super) fn ignores(&self, sides: &[Axis], y: &[f64]) -> bool {
        // A formula that loses its digits near a bound has faint false modes there.
        let heaviest = self.supports.iter().map(|support| support.ln_mass).fold(f64::MIN, f64::max);
        self.supports.iter().all(|support| {
            support.ln_mass < heaviest - LN_FAINT_MODE || support.leaves_out(sides, y)
        }) || self.ranges.iter().zip(y).any(|(&[low, high], y)| !(low..=high).contains(y))
            || self.is_on_a_pole(sides, y)
    }

    /// A component that is fitted to a pole can be narrow enough to draw the pole's own float. Such
    /// a point shares a coordinate with the centre, or lies where a diagonal pole meets a corner.
    fn is_on_a_pole(&self, sides: &[Axis], y: &[f64]) -> bool {
        let is_level = |((side, y), centre): ((&Axis, &f64), &f64)| {
            (y - centre).abs() <= AT_A_POLE * (centre.abs() + f64::from(side.is_linear()))
        };
        let mut constrained = Block::of_points(y.len(), &[y]);
        constrained.constrain(sides);
        let mut frames = self
            .components
            .iter()
            .map(|component| &component.frame)
            .chain(self.supports.iter().map(|support| &support.frame));
        frames.any(|frame| sides.iter().zip(y).zip(&frame.centre).any(is_level))
            || sides.iter().all(Axis::is_linear)
                && axes_at_a_bound(sides, &constrained, 0, COARSE) > 1
    }

    /// How many slots give its parts nearly their shares.
    pub(super) fn slots(&self) -> usize {
        SLOTS_FOR_A_PART * self.parts().next_power_of_two()
    }

    /// How many parts have a share.
    pub(super) fn parts(&self) -> usize {
        1 + self
            .components
            .iter()
            .flat_map(|component| component.shares)
            .filter(|&share| share > 0.0)
            .count()
    }
}

/// On how many axes a point of a constrained block lies within a `share` of the outermost float.
fn axes_at_a_bound(sides: &[Axis], constrained: &Block, point: usize, share: f64) -> usize {
    let is_near =
        |axis, limit: f64| (constrained.at(point, axis) - limit).abs() <= share * limit.abs();
    let limits = sides.iter().map(Axis::unconstrained_limits).enumerate();
    limits.filter(|&(axis, (low, high))| is_near(axis, low) || is_near(axis, high)).count()
}

/// A proposal with its shares rounded to whole slots. Part 2k + l is family l of component k, and
/// the last part is plain.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Sampler {
    pub sides: Vec<Axis>,
    pub proposal: Arc<Proposal>,
    /// The share of the points that each part gets.
    pub shares: Vec<f64>,
    /// The part that fills each slot.
    pub slot_parts: Vec<usize>,
    /// The logarithm of the volume of each component's frame.
    ln_volumes: Vec<f64>,
}

impl Sampler {
    pub(super) fn new(sides: &[Axis], proposal: Arc<Proposal>, slots: usize) -> Self {
        let wanted = proposal
            .components
            .iter()
            .flat_map(|component| component.shares)
            .chain([proposal.plain_share]);
        let (wanted, mut slot_parts) = (Vec::from_iter(wanted), Vec::with_capacity(slots));
        let mut counts = vec![0.0; wanted.len()];
        // Huntington and Hill's apportionment gives every part one slot before any has two, and
        // then minimises the variance.
        for _ in 0..slots {
            let claim = |part: usize| {
                wanted[part] / (counts[part] * (counts[part] + 1.0) + f64::EPSILON.powi(2)).sqrt()
            };
            let part = (0..wanted.len()).max_by(|&a, &b| claim(a).total_cmp(&claim(b)));
            part.into_iter().for_each(|part| counts[part] += 1.0);
            slot_parts.extend(part);
        }
        slot_parts.sort_unstable();
        let shares = counts.iter().map(|count| count / slots as f64).collect();
        let ln_volumes =
            proposal.components.iter().map(|component| component.frame.ln_volume()).collect();
        Self { sides: sides.to_vec(), proposal, shares, slot_parts, ln_volumes }
    }

    /// The share of the points that are plain.
    pub(super) fn plain_share(&self) -> f64 {
        self.shares[self.shares.len() - 1]
    }

    /// The share of the integral that belongs to components with no slot.
    pub(super) fn unsampled(&self) -> f64 {
        let components = self.proposal.components.iter().zip(self.shares.chunks(2));
        components
            .filter(|(_, shares)| *shares == [0.0; 2])
            .flat_map(|(component, _)| component.shares)
            .sum()
    }

    /// Draws eight points from each of these `parts`. `cube` has a row for
    /// each axis and a spare one, `stride` apart, and is overwritten.
    pub(super) fn draw(&self, cube: &mut [f64], stride: usize, parts: &[usize]) -> Block {
        let axes = self.sides.len();
        let (mut drawn, mut first) = (Block::zeros(axes, LANES * parts.len()), 0);
        for run in parts.chunk_by(|a, b| a == b) {
            let rows = cube.chunks_mut(stride).take(axes + 1);
            let mut rows =
                Vec::from_iter(rows.map(|row| &mut row[LANES * first..][..LANES * run.len()]));
            let lanes = &mut drawn.lanes[first * axes..][..run.len() * axes];
            if let Some(component) = self.proposal.components.get(run[0] / 2) {
                component.draw(FAMILIES[run[0] % 2], &mut rows, lanes);
            } else {
                Lane::interleave(&rows[..axes], lanes);
                Lane::unconstrain(lanes, &self.sides);
            }
            first += run.len();
        }
        drawn
    }

    /// The logarithm of the mixture's density at each point, given that of plain points.
    pub(super) fn ln_densities(&self, block: &Block, ln_plain: Vec<f64>) -> Vec<f64> {
        self.densities(block, ln_plain).ln()
    }

    fn densities(&self, block: &Block, mut ln_plain: Vec<f64>) -> LogSums {
        let ln_share = libm::log(self.plain_share()).max(f64::MIN);
        ln_plain.iter_mut().for_each(|density| *density += ln_share);
        let mut sums = LogSums::new(ln_plain);
        let components =
            self.proposal.components.iter().zip(self.shares.chunks(2)).zip(&self.ln_volumes);
        for ((component, shares), ln_volume) in
            components.filter(|((_, shares), _)| *shares != [0.0; 2])
        {
            let standard = component.standardised(block);
            for (family, &share) in FAMILIES.into_iter().zip(shares) {
                if share > 0.0 {
                    sums.add(
                        &component.ln_densities(family, &standard),
                        libm::log(share) - ln_volume,
                    );
                }
            }
        }
        sums
    }
}

/// It goes from the cube, with its spare axis, onto the domain.
impl Transform for Arc<Sampler> {
    /// The notes are the unconstrained coordinates.
    fn reserve(&self, shape: &mut Shape) {
        (shape.notes, shape.has_ln_weights) = (self.sides.len(), true);
    }

    fn ln_density(&self, point: &[f64]) -> f64 {
        let block = Block::of_points(point.len(), &[point]);
        let ln_plain = block.clone().constrain(&self.sides).ln_plain;
        self.ln_densities(&block, ln_plain.clone())[0] - ln_plain[0]
    }

    fn apply(&self, Stage { layout, .. }: &Stage, batch: &mut Batch) {
        let rounds = layout.rounds(batch.start, batch.len / LANES);
        let mut parts = Vec::with_capacity(batch.len / LANES);
        rounds.for_each(|round| parts.resize(round.vectors.end, layout.part(round.index)));
        let drawn = self.draw(batch.rows, batch.stride, &parts);
        drawn.write(batch.notes, batch.stride);

        let mut constrained = drawn.clone();
        let Jacobians { ln_jacobians, ln_plain, was_clamped } = constrained.constrain(&self.sides);
        constrained.write(batch.rows, batch.stride);
        let LogSums { ln_largest, multiples } = self.densities(&drawn, ln_plain);
        let ratios = ln_jacobians.iter().zip(&ln_largest);
        batch
            .ln_weights
            .iter_mut()
            .zip(ratios)
            .for_each(|(own, (above, below))| *own = above - below);
        batch.weights.iter_mut().zip(&multiples).for_each(|(weight, multiple)| *weight /= multiple);
        for place in batch.used.clone().filter(|_| was_clamped) {
            if axes_at_a_bound(&self.sides, &constrained, place, 0.0) > 0 {
                batch.outermost.push(batch.start + place as u64);
            }
        }
    }

    fn stand_in(&self, batch: &Batch, sample: usize, _: usize) -> Option<f64> {
        let notes = batch.notes[batch.used.start + sample..].iter().step_by(batch.stride);
        let y = Vec::from_iter(notes.copied().take(self.sides.len()));
        self.proposal.ignores(&self.sides, &y).then_some(0.0)
    }
}
