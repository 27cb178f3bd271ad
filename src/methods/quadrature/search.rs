//! The search for features that the cells missed: how long each sweep is, where its points go, and
//! which of them are kept for the audit.

use smallvec::SmallVec;

use super::audit::{KeptValues, Sample};
use super::cell::graded;
use super::chebyshev::NODES;
use super::piecewise::{Piece, Piecewise};
use super::span::Span;
use super::sweep::{SWEEP_BLOCK, Sweep};
use super::task::Task;
use super::{Goal, Partition};
use crate::batch::Values;

/// Each sweep is this many times as long as the one before. The early ones cost little, and find
/// wide features while there is budget to resolve them.
const SWEEP_GROWTH: u64 = 16;
/// The shortest in that series. Fewer points add little to the nodes.
const SHORTEST_SWEEP: u64 = 64;
/// A shorter sweep has no logarithmic part, since the scans have already sampled every scale.
const LEAST_TO_SWEEP_SCALES: u64 = 16_384;
/// The last sweep leaves one part in this many of the budget, for new cells and the measurement.
const UNSWEPT_PARTS: u64 = 16;
/// It leaves at least this many evaluations: the smallest measurement, and one cell.
const LEAST_UNSWEPT: u64 = 48;
/// A histogram's bins rest on the measurement alone, so sweeps leave it this share of the budget.
const FOR_BINS: f64 = 0.75;
/// Of a small budget, one part in this many is kept to resolve what a sweep finds.
const RESOLVING_PARTS: u64 = 4;
/// That part is at most this many evaluations, which resolve one narrow peak.
const MOST_FOR_RESOLVING: u64 = 600;
/// The share of a sweep that is evenly spaced in x, if the integrand's scale is that of the range.
/// The rest is evenly spaced in the logarithm.
const LINEAR_SHARE: f64 = 0.95;
/// The share on an infinite range, most of which only the logarithm reaches.
const LINEAR_SHARE_IF_INFINITE: f64 = 0.25;
/// The share on a finite range that is far wider than the integrand's scale, where either is as
/// likely to matter.
const LINEAR_SHARE_IF_NARROW: f64 = 0.5;
/// The integrand's scale counts as that of the range from this share of it, which a linear cell
/// resolves.
const SCALE_OF_THE_RANGE: f64 = 1.0 / 64.0;
/// The logarithmic part thins out like a Cauchy density of this width about the heaviest node,
/// since features tend to lie within a few decades of each other.
const LIKELY_E_FOLDS: f64 = 10.0;
/// A scan towards infinity gets this many times the points, since more features lie far out than
/// close in.
const OUTWARD_ODDS: f64 = 3.0;
/// The widest gap between two nodes, as a share of their cell.
const WIDEST_NODE_GAP: f64 = 0.105;
/// Sweeps keep no more than this many sets of values for the audit, 4 MB. The cells that there may
/// be could not resolve a quarter of them.
const MOST_KEPT: usize = 1 << 14;

/// What one endpoint scan covered, and where it found the most mass.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ScannedRange {
    pub anchor: f64,
    /// Its first node, its heaviest and its last.
    pub nodes: [f64; 3],
    pub is_outward: bool,
}

impl ScannedRange {
    fn span(&self, anchor: Option<f64>) -> Span {
        Span::between(self.nodes[0], self.nodes[2], anchor)
    }
}

impl Partition {
    /// Plans the next sweep of the whole range, if the `left` evaluations and the goal call for
    /// one.
    pub(super) fn start_sweep(&mut self, control: &Piecewise, goal: &Goal, left: u64) -> bool {
        let for_bins = if self.fills_bins { FOR_BINS * goal.budget as f64 } else { 0.0 };
        let spare = left.saturating_sub(LEAST_UNSWEPT.max(for_bins as u64).max(self.abandoned));
        let spare = (spare - (spare / RESOLVING_PARTS).min(MOST_FOR_RESOLVING))
            .min(left - left / UNSWEPT_PARTS);
        let len =
            match goal.tolerance {
                Some(tolerance) if self.swept == 0 => spare.min(self.with_effort(
                    self.with_effort(tolerance.min_evaluations.max(self.effort.into())),
                )),
                Some(_) => 0,
                None => {
                    // Where sampling does the work, it also does most of the searching.
                    let is_rough = self.is_rough();
                    let mut len = if is_rough { spare / SWEEP_GROWTH } else { spare };
                    while len / SWEEP_GROWTH >= SHORTEST_SWEEP.max(2 * self.swept) {
                        len /= SWEEP_GROWTH;
                    }
                    if len < 2 * self.swept || is_rough && len < SHORTEST_SWEEP { 0 } else { len }
                }
            };
        let is_summed = self.swept > 0 && len > spare / SWEEP_GROWTH;
        self.swept = self.swept.max(len);
        if len == 0 {
            return false;
        }
        self.spread(control, len, is_summed);
        // Nodes may be so close together that this sweep has nothing to do, and the next one has.
        !self.sweep.is_empty() || self.start_sweep(control, goal, left)
    }

    /// Shares `len` points among the scanned ranges.
    fn spread(&mut self, control: &Piecewise, len: u64, is_summed: bool) {
        let line = &control.line;
        let inward = || self.scanned.iter().filter(|range| !range.is_outward);
        // A quarter of the width, which cannot overflow.
        let width: f64 = inward().map(|range| range.span(None).width() / 4.0).sum();
        let even = match line.is_finite() && self.scale > SCALE_OF_THE_RANGE * 4.0 * width {
            true if len < LEAST_TO_SWEEP_SCALES => 1.0,
            true => LINEAR_SHARE,
            false if line.is_finite() => LINEAR_SHARE_IF_NARROW,
            false => LINEAR_SHARE_IF_INFINITE,
        };
        let mut shares = SmallVec::<[(Span, f64); 8]>::new();
        for range in self.scanned.iter().filter(|_| even < 1.0) {
            let span = &range.span(Some(range.anchor));
            let centre = span.coordinate(range.nodes[1]);
            for part in graded(line, span, centre) {
                let e_folds = (span.coordinate(part.place(0.0)) - centre) * span.e_folds()
                    / 2.0
                    / LIKELY_E_FOLDS;
                let odds = if range.is_outward { OUTWARD_ODDS } else { 1.0 };
                shares.push((part, odds * part.e_folds().max(1.0) / (1.0 + e_folds * e_folds)));
            }
        }
        let sum: f64 = shares.iter().map(|(_, share)| share).sum();
        shares.iter_mut().for_each(|(_, share)| *share *= (1.0 - even) / sum);
        // Where the nodes are already closer together than these points, they have done the search.
        let (first_even, step) = (shares.len(), width / (even * len as f64) * 4.0);
        for Piece { span, .. } in &control.pieces {
            let is_inward = |range: &ScannedRange| {
                let [low, high] = range.span(None).ends;
                low <= span.ends[0] && span.ends[1] <= high
            };
            if WIDEST_NODE_GAP * span.width() * span.e_folds().max(1.0) > step
                && (line.is_finite() || inward().any(is_inward))
            {
                let joined =
                    shares.len() > first_even && shares[shares.len() - 1].0.ends[1] == span.ends[0];
                let low = if joined {
                    shares.pop().map_or(span.ends[0], |(last, _)| last.ends[0])
                } else {
                    span.ends[0]
                };
                let span = Span::linear([low, span.ends[1]]);
                shares.push((span, even * (span.width() / 4.0 / width)));
            }
        }
        let shift = self.random(!self.spent);
        let sweeps = shares.into_iter().map(|(span, share)| {
            let count = (share * len as f64) as u64;
            Sweep { span, count, shift, points: 0..count, is_summed }
        });
        self.sweep = sweeps.filter(|sweep| sweep.count > 0).collect();
    }

    /// Asks for the next `most` points of the sweep, in whole blocks.
    pub(super) fn go_on_sweeping(&mut self, mut most: u64) {
        while let Some(sweep) = self.sweep.last_mut().filter(|_| most > 0) {
            let end = sweep.points.start + most.next_multiple_of(SWEEP_BLOCK as u64);
            let points = sweep.points.start..sweep.points.end.min(end);
            (sweep.points.start, most) =
                (points.end, most.saturating_sub(points.end - points.start));
            self.tasks.push(Task::Sweep(Sweep { points, ..*sweep }));
            self.sweep.pop_if(|sweep| sweep.points.is_empty());
        }
    }

    /// Keeps for the audit the samples of a sweep that the polynomials do not explain.
    pub(super) fn inspect(
        &mut self,
        control: &Piecewise,
        sweep: &Sweep,
        xs: &[f64],
        values: &Values,
    ) {
        let (row, mut blocks) =
            (|output: usize| &values.rows[output * values.stride..], Vec::new());
        for output in 0..control.integrals.len() {
            sweep.unexplained_blocks(control, output, xs, row(output), &mut |first| {
                blocks.push((first, output))
            });
        }
        // In the order of the points, so that what is kept does not depend on the length of a
        // round.
        blocks.sort_unstable();
        blocks.dedup();
        for (first, output) in blocks {
            let samples = first..values.len.min(first + SWEEP_BLOCK);
            let (xs, values) = (&xs[samples.clone()], &row(output)[samples]);
            for (&x, &value) in xs.iter().zip(values).filter(|(_, value)| !value.is_finite()) {
                let bad = Sample { x, output, value };
                if self.non_finite.is_informative(control, &bad) {
                    self.non_finite.see(bad);
                }
            }
            for (xs, values) in xs.chunks(NODES).zip(values.chunks(NODES)) {
                let (own, mut found) = (KeptValues::new(output, xs, values), Vec::new());
                own.iter().for_each(|own| _ = own.check(control, 0.0, &mut found));
                self.kept.extend(own.filter(|_| !found.is_empty() && self.kept.len() < MOST_KEPT));
            }
        }
    }
}
