//! The edges of a histogram, and which bin holds an observable.

use std::hint::select_unpredictable;

use crate::Error;
use crate::math::{Lanes, ROUNDER};
use crate::simd::*;

/// A run holds a few dozen sums for each bin, several times over: some hundreds of megabytes.
const MOST_BINS: usize = 100_000;
/// With this many cells for each edge, no two evenly spaced edges share one.
const CELLS_FOR_AN_EDGE: usize = 2;

/// Edges count as evenly spaced if none is out by this share of a bin. A sample that near an edge sends
/// its whole block to the table, which is rare at this size.
const EVEN: f64 = 1e-7;

/// Bin i + 1 holds the observables from edge i up to the next. Bin 0 holds those below the first
/// edge, and the last bin those from the last edge up.
///
/// A binary search of them all would take several times as long as a cheap integrand. So a table of
/// equal cells says where to start one.
#[derive(Debug)]
pub(crate) struct Edges {
    len: usize,
    /// The edges, and then NaN as far as a search can reach.
    padded: Vec<f64>,
    scale: Scale,
    /// For each cell, how many edges lie in the cells before it.
    before: Vec<u32>,
    /// A power of two, and over half as many as the edges in any cell.
    first_step: usize,
    /// The bins in a unit of the observable, if the edges are evenly spaced.
    density: Option<f64>,
}

/// A rising map from observables to cells.
#[derive(Debug, Clone, Copy)]
struct Scale {
    is_logarithmic: bool,
    origin: f64,
    slope: f64,
    last: f64,
}

/// The bits of a positive float are close to a multiple of its logarithm.
#[inline(always)]
fn stretched(x: f64, is_logarithmic: bool) -> f64 {
    if is_logarithmic { f64::from((x.to_bits() >> 32) as i32) } else { x }
}

impl Scale {
    fn spanning(edges: &[f64], is_logarithmic: bool) -> Self {
        let inner = edges.iter().filter(|&&x| x.is_finite() && (x > 0.0 || !is_logarithmic));
        let mut inner = inner.map(|&x| stretched(x, is_logarithmic));
        let (origin, last) =
            (inner.next().unwrap_or(0.0), (CELLS_FOR_AN_EDGE * edges.len()) as f64);
        let slope = last / (inner.next_back().unwrap_or(origin) - origin);
        Self { is_logarithmic, origin, slope: if slope.is_normal() { slope } else { 1.0 }, last }
    }

    #[inline(always)]
    fn cell(self, x: f64) -> u32 {
        let place = (stretched(x, self.is_logarithmic) - self.origin) * self.slope;
        (place.within(0.0, self.last) + ROUNDER).to_bits() as u32
    }
}

impl Edges {
    pub(crate) fn new(edges: &[f64]) -> Result<Self, Error> {
        Self::check(edges)?;
        let linear = Self::on(edges, Scale::spanning(edges, false));
        let logarithmic =
            (linear.first_step > 1).then(|| Self::on(edges, Scale::spanning(edges, true)));
        Ok(logarithmic.filter(|own| own.first_step < linear.first_step).unwrap_or(linear))
    }

    pub(crate) fn check(edges: &[f64]) -> Result<(), Error> {
        if !(2..=MOST_BINS + 1).contains(&edges.len()) {
            let rule = "there must be from 1 to 100,000 bins, and one more edge";
            return Err(Error::invalid("edges.len()", edges.len(), rule));
        }
        for (index, &edge) in edges.iter().enumerate() {
            let rule = match index.checked_sub(1) {
                _ if edge.is_nan() => "an edge must be a number",
                Some(before) if edge <= edges[before] => "each edge must be above the one before",
                _ => continue,
            };
            return Err(Error::invalid(&format!("edges[{index}]"), edge, rule));
        }
        Ok(())
    }

    fn on(edges: &[f64], scale: Scale) -> Self {
        let mut before = vec![0; scale.last as usize + 1];
        edges.iter().for_each(|&edge| before[scale.cell(edge) as usize] += 1);
        let (mut so_far, mut most) = (0, 1u32);
        for count in &mut before {
            (most, so_far, *count) = (most.max(*count), so_far + *count, so_far);
        }
        let (first_step, mut padded) = (1 << most.ilog2(), edges.to_vec());
        padded.resize(edges.len() + 2 * first_step, f64::NAN);
        let density = (edges.len() - 1) as f64 / (edges[edges.len() - 1] - edges[0]);
        let is_even = |(edge, index): (&f64, u32)| {
            ((edge - edges[0]) * density - f64::from(index)).abs() < EVEN
        };
        let density = edges.iter().zip(0..).all(is_even).then_some(density);
        Self { len: edges.len(), padded, scale, before, first_step, density }
    }

    pub(crate) fn as_slice(&self) -> &[f64] {
        &self.padded[..self.len]
    }

    /// The count of bins, with the two that lie outside.
    pub(crate) fn bins(&self) -> usize {
        self.len + 1
    }

    /// The bin of each observable. NaN gets any.
    pub(crate) fn locate(&self, observables: &[f64]) -> Vec<u32> {
        let (scale, mut bins) = (self.scale, vec![0; observables.len()]);
        if self.density.is_some_and(|density| self.locate_evenly(density, observables, &mut bins)) {
            return bins;
        }
        let (before, edges) = (&self.before[..], &self.padded[..]);
        vectorised!(_ => for (bin, &x) in bins.iter_mut().zip(observables) {
            *bin = scale.cell(x);
        });
        let mut step = self.first_step;
        let passed = |bin: u32, x: f64, step: usize| {
            select_unpredictable(x >= edges[bin as usize + step - 1], bin + step as u32, bin)
        };
        for (bin, &x) in bins.iter_mut().zip(observables) {
            *bin = passed(before[*bin as usize], x, step);
        }
        while step > 1 {
            step /= 2;
            bins.iter_mut().zip(observables).for_each(|(bin, &x)| *bin = passed(*bin, x, step));
        }
        bins
    }

    /// Finds the bins by arithmetic alone. It fails if an observable is too near an edge for that.
    fn locate_evenly(&self, density: f64, observables: &[f64], bins: &mut [u32]) -> bool {
        let (first, last) = (self.padded[0], self.len as f64);
        vectorised!(_ => bins.iter_mut().zip(observables).fold(true, |is_clear, (bin, x)| {
            let place = ((x - first) * density + 0.5).within(0.0, last);
            *bin = (place + ROUNDER).to_bits() as u32;
            is_clear & ((place + ROUNDER - ROUNDER - place).abs() < 0.5 - 2.0 * EVEN)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_binary_search_on_and_beside_every_edge() {
        let spaced =
            |count: i32, at: fn(f64) -> f64| Vec::from_iter((0..count).map(|i| at(i.into())));
        let (inf, max) = (f64::INFINITY, f64::MAX);
        for (edges, first_step) in [
            (spaced(301, |i| i / 300.0 - 0.4), Some(1)),
            (spaced(301, |i| 1e-30 * libm::exp(i / 3.0)), Some(1)),
            (spaced(200, |i| (i - 70.0) * (i - 70.0) * (i - 70.0)), None),
            (spaced(50, |i| 1.0 + i * f64::EPSILON), None),
            (spaced(9, |i| (i - 4.0) * 5e-324), None),
            (vec![-inf, inf], None),
            (vec![-inf, -0.0, inf], None),
            (vec![-inf, -max, -1.0, 0.0, 1e-300, 1e-200, 1e-100, 1.0, max, inf], None),
        ] {
            let beside = edges.iter().flat_map(|x| [x.next_down(), *x, x.next_up(), -x, x * 1.001]);
            let xs = Vec::from_iter(beside.chain([-inf, -max, -0.0, 0.0, max, inf]));
            let expected = xs.iter().map(|x| edges.partition_point(|edge| edge <= x) as u32);
            let table = Edges::new(&edges).unwrap();
            assert_eq!(table.locate(&xs), Vec::from_iter(expected), "{edges:?}");
            // One observable on an edge sends all the others to the table.
            assert!(xs.iter().zip(table.locate(&xs)).all(|(&x, bin)| table.locate(&[x]) == [bin]));
            assert!(first_step.is_none_or(|step| step == table.first_step));
            assert!(
                table
                    .locate(&[f64::NAN, -f64::NAN])
                    .iter()
                    .all(|&bin| (bin as usize) < table.bins())
            );
        }
    }
}
