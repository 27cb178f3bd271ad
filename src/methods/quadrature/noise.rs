//! Tells noise, which no cell can resolve, from features that are not resolved yet, so that noise
//! takes little of the measurement's budget.
//!
//! A probe fits a small part of a cell, to see whether subdividing would ever converge. An outlier
//! check evaluates the floats beside an odd value, which a continuous integrand would share.

use super::Line;
use super::Partition;
use super::cell::INDIVISIBLE;
use super::chebyshev::NODES;
use super::fit::{Fit, Shape};
use super::span::Span;
use super::task::Task;
use crate::simd::are_finite;

/// Resolving a wave takes about this many evaluations for each cell in the end, parents included.
const COST_OF_A_CELL: f64 = 1.5 * NODES as f64;
/// A closer look has resolved a variation if it finds this many times less. Noise looks the same at
/// any scale, to within a few times.
pub(super) const RESOLVED_BY: f64 = 30.0;
/// An outlier must be this many times what rounding could cause, since that is only estimated.
pub(super) const BEYOND_ROUNDING: f64 = 100.0;

impl Task {
    /// The outlier check of the floats beside `x`, within these ends.
    pub(super) fn outlier_check(
        line: &Line,
        [low, high]: [f64; 2],
        output: usize,
        x: f64,
        [value, height]: [f64; 2],
    ) -> Self {
        let step = 2.0 * line.spacing(x);
        Self::Outlier { output, xs: [x, (x - step).max(low), (x + step).min(high)], value, height }
    }
}

impl Partition {
    /// Asks for a fit on a part of a cell, as small as all its parts could be for `evaluations`.
    pub(super) fn probe(&mut self, cell: usize, output: usize, evaluations: usize) {
        let span = self.cells[cell].span;
        let length = (2.0 * COST_OF_A_CELL / evaluations as f64).min(0.25);
        let start = self.random(self.spent + cell as u64) - 0.5;
        let span = Span::between(span.place(start), span.place(start + length), None);
        self.tasks.push(Task::Probe { cell, output, span });
    }

    /// A cell is rough if even its probe, on this `span`, has more than a jump or a kink in it.
    pub(super) fn judge_probe(&mut self, index: usize, output: usize, span: &Span, probe: &Fit) {
        let (own_error, cell) = (self.cells.fits(index)[output].error, &mut self.cells[index]);
        let error = probe.error * (cell.span.slope(span.ends[0]) / span.rate);
        let is_one_feature =
            probe.is_at_an_end() || matches!(probe.shape, Shape::Local { is_spike: false, .. });
        cell.is_rough = RESOLVED_BY * error > own_error && !is_one_feature;
        cell.failures += 1;
    }

    /// The outlier check of a cell's oddest value, if that is a spike with no flanks.
    pub(super) fn outlier_check(&self, line: &Line, index: usize, output: usize) -> Option<Task> {
        let (cell, fit) = (&self.cells[index], &self.cells.fits(index)[output]);

        if fit.error < BEYOND_ROUNDING * fit.noise || !fit.is_lone_spike() {
            return None;
        }
        let x = cell.node(line, fit.oddest);
        let weight = line.weight(&cell.span, x);
        // Beside a pole, or a jump that has been found, every float differs. So it may where a
        // formula loses its digits, too near a bound to matter.
        let harmless = self.lost_digits(line, output) * cell.span.slope(x) / fit.height();
        let near =
            harmless.min(self.sliver(line)).max(BEYOND_ROUNDING * INDIVISIBLE * line.spacing(x));
        if self.anchors.iter().any(|anchor| (x - anchor).abs() < near) {
            return None;
        }
        let sizes = [fit.values[fit.oddest], fit.height()].map(|size| size / weight);
        Some(Task::outlier_check(line, cell.span.ends, output, x, sizes))
    }

    /// A value is an outlier unless the points just beside it share it, to a small part of the
    /// `height` of its cell's values. `xs` are its own and those two, of which one may be the first
    /// again.
    pub(super) fn judge_outlier(
        &mut self,
        line: &Line,
        output: usize,
        [value, height]: [f64; 2],
        xs: &[f64],
        values: &[f64],
    ) {
        let is_shared = |at: usize| RESOLVED_BY * (values[at] - value).abs() < height;
        if are_finite(values) && !(1..3).filter(|&at| xs[at] != xs[0]).all(is_shared) {
            self.see_outlier(output, height * line.density(xs[0]));
        }
    }

    /// Makes linear each logarithmic cell that holds no more than noise, which is best sampled
    /// evenly.
    pub(super) fn linearise_noisy_cells(&mut self, line: &Line) {
        for index in (0..self.cells.len()).filter(|_| line.is_finite()) {
            let cell = self.cells[index];
            let is_noise = |(fit, outlier): (&Fit, &f64)| {
                let size = |node: &usize| {
                    fit.values[*node].abs() / cell.span.slope(cell.node(line, *node))
                };
                (0..NODES).filter(|node| size(node) > *outlier).count() < NODES / 4
            };
            let mut both = self.cells.fits(index).iter().zip(&self.outliers);
            if cell.span.anchor.is_some() && both.all(is_noise) {
                self.cells[index].span = Span::linear(cell.span.ends);
                self.cells
                    .fits_mut(index)
                    .iter_mut()
                    .for_each(|fit| *fit = Fit::unfitted(fit.size));
            }
        }
    }

    /// The sum over the cells of the range of an output's values.
    pub(super) fn heights(&self, output: usize) -> f64 {
        self.cells.with_fits(output).map(|(_, fit)| fit.height()).sum()
    }

    pub(super) fn see_outlier(&mut self, output: usize, height: f64) {
        if height > 0.0 {
            self.outliers.resize(self.totals.len(), 0.0);
            self.outliers[output] = height;
        }
    }

    pub(super) fn has_outliers(&self) -> bool {
        !self.outliers.is_empty()
    }
}
