//! The errors that the scatter of the measurement cannot show: extrapolated tails, features that
//! its points may all have missed, unresolved spikes, and the bias of rounding.

use super::Line;
use super::Partition;
use super::fit::Shape;
use super::piecewise::{Piece, Piecewise};
use crate::Caveat;
use crate::engine::Measured;
use crate::report::{ErrorBudget, Remainder};

/// Cancellation is taken to change an integral by at most this many times √ε, the usual loss of
/// half the digits, unless a scan has measured worse.
pub(super) const LOST_DIGITS: f64 = 8.0;
/// Noise of under this share of its cell's integral may come from cancellation. An unresolved wave
/// has more.
const FINE_NOISE: f64 = 1e-3;
/// Such noise may all be bias, which is this many times the last terms of a series through it.
const NOISE_BIAS: f64 = 3.0;
/// The same if nothing has shown where the digits run out. The noise is then a staircase, whose
/// last and largest steps the cells have taken for real jumps.
const STAIRCASE_BIAS: f64 = 100.0;
/// The last step of a rounding staircase is at most this many times the noise of the steps that are
/// too fine to resolve.
const LAST_STEP_BY_NOISE: f64 = 1e3;
/// It is also at most this many times the error of the cells around it, whose 16 nodes each carry
/// part of it.
const LAST_STEP_BY_ERROR: f64 = 16.0;
/// Where nodes are far apart, the last nonzero one may have this many times the mass at which the
/// tail ends.
const SPARSE_NODE_FACTOR: f64 = 1e3;
/// A cell's points may all miss a feature that this many of them would hit on average, with
/// probability e⁻².
const MISSABLE_HITS: f64 = 2.0;
/// A jump may lie anywhere between two floats, which is this share of the noise in its cell.
const BETWEEN_FLOATS: f64 = 0.125;
/// Unresolved spikes raise a caveat from this share of the total error, times the effective number
/// of cells that hold it. Among many jumps, kinks or waves, some always look like spikes.
const OPEN_SPIKE_SHARE: f64 = 0.01;

impl Partition {
    /// What a measurement of `count` evenly spread samples may lack, in one output.
    pub(super) fn error_budget(&self, control: &Piecewise, measured: &Measured) -> ErrorBudget {
        let &Measured { sums, output, effective: count, .. } = measured;
        let found = sums.outputs[output].mean(sums.count);
        let (line, total, tail) = (&control.line, &self.totals[output], &self.tails[output]);
        let [permanent, temporary] = self.rounding_errors(control, output);
        let beyond = tail.error + self.in_slivers(output) + permanent;
        let mut floor = 2.0 * (line.epsilon + f64::EPSILON) * total.size + beyond;
        let (mut squares, mut concentration, mut spikes, mut open) = (0.0f64, 0.0, 0.0, 0.0);
        // In noise, the cells' errors say only where some large values fell.
        for Piece { span, shares: [from, to], cell } in
            control.pieces.iter().filter(|_| !self.has_outliers())
        {
            let (cell, fit) = (&self.cells[*cell], &self.cells.fits(*cell)[output]);
            // Most of a wide logarithmic cell's mass lies at one end.
            let unseen = ((MISSABLE_HITS + span.e_folds()) / ((to - from) * count)).min(1.0);
            let share = if fit.error > 0.0 { fit.error / total.error } else { 0.0 };
            squares += (unseen * share) * (unseen * share);
            concentration += share * share;
            // A peak between two nodes may pass for a jump, but no jump is as uncertain as the
            // whole.
            let may_be_a_peak = matches!(fit.shape, Shape::Local { .. }) && fit.error > total.size;
            let is_spike = cell.has_spike(fit) || fit.rests_on_one_node() || may_be_a_peak;
            if cell.is_at_pole(fit) || is_spike && !cell.is_rough && !fit.is_resolved() {
                // Sampling is not trusted to lower the error of a spike.
                spikes += cell.spike_error(fit);
                open += if cell.is_cleared { 0.0 } else { fit.error };
            }
            if matches!(fit.shape, Shape::Local { .. }) {
                floor += BETWEEN_FLOATS * fit.noise;
            }
        }
        // Where samples of cells that were never fitted found more than was guessed, more may be
        // there.
        let fits = control.pieces.iter().map(|own| (&self.cells.fits(own.cell)[output], own.span));
        if !self.has_outliers()
            && fits.clone().any(|(fit, _)| fit.shape == Shape::Unfitted && fit.error > 0.0)
        {
            let guessed = fits.map(|(fit, span)| fit.error * span.e_folds().max(1.0)).sum::<f64>();
            spikes += (found.abs() - guessed).max(0.0);
        }
        let noticeable = if concentration > 0.0 { OPEN_SPIKE_SHARE / concentration } else { 0.0 };
        // A tail this large takes a power of x below about −¾.
        let is_too_steep = beyond > 2.0 * line.epsilon.sqrt().sqrt() * total.size;
        let caveat = match tail.is_unbounded
            || open > (noticeable * total.error).max(total.rounding(line))
        {
            true => Some(Caveat::FewSamplesDominate),
            false => is_too_steep.then_some(Caveat::UnresolvedBound),
        };
        let agreeing = self.constant(line, output).map_or(0, |_| self.spent);
        let length = if line.is_finite() { line.length() * line.unit.abs() } else { self.scale };
        // An unexplained value counts as such only beyond what rounding noise could have made.
        let unexplained = if self.has_outliers() { 0.0 } else { self.unexplained[output] };
        let rounded = unexplained.min(tail.noise);
        ErrorBudget {
            unseen: squares.sqrt() * total.error + spikes + temporary + rounded,
            unexplained: if self.has_outliers() {
                self.outliers[output] * length / (count + self.spent as f64)
            } else {
                unexplained - rounded
            },
            remainder: Some(Remainder {
                floor,
                expected: control.expected[output],
                agreeing,
                caveat,
            }),
        }
    }

    /// The most that lost digits are taken to add to an output's integral.
    pub(super) fn lost_digits(&self, line: &Line, output: usize) -> f64 {
        LOST_DIGITS * line.epsilon.sqrt() * self.totals[output].size
    }

    /// The bias that rounding may give an output, which no number of samples lowers. The first part
    /// is permanent, and the second lasts until more cells are fitted.
    fn rounding_errors(&self, control: &Piecewise, output: usize) -> [f64; 2] {
        let (mut noise, mut fine) = (0.0, 0.0);
        for (cell, fit) in self.cells.with_fits(output) {
            if cell.is_rough || fit.shape == Shape::Plateau && !fit.is_resolved() {
                noise += fit.error;
                fine += if fit.error < FINE_NOISE * fit.size { fit.error } else { 0.0 };
            }
        }
        let most = self.lost_digits(&control.line, output);
        let has_an_end = self.tails[output].noise > 0.0
            || self.non_finite.cutoffs.len() + self.flushed.len() > 0;
        let bias = if has_an_end { NOISE_BIAS } else { STAIRCASE_BIAS };
        let (mut permanent, mut temporary) = ((bias * fine).min(most), 0.0);
        // A formula such as 1 − exp(−1 / x⁶) ends in a staircase, and then rounds its tail to zero.
        for side in 0..2 {
            let cutoffs = self.non_finite.cutoffs.iter().chain(&self.flushed);
            let own = cutoffs.filter(|cutoff| (cutoff.bad.output, cutoff.side) == (output, side));
            let known =
                own.filter_map(|cutoff| self.last_nonzero(control, output, side, cutoff.bad.x));
            if let Some(mass) = known.map(|[.., mass]| mass).reduce(f64::max) {
                permanent += mass;
            } else if let Some([x, distance, mass]) =
                self.last_nonzero(control, output, side, control.line.ends[side])
                && mass < SPARSE_NODE_FACTOR * most
            {
                let is_near = |[low, high]: [f64; 2]| (low - x).max(x - high) < distance / 2.0;
                let near = self.cells.with_fits(output).filter(|(cell, _)| is_near(cell.span.ends));
                let unresolved =
                    mass.min(LAST_STEP_BY_ERROR * near.map(|(_, fit)| fit.error).sum::<f64>());
                let noisy = if mass < most { mass.min(LAST_STEP_BY_NOISE * noise) } else { 0.0 };
                permanent += noisy;
                temporary += if unresolved < most { (unresolved - noisy).max(0.0) } else { 0.0 };
            }
        }
        [permanent, temporary]
    }

    /// The last node before an output becomes zero or non-finite on one side, up to `end`. With it
    /// come its distance from the nearest anchor, and the mass that may lie beyond it.
    fn last_nonzero(
        &self,
        control: &Piecewise,
        output: usize,
        side: usize,
        end: f64,
    ) -> Option<[f64; 3]> {
        let (pieces, last) = (&control.pieces[..], control.pieces.len().checked_sub(1)?);
        let piece = control.piece_at(end).min(last);
        let inside = [&pieces[piece..], &pieces[..=piece]][side];
        let (index, [node, outer]) = self.first_above(inside, output, side, 0.0)?;
        if node == outer && index == pieces[side * last].cell {
            return None;
        }
        let (cell, value) = (&self.cells[index], self.cells.fits(index)[output].values[node]);
        let x = cell.node(&control.line, node);
        let distances = self.scanned.iter().map(|range| (range.anchor - x).abs());
        let distance = distances.reduce(f64::min)?;
        // What rounds to zero is less than half a step.
        Some([x, distance, (value / cell.span.slope(x) * distance).abs() / 2.0])
    }
}
