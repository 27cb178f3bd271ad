//! Evenly spaced samples, and the quick check of whether the polynomials explain them.

use std::ops::Range;

use super::piecewise::{Piecewise, by_terms};
use super::span::{Span, by_kind};
use crate::simd::*;

/// Points are checked this many at a time, from the first of their sweep.
pub(super) const SWEEP_BLOCK: usize = 128;

/// Gauss's rule for a sum over 0, 1, …, 127, which is exact to degree 15. `benches/tables.py`
/// computes it.
const GAUSS_NODES: [f64; LANES] = [
    2.0703660456106925,
    12.547895120460197,
    29.889644096128652,
    51.76854414025194,
    75.23145585974805,
    97.11035590387135,
    114.4521048795398,
    124.9296339543893,
];
const GAUSS_WEIGHTS: [f64; LANES] = [
    6.515738238527372,
    14.225501115194339,
    20.06349637809279,
    23.1952642681855,
    23.1952642681855,
    20.06349637809279,
    14.225501115194339,
    6.515738238527372,
];

/// The residuals of a block may add up to this many times the bound on one, a little over √128.
const SUM_BOUND_FACTOR: f64 = 16.0;

/// Some of `count` points that are evenly spaced in a span's coordinate.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Sweep {
    pub span: Span,
    pub count: u64,
    /// Where in its step each lies, from 0 to 1.
    pub shift: f64,
    pub points: Range<u64>,
    /// Whether a block's sum may stand for its values. That is several times faster. It misses only
    /// a wiggle that adds up to nothing, and one of so many points was seen by the sweep before.
    pub is_summed: bool,
}

impl Sweep {
    pub(super) fn len(&self) -> usize {
        (self.points.end - self.points.start) as usize
    }

    /// From indices to x.
    #[inline(always)]
    fn map<S: Simd>(&self, span: Span) -> impl Fn(f64x8<S>) -> f64x8<S> {
        // A step that is a little short keeps the last point within the span.
        let step = (2.0 - 16.0 * f64::EPSILON) / self.count as f64;
        let (length, start) = (step * span.rate, span.ends[0] + self.shift * step * span.rate);
        let first = self.shift * step - 1.0;
        #[inline(always)]
        move |indices| match span.anchor {
            None => indices * length + start,
            Some(_) => span.place(indices * step + first),
        }
    }

    /// It may write up to a vector past its points.
    pub(super) fn fill(&self, xs: &mut [f64]) {
        let span = self.span;
        vectorised!(simd => by_kind!(span => {
            let mut indices = f64x8::from_fn(simd, |lane| lane as f64) + self.points.start as f64;
            let map = self.map(span);
            for lanes in vectors(&mut xs[..self.len().next_multiple_of(LANES)]) {
                map(indices).store_array(lanes);
                indices += LANES as f64;
            }
        }));
    }

    /// Calls `found` with the start of each block in which one output's `values` may stray from its
    /// polynomials. They, and the `xs`, must have a vector to spare.
    pub(super) fn unexplained_blocks(
        &self,
        control: &Piecewise,
        output: usize,
        xs: &[f64],
        values: &[f64],
        found: &mut dyn FnMut(usize),
    ) {
        let (xs_asked, line) = (&xs[..self.len()], control.line);
        let (mut done, first_piece) = (0, control.piece_at(xs[0]));
        vectorised!(simd => for (piece, own) in (first_piece..).zip(&control.pieces[first_piece..]) {
            let (span, polynomial) = (own.span, &control.polynomials(piece)[output]);
            let (map, residual_bound) = (self.map(self.span), polynomial.residual_bound);
            let end = match xs_asked[xs_asked.len() - 1] <= span.ends[1] {
                true => xs_asked.len(),
                false => done + xs_asked[done..].partition_point(|&x| x <= span.ends[1]),
            };
            by_kind!(span => by_terms!(polynomial => while done < end {
                let first = done - done % SWEEP_BLOCK;
                let count = end.min(first + SWEEP_BLOCK) - done;
                let is_summed = self.is_summed && count == SWEEP_BLOCK && {
                    let x = map(load(simd, &GAUSS_NODES) + (self.points.start + first as u64) as i64 as f64);
                    let weight = line.weight(&span, x);
                    let predicted = polynomial.at(span.coordinate(x)) / weight * load(simd, &GAUSS_WEIGHTS);
                    let mut sums = [splat(simd, 0.0); 4];
                    for four in values[first..][..SWEEP_BLOCK].as_chunks::<LANES>().0.as_chunks::<4>().0 {
                        for (sum, lanes) in sums.iter_mut().zip(four) {
                            *sum += load(simd, lanes);
                        }
                    }
                    let gap = (sums[0] + sums[1]) + (sums[2] + sums[3]) - predicted;
                    total(gap).abs() * weight[LANES / 2] <= SUM_BOUND_FACTOR * residual_bound
                };
                let mut is_explained = true;
                for at in (done..done + count).step_by(LANES).take_while(|_| !is_summed) {
                    let x = f64x8::from_slice(simd, &xs[at..][..LANES]);
                    let value = f64x8::from_slice(simd, &values[at..][..LANES]);
                    let gap = value * line.weight(&span, x) - polynomial.at(span.coordinate(x));
                    let near = gap.abs().simd_le(splat(simd, residual_bound)).to_bitmask();
                    is_explained &= near.trailing_ones() as usize >= LANES.min(done + count - at);
                }
                if !is_explained {
                    found(first);
                }
                done += count;
            }));
            if done == xs_asked.len() {
                break;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_sums_every_power_up_to_the_fifteenth() {
        for power in 0..16 {
            let exact: f64 = (0..SWEEP_BLOCK).map(|index| (index as f64).powi(power)).sum();
            let sum: f64 =
                GAUSS_NODES.iter().zip(GAUSS_WEIGHTS).map(|(x, w)| w * x.powi(power)).sum();
            assert!((sum / exact - 1.0).abs() < 1e-14, "{power}");
        }
    }
}
