//! Builds the control variate from the cells: their polynomials, and each one's share of the
//! measurement's points.

use std::sync::Arc;

use super::Line;
use super::Partition;
use super::fit::Shape;
use super::piecewise::{Piece, Piecewise};
use crate::report::Summary;
use crate::{Method, PerOutput};

/// How the measurement's points are shared among the cells. It is a defensive mixture: the parts by
/// width and in equal shares bound a point's weight where an error was underrated.
struct Allocation {
    by_error: f64,
    by_width: f64,
    equally: f64,
}

impl Allocation {
    /// Sampling in proportion to the residual has the least variance.
    const USUAL: Self = Self { by_error: 0.8, by_width: 0.16, equally: 0.04 };
    /// A few nodes say little of how noise is spread, so where it decides the error, widths count
    /// for more.
    const ROUGH: Self = Self { by_error: 0.3, by_width: 0.68, equally: 0.02 };
    /// With outliers, the cells' errors say only where some happened to fall.
    const NOISE: Self = Self { by_error: 0.0, by_width: 0.999, equally: 0.001 };
}

/// For a histogram, this share of the points goes by the roots of the cells' masses instead. The
/// masses themselves would starve the tails, and give one bin samples of very unequal weight.
const HISTOGRAM_SHARE: f64 = 0.7;
/// Samples near a pole may be this many times larger than any node without showing a new feature.
const POLE_BOUND_FACTOR: f64 = 1e6;

/// The control variate of the cells as they are now. It follows from them, and is no part of their
/// state.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Cached {
    #[cfg_attr(feature = "serde", serde(skip))]
    pub control: Option<Arc<Piecewise>>,
    /// How many of the first kept values it is known to explain, which the next audit skips.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub explained: usize,
}

impl PartialEq for Cached {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Adds by Neumaier's compensated summation: the second number holds what the first has lost.
fn add([sum, lost]: &mut [f64; 2], term: f64) {
    let next = *sum + term;
    *lost += if sum.abs() > term.abs() { (*sum - next) + term } else { (term - next) + *sum };
    *sum = next;
}

impl Partition {
    pub(super) fn control(&self, line: &Line) -> Arc<Piecewise> {
        self.cached.control.clone().unwrap_or_else(|| Arc::new(self.piecewise(line)))
    }

    /// Calls `work` with both the partition and its control variate, which stays cached.
    pub(super) fn with_control<T>(
        &mut self,
        line: &Line,
        work: impl FnOnce(&mut Self, &Piecewise) -> T,
    ) -> T {
        let control = self.cached.control.take().unwrap_or_else(|| self.control(line));
        let outcome = work(self, &control);
        self.cached.control = Some(control);
        outcome
    }

    /// Each output's integral and error by the cells alone, to show until the measurement has its
    /// own.
    pub(crate) fn interim(&self) -> Summary {
        let (line, is_early) = (&self.line, !self.zooms.is_empty() || self.swept == 0);
        let totals = self.totals.iter().zip(&self.tails).map(|(total, tail)| {
            let error = total.error
                + tail.error
                + total.rounding(line)
                + if is_early { total.size } else { 0.0 };
            [
                total.integral * line.unit,
                if total.size > 0.0 { error * line.unit.abs() } else { f64::INFINITY },
            ]
        });
        Summary::interim(Method::Adaptive, totals)
    }

    /// The value of an output that has had no other, where that makes its integral plain.
    pub(super) fn constant(&self, line: &Line, output: usize) -> Option<f64> {
        let (value, is_constant) = self.constants[output];
        value.filter(|&value| {
            is_constant
                && !self.has_outliers()
                && (value == 0.0 || line.is_finite() && !line.is_normal)
        })
    }

    fn piecewise(&self, line: &Line) -> Piecewise {
        let pieces = self.pieces(line);
        let mut polynomials = Vec::with_capacity(pieces.len() * self.totals.len());
        let mut sums: PerOutput<_> = self.tails.iter().map(|tail| [tail.integral, 0.0]).collect();
        let mut expected: PerOutput<_> = smallvec::smallvec![0.0f64; self.totals.len()];
        for &Piece { cell: index, shares: [from, to], .. } in &pieces {
            let (cell, stretch) = (&self.cells[index], 2.0 / (to - from));
            let results = sums.iter_mut().zip(&mut expected);
            for ((fit, total), (sum, expected)) in
                self.cells.fits(index).iter().zip(&self.totals).zip(results)
            {
                // A polynomial through noise would only add variance.
                let is_noise = cell.is_rough || fit.shape == Shape::Plateau;
                let noise =
                    if is_noise { fit.error } else { fit.noise.min(line.epsilon * fit.size) };

                let (mut polynomial, integral) = fit.polynomial(noise);
                if fit.shape == Shape::Unfitted {
                    // Its error is the mass in one factor of e.
                    polynomial.residual_bound *= (cell.span.e_folds() / 2.0).max(1.0);
                }
                let ordinary = polynomial.residual_bound
                    * if cell.is_at_pole(fit) { POLE_BOUND_FACTOR } else { 1.0 };
                polynomial.residual_bound += total.rounding(line);
                *expected = expected.max((ordinary + total.rounding(line)) * stretch);
                polynomials.push(polynomial);
                add(sum, integral);
            }
        }
        if self.has_outliers() {
            // Only the measurement can tell how rare outliers are.
            expected.fill(0.0);
        }
        let integral = |(output, [sum, lost]): (usize, [f64; 2])| match self.constant(line, output)
        {
            Some(value) if value != 0.0 => value * line.length(),
            _ => sum + lost,
        };
        let integrals = sums.into_iter().enumerate().map(integral).collect();
        Piecewise {
            line: *line,
            ignorable: self.ignorable(line, &pieces),
            pieces,
            polynomials,
            integrals,
            expected,
        }
    }

    fn pieces(&self, line: &Line) -> Vec<Piece> {
        let mut sums = [0.0; 2];
        let mut pieces = Vec::from_iter(self.cells.iter().enumerate().map(|(index, cell)| {
            // Each output's errors are taken relative to their own sum, so that all outputs count
            // equally.
            let errors = self
                .cells
                .fits(index)
                .iter()
                .zip(&self.totals)
                .filter(|(_, total)| total.error > 0.0);
            let error = errors.fold(0.0, |sum, (fit, total)| sum + fit.error / total.error);
            let width = if line.is_finite() { cell.span.width() / 4.0 } else { 1.0 };
            sums = [sums[0] + error, sums[1] + width];
            Piece { span: cell.span, shares: [error, width], cell: index }
        }));
        pieces.sort_unstable_by(|a, b| a.span.ends[0].total_cmp(&b.span.ends[0]));
        let parts = match line.is_finite() && self.is_rough() {
            true if self.has_outliers() => Allocation::NOISE,
            true => Allocation::ROUGH,
            false => Allocation::USUAL,
        };
        let (mut reached, equal) = (0.0, parts.equally / pieces.len() as f64);
        let masses = || self.cells.with_fits(0).map(|(_, fit)| fit.size.sqrt());
        let mass = if self.fills_bins && !self.has_outliers() { masses().sum() } else { 0.0 };
        for Piece { shares, cell, .. } in &mut pieces {
            let by_width = shares[1] / sums[1];
            let by_error = if sums[0] > 0.0 { shares[0] / sums[0] } else { by_width };
            let mut end = reached + parts.by_error * by_error + parts.by_width * by_width + equal;
            if mass > 0.0 {
                end += HISTOGRAM_SHARE
                    * (self.cells.fits(*cell)[0].size.sqrt() / mass - (end - reached));
            }
            *shares = [reached, end];
            reached = shares[1];
        }
        pieces.last_mut().into_iter().for_each(|last| last.shares[1] = 1.0);
        pieces
    }
}
