//! The subdivision step: choose the cells with the largest errors, and split each, zoom in on its
//! one feature, or leave it to sampling.

use crate::math::sort_by_key;
use smallvec::{SmallVec, smallvec};

use super::Line;
use super::Partition;
use super::cell::{Cell, Spans, graded, split};
use super::chebyshev::{CHEBYSHEV_POINTS, NODES};
use super::fit::{NARROW_E_FOLDS, Shape};
use super::span::Span;
use super::task::Task;
use super::zoom::COST_OF_SIDES;

/// When evaluations are scarce, a round takes only the cells within this factor of the worst error.
const SCARCE_ERROR_RANGE: f64 = 16.0;
/// When they are ample it takes nearly all, since fewer rounds take less time.
const AMPLE_ERROR_RANGE: f64 = 1e9;
/// Evaluations are ample if each open cell could have this many, enough for four levels of halving.
const AMPLE_PER_CELL: usize = 512;
/// Scarce evaluations are shared only among the cells within this factor of the worst error. The
/// others may never be reached.
const SHARING_ERROR_RANGE: f64 = 1e3;
/// So many open cells suggest that there are more features than have been seen.
const MANY_FEATURES: usize = 32;
/// A split, or the end of a zoom, needs room for up to this many cells.
const MOST_PARTS: usize = 4;
/// An anchor within this share of a cell's width is taken to be the cause of slow convergence at
/// that end.
const NEAR_ANCHOR: f64 = 1.0 / 32.0;
/// The coordinate that cuts off the quarter of a cell next to a singular end.
const END_QUARTER: f64 = 0.5;
/// A logarithmic cell of more factors of e than this gets a graded mesh, since halving would take
/// several rounds.
const WIDE_E_FOLDS: f64 = 8.0;
/// A cell that does not converge is probed again after this many levels, since noise may lie
/// beneath the waves that the last probe resolved.
const SPLITS_PER_PROBE: u32 = 3;
/// A relative error above this is more likely a wave than rounding noise. Such a cell is split
/// before it is probed, since two levels resolve most waves.
const WAVY_ERROR: f64 = 1e-3;
/// That takes this many spare evaluations, of which two wasted levels are under 1%.
const LEAST_TO_DELAY_A_PROBE: usize = 40_000;

/// The evaluations that one round may spend.
pub(super) struct Allowance<'a> {
    pub line: &'a Line,
    /// The evaluations that it may still ask for.
    pub left: usize,
    /// What each open cell could have of them.
    each: usize,
    /// Whether there are many open cells, and that share is not ample.
    pub is_crowded: bool,
}

impl Allowance<'_> {
    pub(super) fn spend(&mut self, cost: usize) -> bool {
        self.left.checked_sub(cost).map(|left| self.left = left).is_some()
    }
}

impl Partition {
    /// How many times too large a cell's error is, and for which output, if it is too large.
    #[inline]
    fn urgency(&self, line: &Line, index: usize) -> Option<(f64, usize)> {
        let (cell, mut worst) = (&self.cells[index], (1.0, None));
        for (output, (fit, total)) in self.cells.fits(index).iter().zip(&self.totals).enumerate() {
            // However loose the tolerance, a faint spike may be the foot of a tall one.
            let is_open_spike = !cell.is_cleared && cell.has_spike(fit);
            let target = if is_open_spike { total.rounding(line) } else { total.target };
            if (fit.error > worst.0 * target) & !fit.is_resolved() {
                worst = ((fit.error / target).min(f64::MAX), Some(output));
            }
        }
        worst.1.filter(|_| !cell.is_rough && !cell.is_indivisible).map(|output| (worst.0, output))
    }

    /// Asks for the next round of work on the cells, within `left` evaluations. Returns whether it
    /// marked any as rough.
    pub(super) fn refine_cells(&mut self, line: &Line, left: u64) -> bool {
        let (mut open, mut worst) = (SmallVec::<[(f64, usize, usize); 16]>::new(), 0.0f64);
        for index in 0..self.cells.len() {
            if let Some((urgency, output)) = self.urgency(line, index) {
                worst = worst.max(urgency);
                open.push((urgency, index, output));
            }
        }
        let zooms = self.zooms.len();
        let room = if self.has_outliers() {
            0
        } else {
            self.cells.room().saturating_sub(2 * zooms) * NODES
        };
        let count = open.len().max(zooms);
        let is_crowded = count >= MANY_FEATURES && left < (count * AMPLE_PER_CELL) as u64;
        let left = left.saturating_sub((zooms * COST_OF_SIDES) as u64).min(room as u64) as usize;
        let mut allowance = Allowance { line, left, each: left / count.max(1), is_crowded };
        let least = worst
            / if allowance.each >= AMPLE_PER_CELL { AMPLE_ERROR_RANGE } else { SCARCE_ERROR_RANGE };
        if allowance.each < AMPLE_PER_CELL {
            sort_by_key(&mut open, |(urgency, ..)| -urgency);
            let sharing =
                open.partition_point(|(urgency, ..)| *urgency >= worst / SHARING_ERROR_RANGE);
            allowance.each = allowance.left / sharing.max(1);
        }
        open.retain(|(_, index, _)| !self.cells[*index].is_zooming);
        for zoom in (0..zooms).rev() {
            let urgency =
                self.urgency(line, self.zooms[zoom].cell).map_or(1.0, |(urgency, _)| urgency);
            self.zoom_on(&mut allowance, zoom, urgency >= least);
        }
        let mut has_given_up = false;
        for &(_, index, output) in open.iter().filter(|(urgency, ..)| *urgency >= least) {
            let (check, asked) = (self.outlier_check(line, index, output), self.tasks.len());
            self.work_on(&mut allowance, index, output);
            has_given_up |= self.cells[index].is_rough;
            let is_new = self.tasks.len() > asked || self.cells[index].is_rough;
            self.tasks.extend(check.filter(|task| is_new && allowance.spend(task.len())));
        }
        let is_spent = self.tasks.is_empty();
        while is_spent && !self.zooms.is_empty() {
            self.end_zoom(&mut allowance, 0);
        }
        // Outputs that each have a feature of their own are better served by sampling.
        let has_many_features =
            count + self.anchors.len() >= MANY_FEATURES || self.cells.room() < MOST_PARTS;
        if self.tasks.is_empty() && self.cells.is_limited_by_outputs() && has_many_features {
            for index in 0..self.cells.len() {
                let is_open = self.urgency(line, index).is_some();
                self.cells[index].is_rough |= is_open;
                has_given_up |= is_open;
            }
        }
        has_given_up
    }

    fn work_on(&mut self, allowance: &mut Allowance, index: usize, output: usize) {
        let (line, cell) = (allowance.line, &self.cells[index]);
        let (span, fit) = (cell.span, &self.cells.fits(index)[output]);
        let side = match fit.shape {
            Shape::Edge { side, is_slow: true } => Some(side),
            Shape::Local { between: [0, _], .. } => Some(0),
            Shape::Local { between: [_, last], .. } if last == NODES - 1 => Some(1),
            _ => None,
        };
        let anchor =
            side.filter(|_| span.anchor.is_none()).and_then(|side| self.anchor_at(&span, side));
        let is_plateau = fit.shape == Shape::Plateau;
        let is_wavy = allowance.left >= LEAST_TO_DELAY_A_PROBE && fit.error > WAVY_ERROR * fit.size;
        let first_probe = if is_wavy { SPLITS_PER_PROBE - 1 } else { 0 };
        let parts = match (fit.shape, side.zip(anchor)) {
            (Shape::Unfitted, _) => smallvec![span],
            (_, Some((side, anchor))) => towards(line, &span, side, anchor),
            _ if span.e_folds() > WIDE_E_FOLDS => {
                graded(line, &span, CHEBYSHEV_POINTS[fit.heaviest()])
            }
            (Shape::Local { .. }, _)
                if span.e_folds() < NARROW_E_FOLDS && allowance.left >= NODES + COST_OF_SIDES =>
            {
                allowance.spend(NODES + COST_OF_SIDES);
                return self.start_zoom(line, index, output);
            }
            // There is no budget for a probe and two halves, so it is left to sampling.
            (Shape::Plateau, _) if allowance.each < 3 * NODES => smallvec![span],
            (Shape::Plateau, _) if cell.failures % SPLITS_PER_PROBE == first_probe => {
                if allowance.spend(NODES) {
                    self.probe(index, output, allowance.each);
                }
                return;
            }
            // One halving seldom resolves a series that has not begun to fall, so its fits are
            // skipped.
            (Shape::Plateau, _) if allowance.each >= 4 * NODES => {
                split(line, &span, [-0.5, 0.0, 0.5])
            }
            _ => split(line, &span, [0.0]),
        };
        let parts =
            if parts.len() * NODES > allowance.left { split(line, &span, [0.0]) } else { parts };
        if parts.len() == 1 && fit.shape != Shape::Unfitted {
            self.cells[index].is_rough = true;
        } else if allowance.spend(parts.len() * NODES) {
            let failures = if is_plateau { cell.failures + 1 } else { 0 };
            self.replace(line, index, &parts, failures);
        }
    }

    /// Puts new cells in the place of one, and asks for their fits.
    pub(super) fn replace(&mut self, line: &Line, index: usize, parts: &[Span], failures: u32) {
        self.cells[index] = Cell::new(line, parts[0], failures);
        self.tasks.push(Task::Fit(index));
        for &span in &parts[1..] {
            self.tasks.push(Task::Fit(self.cells.add(Cell::new(line, span, failures))));
        }
    }

    /// The nearest anchor just beyond the first (0) or last (1) end of a span.
    fn anchor_at(&self, span: &Span, side: usize) -> Option<f64> {
        let gap = |anchor: &f64| (anchor - span.ends[side]) * [-1.0, 1.0][side];
        let near = self
            .anchors
            .iter()
            .filter(|anchor| gap(anchor) > 0.0 && gap(anchor) < NEAR_ANCHOR * span.width());
        near.min_by(|a, b| gap(a).total_cmp(&gap(b))).copied()
    }
}

/// A linear span, with the part at the side of `anchor` made logarithmic.
fn towards(line: &Line, span: &Span, side: usize, anchor: f64) -> Spans {
    let sign = [-1.0, 1.0][side];
    let x = line.rounded(span.place(sign * END_QUARTER));
    let mut parts = graded(line, &Span::between(span.ends[side], x, Some(anchor)), -sign);
    parts.push(Span::between(x, span.ends[1 - side], None));
    parts
}
