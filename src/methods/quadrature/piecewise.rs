//! A piecewise polynomial as a control variate.
//!
//! ∫f = ∫p + ∫(f − p). The first term is exact, and the measurement samples the second, so the sum is
//! unbiased however poor p is. Each cell gets a share of the points, and each point has a stratum
//! to itself.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Line;
use super::span::{Span, by_kind};
use crate::PerOutput;
use crate::batch::{Batch, Shape, Values};
use crate::engine::{Stage, Transform};
use crate::math::Lanes;
use crate::simd::*;

/// even(s²) + s odd(s²), with the lowest powers first.
#[derive(Debug, Clone, Copy)]
pub(super) struct Polynomial {
    pub even: [f64; LANES],
    pub odd: [f64; LANES],
    /// How many terms of each part may differ from zero.
    pub terms: usize,
    /// How far the integrand is expected to stray from it, at most.
    pub residual_bound: f64,
}

/// Compiles the body once for each of a few degrees, with the polynomial cut down to a [`Terms`].
macro_rules! by_terms {
    ($polynomial:ident => $body:expr) => {
        match $polynomial.terms {
            ..=2 => by_terms!(2, $polynomial => $body),
            3..=5 => by_terms!(5, $polynomial => $body),
            _ => by_terms!(8, $polynomial => $body),
        }
    };
    ($terms:literal, $polynomial:ident => $body:expr) => {{
        let $polynomial = $polynomial.first::<$terms>();
        $body
    }};
}
pub(super) use by_terms;

impl Polynomial {
    #[inline(always)]
    pub(super) fn first<const TERMS: usize>(&self) -> Terms<TERMS> {
        const EIGHT: &str = "each part has eight terms";
        Terms([*self.even.first_chunk().expect(EIGHT), *self.odd.first_chunk().expect(EIGHT)])
    }

    /// Terms of zero change no bit, so this agrees with any [`Terms`] that has the rest.
    #[inline(always)]
    pub(super) fn at<T: Lanes>(&self, s: T) -> T {
        self.first::<LANES>().at(s)
    }
}

/// The first terms of a polynomial's even part and of its odd one.
pub(super) struct Terms<const TERMS: usize>([[f64; TERMS]; 2]);

impl<const TERMS: usize> Terms<TERMS> {
    #[inline(always)]
    pub(super) fn at<T: Lanes>(&self, s: T) -> T {
        let (square, Self([evens, odds])) = (s * s, self);
        let (mut even, mut odd) = (s.filled_with(evens[TERMS - 1]), s.filled_with(odds[TERMS - 1]));
        for term in (0..TERMS - 1).rev() {
            (even, odd) = (even * square + evens[term], odd * square + odds[term]);
        }
        even + s * odd
    }
}

/// Where a non-finite value can hide nothing, and counts as zero.
#[derive(Debug, Clone)]
pub(super) struct Ignorable {
    /// For each output, the range outside which it has long been negligible.
    pub ranges: PerOutput<[f64; 2]>,
    /// Those at the bounds, and around poles and single bad floats.
    pub slivers: SmallVec<[[f64; 2]; 4]>,
}

impl Ignorable {
    pub(super) fn cover(&self, x: f64, output: usize) -> bool {
        let holds = |&[low, high]: &[f64; 2]| (low..=high).contains(&x);
        !holds(&self.ranges[output]) || self.slivers.iter().any(holds)
    }
}

#[derive(Debug)]
pub(super) struct Piece {
    pub span: Span,
    /// The stretch of (0, 1) that it takes its points from.
    pub shares: [f64; 2],
    /// The cell that it was made from.
    pub cell: usize,
}

#[derive(Debug)]
pub(super) struct Piecewise {
    pub line: Line,
    /// In rising order.
    pub pieces: Vec<Piece>,
    /// For each piece, one for each output.
    pub polynomials: Vec<Polynomial>,
    /// For each output: the integral of its polynomials, and of what lies beyond them.
    pub integrals: PerOutput<f64>,
    /// For each output, the largest score that would be no surprise.
    pub expected: PerOutput<f64>,
    pub ignorable: Ignorable,
}

/// It is never changed, so it is known by its address.
impl PartialEq for Piecewise {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Piecewise {
    /// The first piece that does not end before `x`.
    pub(super) fn piece_at(&self, x: f64) -> usize {
        self.pieces.partition_point(|piece| piece.span.ends[1] < x)
    }

    /// The span of the piece that [`piece_at`](Self::piece_at) gave for `x`, unless `x` lies in
    /// none.
    pub(super) fn span_around(&self, piece: usize, x: f64) -> Option<&Span> {
        self.pieces.get(piece).map(|piece| &piece.span).filter(|span| span.ends[0] <= x)
    }

    /// The integrand's value at a point that had this score.
    pub(super) fn value_of(&self, x: f64, output: usize, score: f64) -> f64 {
        let index = self.piece_at(x);
        let Piece { span, shares: [from, to], .. } = &self.pieces[index];
        let predicted = self.polynomials(index)[output].at(span.coordinate(x));
        (predicted + score * (to - from) / 2.0) / self.line.weight(span, x)
    }

    pub(super) fn polynomials(&self, piece: usize) -> &[Polynomial] {
        &self.polynomials[piece * self.integrals.len()..][..self.integrals.len()]
    }
}

/// Turns independent points into stratified ones in the cells, and values into residuals.
pub(super) struct Residuals(pub Arc<Piecewise>);

/// The strata of a pass. Each replicate has one point in each, and they number a power of two.
fn strata(stage: &Stage) -> u64 {
    stage.len / stage.layout.width() as u64
}

/// A round covers eight strata in a row. Rounds come in an order that spreads any first few evenly.
fn first_stratum(stage: &Stage, strata: u64, round: u64) -> f64 {
    let index = round - stage.layout.first_point / LANES as u64;
    let scrambled =
        (index.reverse_bits() ^ stage.key).checked_shr(64 - (strata / LANES as u64).ilog2());
    (scrambled.unwrap_or(0) * LANES as u64) as f64
}

/// Stores `new` in the chosen lanes.
#[inline(always)]
fn overwrite<S: Simd>(is_chosen: mask64x8<S>, new: f64x8<S>, lanes: &mut [f64; LANES]) {
    is_chosen.select(new, load(new.simd, lanes)).store_array(lanes);
}

impl Transform for Residuals {
    /// The notes are each point's place in (0, 1) and its cell's weight, and each output's
    /// polynomial there.
    fn reserve(&self, shape: &mut Shape) {
        shape.notes = 2 + self.0.integrals.len();
    }

    fn apply(&self, stage: &Stage, batch: &mut Batch) {
        let count = strata(stage);
        let Piecewise { line, pieces, .. } = &*self.0;
        let (width, stride) = ((count as f64).recip(), batch.stride / LANES);
        let (points, weights) = (vectors(&mut batch.rows[..batch.len]), vectors(batch.weights));
        let (places, notes) = vectors(batch.notes).split_at_mut(stride);
        let (stretches, predictions) = notes.split_at_mut(stride);
        vectorised!(simd => for round in stage.layout.rounds(batch.start, batch.len / LANES) {
            let start = first_stratum(stage, count, round.index);
            let middles = (f64x8::from_fn(simd, |lane| lane as f64 + 0.5) + start) * width;
            let first = pieces.partition_point(|piece| piece.shares[1] <= start * width);
            let end = (start + LANES as f64) * width;
            let own = round.vectors;
            let (points, weights) = (&mut points[own.clone()], &mut weights[own.clone()]);
            for (lanes, point) in places[own.clone()].iter_mut().zip(&*points) {
                (load(simd, point) * (0.5 * width) + middles).min(splat(simd, 1f64.next_down())).store_array(lanes);
            }
            let met = (first..).zip(&pieces[first..]).take_while(|(_, piece)| piece.shares[0] < end);
            for (index, &Piece { span, shares: [from, to], .. }) in met {
                // Each piece overwrites those before it, from its own first stratum on.
                let (places, stretch, line) = (&places[own.clone()], 2.0 / (to - from), *line);
                let (low, high) = (splat(simd, from), splat(simd, to));
                let mut has_points = false;
                for place in places {
                    let place = load(simd, place);
                    has_points = (place.simd_ge(low) & place.simd_lt(high)).to_bitmask() != 0;
                    if has_points {
                        break;
                    }
                }
                if !has_points {
                    continue;
                }
                let outputs = points.iter_mut().zip(&mut *weights).zip(&mut stretches[own.clone()]);
                by_kind!(span => for (place, ((point, weight), stretches)) in places.iter().zip(outputs) {
                    let place = load(simd, place);
                    let (is_own, s) = (place.simd_ge(low), (place - from) * stretch - 1.0);
                    let x = span.place(s);
                    overwrite(is_own, x, point);
                    overwrite(is_own, line.weight(&span, x), weight);
                    overwrite(is_own, splat(simd, stretch), stretches);
                });
                for (output, polynomial) in self.0.polynomials(index).iter().enumerate() {
                    let predictions = &mut predictions[output * stride..][own.clone()];
                    by_terms!(polynomial => for (place, prediction) in places.iter().zip(predictions) {
                        let place = load(simd, place);
                        let (is_own, s) = (place.simd_ge(low), (place - from) * stretch - 1.0);
                        overwrite(is_own, polynomial.at(s), prediction);
                    });
                }
            }
        });
    }

    /// NaN marks a sample whose score is to be zero, whatever the polynomial is there.
    fn stand_in(&self, batch: &Batch, sample: usize, output: usize) -> Option<f64> {
        self.0.ignorable.cover(batch.points(1).row(0)[sample], output).then_some(f64::NAN)
    }

    fn jumps(&self, stage: &Stage, first: u64, len: usize) -> Vec<[f64; LANES]> {
        let count = strata(stage);
        let (pieces, strata) = (&self.0.pieces, count as f64);
        let of_round = |start: f64| {
            let (mut flanks, reach) = ([0.0f64; LANES], start - 1.0..start + LANES as f64 + 1.0);
            let met = pieces.partition_point(|piece| piece.shares[1] * strata < reach.start)
                ..pieces.len();
            for index in met.take_while(|&index| pieces[index].shares[0] * strata < reach.end) {
                let [from, to] = pieces[index].shares;
                for (end, s) in [(from * strata, -1.0), (to * strata, 1.0)]
                    .into_iter()
                    .filter(|(end, _)| reach.contains(end))
                {
                    let size = self.0.polynomials(index)[0].at::<f64>(s).abs() * 2.0 / (to - from);
                    let near = flanks
                        .iter_mut()
                        .zip(0..)
                        .filter(|&(_, lane)| (start + f64::from(lane) + 0.5 - end).abs() < 1.5);
                    near.for_each(|(flank, _)| *flank = flank.max(size));
                }
            }
            flanks
        };
        let rounds = stage.layout.rounds(first, len.div_ceil(LANES));
        rounds.map(|round| of_round(first_stratum(stage, count, round.index))).collect()
    }

    fn finish(&self, batch: &Batch, values: &mut Values, is_whole: bool) {
        let note = |row: usize| &batch.notes[row * batch.stride..][batch.used.clone()];
        for output in 0..self.0.integrals.len() {
            let rest = note(2 + output).iter().zip(note(1));
            vectorised!(_ => for (value, (predicted, stretch)) in values.row(output).iter_mut().zip(rest) {
                *value = if value.is_nan() { 0.0 } else { (*value - if is_whole { 0.0 } else { *predicted }) * stretch };
            });
        }
    }
}
