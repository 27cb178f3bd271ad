//! Several VEGAS grids, defended by plain points.
//!
//! A grid starves whatever its training missed, so half of the points ignore the grids: a
//! defensive mixture (Hesterberg 1995). Weighting every point by the mixture's density would undo
//! the grids' work on a smooth integrand. So the integrand is split in two, point by point. The
//! plain points measure what lies above a multiple of the grids' density, mostly where that density is
//! low. The grids measure the rest, which they share by the balance heuristic (Veach and Guibas
//! 1995). The two parts add up to the integrand, so the result is unbiased.

use std::sync::Arc;

use super::{Grid, Transform};
use crate::batch::{Batch, Values};
use crate::points::Layout;
use crate::simd::*;

/// The grids explain values up to a multiple of their density that lies in this range. No score of theirs
/// is then a much larger multiple of the mean.
const EXPLAINED: (f64, f64) = (1.5, 8.0);

/// From this density up the grids need no help. Below it, handing over in proportion keeps the
/// weights of both kinds of point at 2 or less.
const SELF_RELIANT: f64 = 2.0;
/// Plain points still keep this much of their share by the balance heuristic, so that a large value
/// which one meets shows. With all of it, they would measure a part of every pole too seldom.
const KEPT: f64 = 0.05;

/// The share of an unexplained value that is left to plain points, where the grids have a density.
#[inline(always)]
fn handed_over(density: f64) -> f64 {
    (1.0 - density / SELF_RELIANT).max(KEPT / (1.0 + density))
}

/// Where to sample an integrand, as learned by [`Integral::train`](crate::Integral::train).
///
/// A map works on any integrand with as many axes. A poor match costs accuracy, and adds no bias.
/// With the `serde` feature it can be stored like an [`Estimate`](crate::Estimate#storing), and then
/// gives the same bits as before.
///
/// ```
/// use mcquad::{Integral, rand};
///
/// let peak = Integral::over(|[x, y]| (-50.0 * (x * x + y * y)).exp(), [(-1.0, 1.0); 2])?;
/// let map = peak.train(10_000, &mut rand::rng())?;
/// assert_eq!(map.dimension(), 2);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct VegasMap {
    pub(crate) dimension: usize,
    /// One for each separate feature, the heaviest first.
    pub(crate) grids: Vec<Arc<Grid>>,
}

impl VegasMap {
    /// The number of axes of the integrand that it was trained on.
    pub fn dimension(&self) -> usize {
        self.dimension
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mixture {
    /// At least one, the heaviest first.
    pub grids: Vec<Arc<Grid>>,
    /// For each output, the value on the cube that the grids explain where their density is 1.
    limits: Vec<f64>,
}

impl Mixture {
    /// The density of the plain points, relative to uniform points as many as both kinds.
    pub(crate) const PLAIN_DENSITY: f64 = 0.5;

    /// The grids explain up to `explained` times each output's `typical` size.
    pub(crate) fn new(grids: Vec<Arc<Grid>>, typical: &[f64], explained: f64) -> Self {
        let explained = explained.clamp(EXPLAINED.0, EXPLAINED.1);
        Self { grids, limits: typical.iter().map(|typical| explained * typical).collect() }
    }

    /// The grids' turns in a cycle. Each has a power of two, at which a sequence is at its best.
    fn turns(&self) -> impl Iterator<Item = usize> {
        let spare = self.grids.len().next_power_of_two() - self.grids.len();
        (0..self.grids.len()).chain(0..spare)
    }

    /// The parts in the order of their rounds. The plain points are the part after the last grid.
    pub(crate) fn cycle(&self) -> Vec<usize> {
        self.turns().flat_map(|grid| [grid, self.grids.len()]).collect()
    }

    /// A grid's share of the points that are not plain.
    fn share(&self, grid: usize) -> f64 {
        let turns = self.turns().filter(|&turn| turn == grid).count();
        turns as f64 / self.grids.len().next_power_of_two() as f64
    }

    /// The density of the grids' points, on the scale of [`PLAIN_DENSITY`](Self::PLAIN_DENSITY).
    pub(crate) fn density_at(&self, point: &[f64]) -> f64 {
        let grids = self.grids.iter().enumerate();
        let densities = grids.map(|(index, grid)| self.share(index) * grid.density_at(point));
        densities.sum::<f64>() * (1.0 - Self::PLAIN_DENSITY)
    }

    /// What a plain point's score must be multiplied by to give the unexplained value there.
    pub(crate) fn plain_density_at(&self, point: &[f64]) -> f64 {
        Self::PLAIN_DENSITY / handed_over(self.density_at(point) / (1.0 - Self::PLAIN_DENSITY))
    }
}

/// A mixture, as it applies to the samples of one stage.
pub(crate) struct Defended {
    mixture: Mixture,
    layout: Layout,
    shares: Vec<f64>,
}

impl Defended {
    pub(crate) fn new(mixture: Mixture, layout: Layout) -> Self {
        let shares = (0..mixture.grids.len()).map(|grid| mixture.share(grid)).collect();
        Self { mixture, layout, shares }
    }
}

impl Transform for Defended {
    fn notes(&self) -> usize {
        3
    }

    /// The notes are the weight of the whole value, that of its unexplained part, and the grids'
    /// density. The batch's own weights start afresh, for the Jacobian of the domain.
    fn apply(&self, batch: &mut Batch) {
        let notes = std::mem::take(&mut batch.notes);
        let (wholes, rest) = notes.split_at_mut(batch.stride);
        let (excesses, densities) = rest.split_at_mut(batch.stride);
        vectorised!(_ => for round in self.layout.rounds(batch.start, batch.len / LANES) {
            let places = round.vectors.start * LANES..round.vectors.end * LANES;
            let (own, excess) = (&mut wholes[places.clone()], &mut excesses[places.clone()]);
            let (part, total) = (self.layout.part(round.index), &mut densities[places.clone()]);
            let grid = self.mixture.grids.get(part);
            own.fill(1.0);
            total.fill(0.0);
            if let Some(grid) = grid {
                grid.map(batch, places.clone(), own);
            }
            for (index, (other, &share)) in self.mixture.grids.iter().zip(&self.shares).enumerate() {
                let densities = if index == part { &mut *own } else { &mut *excess };
                if index != part {
                    densities.fill(1.0);
                    other.thin(batch, places.start, densities);
                }
                for (total, density) in total.iter_mut().zip(densities) {
                    *density = Grid::density(*density);
                    *total += share * *density;
                }
            }
            let samples = own.iter_mut().zip(excess).zip(total).zip(&mut batch.weights[places]);
            for (((own, excess), &mut total), weight) in samples {
                let handed_over = handed_over(total);
                let doubled = 2.0 * std::mem::replace(weight, 1.0);
                (*own, *excess) = match grid {
                    Some(_) => {
                        let balanced = doubled * (*own / total);
                        (balanced, -balanced * handed_over)
                    }
                    None => (0.0, doubled * handed_over),
                };
            }
        });
        batch.notes = notes;
    }

    fn reweigh(&self, batch: &Batch, values: &mut Values) {
        let note = |row: usize| &batch.notes[row * batch.stride..][batch.used.clone()];
        for (output, &limit) in self.mixture.limits.iter().enumerate() {
            let notes = note(0).iter().zip(note(1)).zip(note(2));
            vectorised!(_ => for (value, ((whole, excess), density)) in values.row(output).iter_mut().zip(notes) {
                let unexplained = (value.abs() - limit * density).max(0.0).copysign(*value);
                *value = whole * *value + excess * unexplained;
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::vegas::tests::crowded;
    use super::*;
    use crate::batch::Shape;
    use crate::points::{PointSet, Qmc, Randomness, Sequence};

    /// The scores of `f`, for three grids that each suit some other function.
    fn scores(f: impl Fn(f64, f64) -> f64, typical: f64) -> Vec<f64> {
        const LEN: u64 = 1 << 17;
        let grids = vec![crowded(3.0, -1.0), crowded(2.0, -1.0), crowded(3.0, 1.0)];
        let mixture = Mixture::new(grids, &[typical], 8.0);
        let layout = Layout { cycle: mixture.cycle(), ..Layout::SINGLE };
        let randomness = Randomness { key: 1, caller: None };
        let points = Qmc::new(Sequence::Sobol, 2, layout.clone(), LEN, 0.0, randomness);
        let (defended, mut all) = (Defended::new(mixture, layout), Vec::new());
        let shape = Shape { notes: defended.notes(), ..Shape::new(2) };
        let scored = shape.for_each(0..LEN, &mut Vec::new(), None, |batch| {
            points.fill(batch);
            defended.apply(batch);
            let mut row: Vec<f64> =
                (0..batch.len).map(|at| f(batch.row(0)[at], batch.row(1)[at])).collect();
            defended.reweigh(batch, &mut Values::new(batch.len, &mut row, batch.len));
            all.append(&mut row);
            Ok::<(), ()>(())
        });
        assert!(scored.is_ok());
        all
    }

    #[test]
    fn the_parts_add_up_to_the_integrand_wherever_it_is_split() {
        for typical in [0.0, 0.05, 1.0, 1e9] {
            let scores = scores(|x, y| 1.0 + x - 3.0 * x * y, typical);
            assert!(
                (scores.iter().sum::<f64>() / scores.len() as f64 - 1.0).abs() < 2e-3,
                "{typical}"
            );
        }
    }

    #[test]
    fn a_feature_that_the_grids_starve_is_weighted_by_about_two() {
        let scores = scores(|x, y| if x > 0.8 && y < 0.0 { 1.0 } else { 0.0 }, 0.0);
        // The slope within a bin is not quite that of the whole bin.
        assert!(scores.iter().all(|score| (0.0..2.5).contains(score)));
    }

    #[test]
    fn no_point_that_meets_an_unexplained_value_scores_nothing() {
        assert!(scores(|_, _| 1.0, 0.0).iter().all(|&score| score > 0.0));
    }
}
