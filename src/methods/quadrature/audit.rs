//! Compares every value that the integrand has returned with the polynomials.
//!
//! The nodes of a cell's parts may all miss a feature that the cell's own nodes met, and the same
//! goes for the nodes of a scan or a zoom. So each value is kept until the polynomials predict it
//! to within rounding. A cell is split at a value that it does not explain. If the budget does not
//! allow that, the residual goes into the error budget.

use super::Partition;
use super::cell::Spans;
use super::chebyshev::NODES;
use super::fit::Shape;
use super::noise::BEYOND_ROUNDING;
use super::piecewise::Piecewise;
use super::span::Span;
use crate::math::sort_by_key;
use crate::simd::*;

/// One value of one output.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Sample {
    pub x: f64,
    pub output: usize,
    pub value: f64,
}

/// By bits, so that a checkpoint with a NaN in it equals itself.
impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        let bits = |own: &Self| (own.x.to_bits(), own.output, own.value.to_bits());
        bits(self) == bits(other)
    }
}

/// A value that lies farther from its piece's polynomial than the polynomial's error allows.
#[derive(Debug, Clone, Copy)]
pub(super) struct Unexplained {
    pub sample: Sample,
    pub piece: usize,
    pub residual: f64,
}

/// Up to 16 finite values of one output. The first fills any spare places.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct KeptValues {
    pub output: usize,
    pub xs: [f64; NODES],
    pub values: [f64; NODES],
    /// Whether they were the nodes of a cell.
    pub are_nodes: bool,
}

impl KeptValues {
    /// The finite ones among up to 16 `values`, if there are any.
    #[inline]
    pub(super) fn new(output: usize, xs: &[f64], values: &[f64]) -> Option<Self> {
        if let (Some(&xs), Ok(values)) = (xs.first_chunk(), <[f64; NODES]>::try_from(values))
            && values.iter().fold(true, |all, value| all & value.is_finite())
        {
            return Some(Self { output, xs, values, are_nodes: false });
        }
        let first = values.iter().position(|value| value.is_finite())?;
        let mut own = Self {
            output,
            xs: [xs[first]; NODES],
            values: [values[first]; NODES],
            are_nodes: false,
        };
        for (at, (&x, &value)) in xs.iter().zip(values).enumerate().take(NODES) {
            if value.is_finite() {
                (own.xs[at], own.values[at]) = (x, value);
            }
        }
        Some(own)
    }

    /// Adds to `found` the worst unexplained value in each piece. Returns whether any residual
    /// exceeds `rounding`, so that a polynomial with a tighter bound might not explain it.
    pub(super) fn check(
        &self,
        control: &Piecewise,
        rounding: f64,
        found: &mut Vec<Unexplained>,
    ) -> bool {
        let (mut open, mut is_inexact) = (u64::MAX >> (64 - NODES), false);
        vectorised!(simd => while open != 0 {
            let (first, unchecked) = (open.trailing_zeros() as usize, open);
            let piece = control.piece_at(self.xs[first]);
            open &= open - 1;
            // Values beyond the cells are compared with the extrapolated tails instead.
            let Some(span) = control.span_around(piece, self.xs[first]) else { continue };
            let polynomial = &control.polynomials(piece)[self.output];
            let (low, high) = (splat(simd, span.ends[0]), splat(simd, span.ends[1]));
            let (mut residual, mut worst) = (polynomial.residual_bound, None);
            let rows = self.xs.as_chunks().0.iter().zip(self.values.as_chunks().0);
            for (half, (xs, values)) in rows.enumerate().skip(first / LANES) {
                let x = load(simd, xs);
                let is_inside = x.simd_ge(low) & x.simd_le(high);
                let inside = is_inside.to_bitmask() << (half * LANES);
                if inside & unchecked == 0 {
                    continue;
                }
                let x = x.max(low).min(high);
                let weighted = load(simd, values) * control.line.weight(span, x);
                let gaps = (weighted - polynomial.at(span.coordinate(x))).abs();
                let gaps = is_inside.select(gaps, splat(simd, 0.0));
                let most = gaps.reduce_max();
                is_inexact |= most > rounding;
                if most > residual {
                    let lane = gaps.simd_eq(splat(simd, most)).to_bitmask().trailing_zeros();
                    (residual, worst) = (most, Some(half * LANES + lane as usize));
                }
                open &= !inside;
            }
            if let Some(at) = worst {
                let sample = Sample { x: self.xs[at], output: self.output, value: self.values[at] };
                found.push(Unexplained { sample, piece, residual });
            }
        });
        is_inexact
    }
}

impl Partition {
    /// Keeps some values of an output for the audit.
    #[inline]
    pub(super) fn keep(&mut self, output: usize, xs: &[f64], values: &[f64]) {
        for (xs, values) in xs.chunks(NODES).zip(values.chunks(NODES)) {
            if let Some(own) = KeptValues::new(output, xs, values) {
                self.kept.push(own);
            }
        }
    }

    /// Finds the values that the polynomials do not explain, and forgets those that they predict.
    pub(super) fn audit(&mut self, control: &Piecewise) -> Vec<Unexplained> {
        let (mut found, totals) = (Vec::new(), &self.totals);
        let mut skipped = 0..self.cached.explained;
        self.kept.retain(|own| {
            if skipped.next().is_some() {
                return true;
            }
            // The nodes of a cell agree with its polynomial, and may not with those of its parts.
            let span = control.span_around(control.piece_at(own.xs[1]), own.xs[1]);
            own.are_nodes && span.is_some_and(|span| span.ends == [own.xs[0], own.xs[NODES - 1]])
                || own.check(control, totals[own.output].rounding(&control.line), &mut found)
        });
        self.cached.explained = if found.is_empty() { self.kept.len() } else { 0 };
        // Neighbours share a node, which shows nothing new unless one of them has yet to be fitted.
        let has_unfitted = self.cells.with_fits(0).any(|(_, fit)| fit.shape == Shape::Unfitted);
        for upper in 1..if has_unfitted { control.pieces.len() } else { 0 } {
            for (piece, other, node) in [(upper, upper - 1, NODES - 1), (upper - 1, upper, 0)] {
                let [own, other] = [piece, other].map(|index| &control.pieces[index]);
                let x = other.span.ends[node.min(1)];
                if self.cells.fits(own.cell)[0].shape != Shape::Unfitted
                    || !own.span.ends.contains(&x)
                {
                    continue;
                }
                for (output, fit) in self.cells.fits(other.cell).iter().enumerate() {
                    let value = fit.values[node] / control.line.weight(&other.span, x);
                    let residual = (value * control.line.weight(&own.span, x)).abs();
                    let sample = Sample { x, output, value };
                    let is_unexplained =
                        residual > control.polynomials(piece)[output].residual_bound;
                    found.extend(is_unexplained.then_some(Unexplained { sample, piece, residual }));
                }
            }
        }
        found
    }

    /// Splits each cell at the value that it explains worst, within `left` evaluations. That point
    /// is then a node of both parts.
    pub(super) fn split_at_unexplained(
        &mut self,
        control: &Piecewise,
        mut found: Vec<Unexplained>,
        left: u64,
    ) {
        self.unexplained.fill(0.0);
        sort_by_key(&mut found, |own| -own.residual);
        sort_by_key(&mut found, |own| own.piece as f64);
        let mut cuts = (left / (2 * NODES) as u64).min(self.cells.room() as u64);
        for same in found.chunk_by(|a, b| a.piece == b.piece) {
            let Unexplained { sample: Sample { x, output, .. }, piece, residual } = same[0];
            let (index, x) = (control.pieces[piece].cell, control.line.rounded(x));
            let span = self.cells[index].span;
            let is_outlier =
                residual > BEYOND_ROUNDING * control.polynomials(piece)[output].residual_bound;
            let is_a_node =
                span.ends.contains(&x) && self.cells.fits(index)[0].shape != Shape::Unfitted;
            if self.cells[index].is_indivisible || is_a_node && !is_outlier {
                continue;
            } else if is_a_node {
                // The integrand gave two values for one point, so it draws random numbers of its
                // own.
                self.see_outlier(output, residual / span.slope(x));
            } else if cuts > 0 && !self.has_outliers() {
                let parts = span.ends.into_iter().filter(|&end| end != x);
                let parts = Spans::from_iter(parts.map(|end| Span::between(end, x, span.anchor)));
                self.replace(&control.line, index, &parts, 0);
                cuts -= 1;
            }
            same.iter().for_each(|own| self.unexplained[own.sample.output] += own.residual);
        }
    }
}
