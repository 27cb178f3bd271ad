//! How far rounding may have moved the integrand from its formula. Samples see only the integrand, so
//! no number of them lowers this error.

use super::Survey;
use super::fit::Shape;
use crate::transform::Piecewise;

/// Lost digits change an integral by up to this many times the square root of the rounding error,
/// unless a ladder has seen worse.
pub(super) const LOST_DIGITS: f64 = 8.0;
/// Noise of under this share of its cell may be that of lost digits. An unresolved wave has more.
const FINE: f64 = 1e-3;
/// Such noise may all be bias, which is this many times the last terms of a series through it.
const BIAS: f64 = 3.0;
/// The last step of a staircase is at most this many times the noise of those that cells cannot
/// resolve, or this many times the error of cells that have yet to try.
const LAST_STEP: (f64, f64) = (1e3, 16.0);
/// Nodes far apart may leave a tail with this many times the mass that it has at its end.
const FAINT_AT_A_NODE: f64 = 1e3;

impl Survey {
    /// What an output may be off by for good, and what by until more cells show otherwise.
    pub(super) fn rounding_errors(&self, control: &Piecewise, output: usize) -> [f64; 2] {
        let (line, pieces) = (&control.line, &control.pieces);
        let (mut noise, mut fine) = (0.0, 0.0);
        for (cell, fit) in self.cells.with_fits(output) {
            if cell.is_rough || fit.shape == Shape::Level && !fit.is_resolved() {
                noise += fit.tail;
                fine += if fit.tail < FINE * fit.size { fit.tail } else { 0.0 };
            }
        }
        let most = LOST_DIGITS * line.epsilon.sqrt() * self.stocks[output].size;
        let (mut lasting, mut passing) = ((BIAS * fine).min(most), 0.0);
        // A formula such as 1 − exp(−1 / x⁶) ends in a staircase, and then rounds its tail to zero.
        for side in 0..2 {
            let cliff = self.voids.cliff(output, side).map(|cliff| control.piece_at(cliff.void.x));
            let inside = match cliff.map(|piece| piece.min(pieces.len() - 1)) {
                Some(piece) => [&pieces[piece..], &pieces[..=piece]][side],
                None => pieces,
            };
            let Some((index, [node, outer])) = self.first_above(inside, output, side, 0.0) else {
                continue;
            };
            let (cell, fit) = (&self.cells[index], &self.cells.fits(index)[output]);
            if node == outer && index == pieces[side * (pieces.len() - 1)].cell {
                continue;
            }
            let x = cell.node(line, node);
            let distances = self.territories.iter().map(|territory| (territory.anchor - x).abs());
            let distance = distances.reduce(f64::min).unwrap_or(0.0);
            // What rounds to zero is less than half a step.
            let mass = (fit.values[node] / cell.span.slope(x) * distance).abs() / 2.0;
            if cliff.is_some() || self.flushed.contains(&[output, side]) {
                lasting += mass;
                continue;
            }
            if mass > FAINT_AT_A_NODE * most {
                continue;
            }
            let is_near = |[low, high]: [f64; 2]| (low - x).max(x - high) < distance / 2.0;
            let near = self.cells.with_fits(output).filter(|(cell, _)| is_near(cell.span.ends));
            let unresolved = mass.min(LAST_STEP.1 * near.map(|(_, fit)| fit.tail).sum::<f64>());
            let noisy = if mass < most { mass.min(LAST_STEP.0 * noise) } else { 0.0 };
            lasting += noisy;
            passing += if unresolved < most { (unresolved - noisy).max(0.0) } else { 0.0 };
        }
        [lasting, passing]
    }
}
