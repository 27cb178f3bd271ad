//! The cells of the partition, and the ways to split one.

use std::ops::{Deref, DerefMut};

use smallvec::{SmallVec, smallvec};

use super::Line;
use super::chebyshev::{CHEBYSHEV_POINTS, NODES};
use super::fit::{Fit, Shape};
use super::span::Span;

/// The most cells, which take about 2 MB. What they leave unresolved is left to sampling.
const MOST_CELLS: usize = 4_096;
/// With many outputs, cells are limited to this many fits in all, which take 25 MB.
const MOST_FITS: usize = 1 << 17;
/// That limit is never below this many cells, enough for a few features.
const LEAST_CELL_LIMIT: usize = 128;
/// The first cell of a graded mesh covers this many factors of e, over which 16 nodes resolve a
/// power law to rounding.
const FIRST_GRADE: f64 = 3.0;
/// Each next cell is this many times wider. It holds less of the mass, so it may be less accurate.
const GRADE_GROWTH: f64 = 2.5;
/// A span of this many floats or fewer cannot be cut, since its outer nodes already coincide.
pub(super) const INDIVISIBLE: f64 = 96.0;

pub(super) type Spans = SmallVec<[Span; 4]>;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Cell {
    pub span: Span,
    /// How many of its ancestors in a row showed no sign of converging.
    pub failures: u32,
    /// Whether it has too few floats to be cut.
    pub is_indivisible: bool,
    /// Whether it is too noisy or too wavy to resolve within the budget, and is left to sampling.
    pub is_rough: bool,
    /// Whether a [`Zoom`](super::zoom::Zoom) is at work on it.
    pub is_zooming: bool,
    /// Whether a zoom on a spike ended here.
    pub is_at_spike: bool,
    /// Whether a zoom showed that its feature can no longer matter.
    pub is_cleared: bool,
}

/// In no order, with a fit of each output on each.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Cells {
    pub all: Vec<Cell>,
    pub fits: Vec<Fit>,
    pub outputs: usize,
}

impl Deref for Cells {
    type Target = [Cell];

    fn deref(&self) -> &[Cell] {
        &self.all
    }
}

impl DerefMut for Cells {
    fn deref_mut(&mut self) -> &mut [Cell] {
        &mut self.all
    }
}

impl Cells {
    pub(super) fn new(outputs: usize) -> Self {
        /// Few integrands need more at a loose tolerance, and growing would copy them.
        const USUAL_CELLS: usize = 32;
        Self {
            all: Vec::with_capacity(USUAL_CELLS),
            fits: Vec::with_capacity(USUAL_CELLS),
            outputs,
        }
    }

    fn most(&self) -> usize {
        // The usual case needs no division.
        if self.outputs == 1 {
            MOST_CELLS
        } else {
            (MOST_FITS / self.outputs).clamp(LEAST_CELL_LIMIT, MOST_CELLS)
        }
    }

    /// How many more there may be.
    pub(super) fn room(&self) -> usize {
        self.most().saturating_sub(self.len())
    }

    /// Whether the outputs are so many that they limit the cells.
    pub(super) fn is_limited_by_outputs(&self) -> bool {
        self.most() < MOST_CELLS
    }

    /// Adds one with no values yet, and returns its index.
    pub(super) fn add(&mut self, cell: Cell) -> usize {
        self.all.push(cell);
        self.fits.resize(self.len() * self.outputs, Fit::unfitted(0.0));
        self.len() - 1
    }

    /// The last takes its index.
    pub(super) fn remove(&mut self, index: usize) {
        self.all.swap_remove(index);
        let last = self.len() * self.outputs;
        self.fits.copy_within(last.., index * self.outputs);
        self.fits.truncate(last);
    }

    pub(super) fn fits(&self, index: usize) -> &[Fit] {
        &self.fits[index * self.outputs..][..self.outputs]
    }

    pub(super) fn fits_mut(&mut self, index: usize) -> &mut [Fit] {
        &mut self.fits[index * self.outputs..][..self.outputs]
    }

    /// Each, with its fit of one output.
    pub(super) fn with_fits(&self, output: usize) -> impl Iterator<Item = (&Cell, &Fit)> {
        self.iter()
            .enumerate()
            .map(move |(index, cell)| (cell, &self.fits[index * self.outputs + output]))
    }
}

impl Cell {
    pub(super) fn new(line: &Line, span: Span, failures: u32) -> Self {
        let [low, high] = span.ends;
        // The spacing is of one float or two.
        let is_indivisible =
            high - low <= INDIVISIBLE / 2.0 * line.spacing(low.abs().max(high.abs()));
        Self {
            span,
            failures,
            is_indivisible,
            is_rough: false,
            is_zooming: false,
            is_at_spike: false,
            is_cleared: false,
        }
    }

    /// Whether a fit has a spike. On a logarithmic span, any power looks like one at its heavy end.
    pub(super) fn has_spike(&self, fit: &Fit) -> bool {
        fit.is_spike() && (self.span.anchor.is_none() || !fit.is_at_an_end())
    }

    /// Whether a zoom ended here with its spike still in sight.
    pub(super) fn is_at_pole(&self, fit: &Fit) -> bool {
        self.is_at_spike && (matches!(fit.shape, Shape::Local { .. }) || self.is_indivisible)
    }

    /// What a fit may lack of a spike. An indivisible cell has so few floats that a pole can look
    /// smooth.
    pub(super) fn spike_error(&self, fit: &Fit) -> f64 {
        if self.is_indivisible { fit.error.max(fit.size) } else { fit.error }
    }

    /// Where a node lies, as the integrand gets it.
    pub(super) fn node(&self, line: &Line, node: usize) -> f64 {
        match node {
            0 => self.span.ends[0],
            _ if node == NODES - 1 => self.span.ends[1],
            _ => line.rounded(self.span.place(CHEBYSHEV_POINTS[node])),
        }
    }
}

/// The parts of a span between these coordinates, which must rise.
pub(super) fn split(line: &Line, span: &Span, coordinates: impl IntoIterator<Item = f64>) -> Spans {
    let (mut parts, [mut low, high]) = (Spans::new(), span.ends);
    for x in coordinates.into_iter().map(|s| line.rounded(span.place(s))).chain([high]) {
        if low < x && x <= high {
            parts.push(Span::between(low, x, span.anchor));
            low = x;
        }
    }
    parts
}

/// A graded mesh: parts of a logarithmic span that widen away from the coordinate `centre`.
pub(super) fn graded(line: &Line, span: &Span, centre: f64) -> Spans {
    if span.anchor.is_none() {
        return smallvec![*span];
    }
    let first = FIRST_GRADE / span.rate.abs();
    let centre = if 1.0 - centre.abs() < first / 2.0 { centre.signum() } else { centre };
    let mut cuts: SmallVec<[f64; 16]> = SmallVec::new();
    cuts.extend((centre.abs() < 1.0).then_some(centre));
    for sign in [-1.0, 1.0] {
        let (mut s, mut step) = (centre, first);
        // The last part takes in a rest of up to half a step.
        while (s + 1.5 * sign * step).abs() < 1.0 {
            (s, step) = (s + sign * step, step * GRADE_GROWTH);
            cuts.push(s);
        }
    }
    cuts.sort_unstable_by(f64::total_cmp);
    split(line, span, cuts)
}

#[cfg(test)]
mod tests {
    use super::super::tests::unit_line;
    use super::*;

    #[test]
    fn graded_parts_tile_their_span_and_are_smallest_at_the_centre() {
        let span = Span::between(1e-200, 1.0, Some(0.0));
        for centre in [-1.0, -0.999, 0.2, 1.0] {
            let parts = graded(&unit_line(), &span, centre);
            assert_eq!([parts[0].ends[0], parts[parts.len() - 1].ends[1]], span.ends);
            assert!(parts.windows(2).all(|pair| pair[0].ends[1] == pair[1].ends[0]));
            let x = span.place(centre);
            let holder = parts.iter().find(|part| x <= part.ends[1]).unwrap();
            assert!(holder.e_folds() < 1.01 * FIRST_GRADE && parts.len() <= 12);
        }
    }
}
