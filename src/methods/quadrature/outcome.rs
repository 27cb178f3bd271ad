//! What a survey hands to the measurement: its polynomials, each cell's share of the points, and all
//! that sampling cannot show of the error.

use std::sync::Arc;

use super::Line;
use super::Partition;
use super::fit::Shape;
use super::piecewise::{Piece, Piecewise};
use crate::engine::Measured;
use crate::report::{ErrorBudget, Remainder, Summary};
use crate::{Caveat, Method, PerOutput};

/// Points go to the cells by their errors, by their widths, and equally, in these shares. The last
/// two keep a point's weight bounded where an error was underrated.
const SHARES: [f64; 3] = [0.8, 0.16, 0.04];
/// A few nodes say little of how noise is spread, so where it decides the error, widths count for
/// more. If the integrand is all noise, they are all that counts.
const SHARES_IF_ROUGH: [f64; 3] = [0.3, 0.68, 0.02];
const SHARES_OF_NOISE: [f64; 3] = [0.0, 0.999, 0.001];
/// For a histogram, this share of the points goes by the roots of the cells' masses instead. The masses
/// themselves would starve the tails, and give one bin samples of very unequal weight.
const BY_MASS: f64 = 0.7;
/// The points in a cell may all have missed what this many of them would find.
const UNSEEN_SAMPLES: f64 = 2.0;
/// A jump may lie anywhere between two floats, which is this share of the noise in its cell.
const BETWEEN_FLOATS: f64 = 0.125;
/// Spikes that were not followed to their tops raise a caveat from this share of the cells' errors for
/// each cell that holds them. Of many jumps, kinks or waves, some always look like spikes.
const NOTICEABLE: f64 = 0.01;

/// The control variate of the cells as they are now. It follows from them, and is no part of their state.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Cached {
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
    pub(crate) fn control(&self, line: &Line) -> Arc<Piecewise> {
        self.cached.control.clone().unwrap_or_else(|| Arc::new(self.piecewise(line)))
    }

    /// Lends the control variate beside the survey itself, and keeps it for the next time.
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

    /// Each output's integral and error by the cells alone, to show until the measurement has its own.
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
    fn constant(&self, line: &Line, output: usize) -> Option<f64> {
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
                let is_noise = cell.is_rough || fit.shape == Shape::Level;
                let noise =
                    if is_noise { fit.error } else { fit.noise.min(line.epsilon * fit.size) };

                let (mut polynomial, integral) = fit.polynomial(noise);
                if fit.shape == Shape::Blank {
                    // Its error is the mass in one factor of e.
                    polynomial.leeway *= (cell.span.e_folds() / 2.0).max(1.0);
                }
                polynomial.leeway += total.rounding(line);
                *expected = expected.max(polynomial.leeway * stretch);
                polynomials.push(polynomial);
                add(sum, integral);
            }
        }
        if self.has_outliers() {
            // How rare they are, only the measurement can tell.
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
            // Each output's errors count against their own sum, so that every output has its say.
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
            true if self.has_outliers() => SHARES_OF_NOISE,
            true => SHARES_IF_ROUGH,
            false => SHARES,
        };
        let (mut reached, equal) = (0.0, parts[2] / pieces.len() as f64);
        let masses = || self.cells.with_fits(0).map(|(_, fit)| fit.size.sqrt());
        let mass = if self.fills_bins && !self.has_outliers() { masses().sum() } else { 0.0 };
        for Piece { shares, cell, .. } in &mut pieces {
            let by_width = shares[1] / sums[1];
            let by_error = if sums[0] > 0.0 { shares[0] / sums[0] } else { by_width };
            let mut end = reached + parts[0] * by_error + parts[1] * by_width + equal;
            if mass > 0.0 {
                end += BY_MASS * (self.cells.fits(*cell)[0].size.sqrt() / mass - (end - reached));
            }
            *shares = [reached, end];
            reached = shares[1];
        }
        pieces.last_mut().into_iter().for_each(|last| last.shares[1] = 1.0);
        pieces
    }

    /// What a measurement of `count` evenly spread samples may lack, in one output.
    pub(super) fn error_budget(&self, control: &Piecewise, measured: &Measured) -> ErrorBudget {
        let &Measured { sums, output, effective: count, .. } = measured;
        let found = sums.outputs[output].mean(sums.count);
        let (line, total, tail) = (&control.line, &self.totals[output], &self.tails[output]);
        let [lasting, passing] = self.rounding_errors(control, output);
        let beyond = tail.error + self.in_slivers(output) + lasting;
        let mut floor = 2.0 * (line.epsilon + f64::EPSILON) * total.size + beyond;
        let (mut squares, mut concentration, mut spikes, mut open) = (0.0f64, 0.0, 0.0, 0.0);
        // In noise, the cells' errors say only where some large values fell.
        for Piece { span, shares: [from, to], cell } in
            control.pieces.iter().filter(|_| !self.has_outliers())
        {
            let (cell, fit) = (&self.cells[*cell], &self.cells.fits(*cell)[output]);
            // Most of a wide logarithmic cell's mass lies at one end.
            let unseen = ((UNSEEN_SAMPLES + span.e_folds()) / ((to - from) * count)).min(1.0);
            let share = if fit.error > 0.0 { fit.error / total.error } else { 0.0 };
            squares += (unseen * share) * (unseen * share);
            concentration += share * share;
            // A peak between two nodes may pass for a jump, but no jump is as uncertain as the whole.
            let is_vast = matches!(fit.shape, Shape::Local { .. }) && fit.error > total.size;
            let is_spike = cell.has_spike(fit) || fit.is_needle() || is_vast;
            if cell.is_at_pole(fit) || is_spike && !cell.is_rough && !fit.is_resolved() {
                // Sampling is not trusted to lower the error of a spike.
                spikes += cell.spike_error(fit);
                open += if cell.is_cleared { 0.0 } else { fit.error };
            }
            if matches!(fit.shape, Shape::Local { .. }) {
                floor += BETWEEN_FLOATS * fit.noise;
            }
        }
        // Where samples of cells that were never fitted found more than was guessed, more may be there.
        let fits = control.pieces.iter().map(|own| (&self.cells.fits(own.cell)[output], own.span));
        if !self.has_outliers()
            && fits.clone().any(|(fit, _)| fit.shape == Shape::Blank && fit.error > 0.0)
        {
            let guessed = fits.map(|(fit, span)| fit.error * span.e_folds().max(1.0)).sum::<f64>();
            spikes += (found.abs() - guessed).max(0.0);
        }
        let noticeable = if concentration > 0.0 { NOTICEABLE / concentration } else { 0.0 };
        // A rim this large takes a power of x below about −¾.
        let is_too_steep = beyond > 2.0 * line.epsilon.sqrt().sqrt() * total.size;
        let caveat = match tail.is_unbounded
            || open > (noticeable * total.error).max(total.rounding(line))
        {
            true => Some(Caveat::FewSamplesDominate),
            false => is_too_steep.then_some(Caveat::UnresolvedBound),
        };
        let agreeing = self.constant(line, output).map_or(0, |_| self.spent);
        let length = if line.is_finite() { line.length() * line.unit.abs() } else { self.scale };
        // Only a value that rounding could not have made speaks against the result.
        let unexplained = if self.has_outliers() { 0.0 } else { self.unexplained[output] };
        let rounded = unexplained.min(tail.noise);
        ErrorBudget {
            unseen: squares.sqrt() * total.error + spikes + passing + rounded,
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
}
