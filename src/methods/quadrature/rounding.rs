//! How far rounding may have moved the integrand from its formula. Samples see only the integrand, so
//! no number of them lowers this error.

use super::Line;
use super::Partition;
use super::fit::Shape;
use super::piecewise::Piecewise;

/// Lost digits change an integral by up to this many times the square root of the rounding error,
/// unless a ladder has seen worse.
pub(super) const LOST_DIGITS: f64 = 8.0;
/// Noise of under this share of its cell may be that of lost digits. An unresolved wave has more.
const FINE: f64 = 1e-3;
/// Such noise may all be bias, which is this many times the last terms of a series through it.
const BIAS: f64 = 3.0;
/// The same if nothing has shown where the digits run out. The noise is then a staircase, whose last
/// and largest steps the cells have taken for real jumps.
const BIAS_OF_A_STAIRCASE: f64 = 100.0;
/// The last step of a staircase is at most this many times the noise of those that cells cannot
/// resolve, or this many times the error of cells that have yet to try.
const LAST_STEP: (f64, f64) = (1e3, 16.0);
/// Nodes far apart may leave a tail with this many times the mass that it has at its end.
const FAINT_AT_A_NODE: f64 = 1e3;

impl Partition {
    /// The most that lost digits are taken to add to an output's integral.
    pub(super) fn lost_digits(&self, line: &Line, output: usize) -> f64 {
        LOST_DIGITS * line.epsilon.sqrt() * self.totals[output].size
    }

    /// What an output may be off by for good, and what by until more cells show otherwise.
    pub(super) fn rounding_errors(&self, control: &Piecewise, output: usize) -> [f64; 2] {
        let (mut noise, mut fine) = (0.0, 0.0);
        for (cell, fit) in self.cells.with_fits(output) {
            if cell.is_rough || fit.shape == Shape::Level && !fit.is_resolved() {
                noise += fit.error;
                fine += if fit.error < FINE * fit.size { fit.error } else { 0.0 };
            }
        }
        let most = self.lost_digits(&control.line, output);
        let has_an_end = self.tails[output].noise > 0.0
            || self.non_finite.cutoffs.len() + self.flushed.len() > 0;
        let bias = if has_an_end { BIAS } else { BIAS_OF_A_STAIRCASE };
        let (mut lasting, mut passing) = ((bias * fine).min(most), 0.0);
        // A formula such as 1 − exp(−1 / x⁶) ends in a staircase, and then rounds its tail to zero.
        for side in 0..2 {
            let cutoffs = self.non_finite.cutoffs.iter().chain(&self.flushed);
            let own = cutoffs.filter(|cutoff| (cutoff.bad.output, cutoff.side) == (output, side));
            let known =
                own.filter_map(|cutoff| self.last_nonzero(control, output, side, cutoff.bad.x));
            if let Some(mass) = known.map(|[.., mass]| mass).reduce(f64::max) {
                lasting += mass;
            } else if let Some([x, distance, mass]) =
                self.last_nonzero(control, output, side, control.line.ends[side])
                && mass < FAINT_AT_A_NODE * most
            {
                let is_near = |[low, high]: [f64; 2]| (low - x).max(x - high) < distance / 2.0;
                let near = self.cells.with_fits(output).filter(|(cell, _)| is_near(cell.span.ends));
                let unresolved =
                    mass.min(LAST_STEP.1 * near.map(|(_, fit)| fit.error).sum::<f64>());
                let noisy = if mass < most { mass.min(LAST_STEP.0 * noise) } else { 0.0 };
                lasting += noisy;
                passing += if unresolved < most { (unresolved - noisy).max(0.0) } else { 0.0 };
            }
        }
        [lasting, passing]
    }

    /// The last node before an output gives way to zeros or voids on one side, up to `end`. With it come
    /// its distance from the nearest anchor, and the mass that may lie beyond it.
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
