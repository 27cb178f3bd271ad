//! A defensive mixture of VEGAS grids and plain points.
//!
//! A grid starves whatever its training missed, so half of the points ignore the grids: a
//! defensive mixture (Hesterberg 1995). Weighting every point by the mixture's density would undo
//! the grids' work on a smooth integrand. So the integrand is split in two, point by point. The
//! plain points measure what lies above a multiple of the grids' density, mostly where that density is
//! low. The grids measure the rest, which they share by the balance heuristic (Veach and Guibas
//! 1995). The two parts add up to the integrand, so the result is unbiased.

use std::sync::Arc;

use super::grid::Grid;
use crate::batch::{Batch, Shape, Values};
use crate::domain::{Axis, Sides, in_the_cube};
use crate::engine::{Stage, Transform};
use crate::simd::*;

/// The grids measure a value up to this many times what their density predicts, which bounds their
/// scores. The excess is unexplained.
const MOST_EXPLAINED: f64 = 8.0;
/// From this density up, the grids measure the excess too. Below it, the plain points take a share
/// that rises linearly, which keeps the weights of both kinds of point at 2 or less.
const SUFFICIENT_DENSITY: f64 = 2.0;
/// Plain points always get this fraction of their share by the balance heuristic, so that a large value
/// shows when one of them meets it. With the whole share, they would add variance at every pole.
const LEAST_PLAIN_SHARE: f64 = 0.05;

/// The share of an unexplained value that is left to plain points, where the grids have this `density`.
#[inline(always)]
fn plain_share(density: f64) -> f64 {
    (1.0 - density / SUFFICIENT_DENSITY).max(LEAST_PLAIN_SHARE / (1.0 + density))
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Grids {
    /// At least one, the heaviest first.
    pub grids: Vec<Arc<Grid>>,
    /// For each output, the value on the cube that the grids explain where their density is 1.
    limits: Vec<f64>,
}

impl Grids {
    /// The density of the plain points, relative to uniform points as many as both kinds.
    pub(crate) const PLAIN_DENSITY: f64 = 0.5;

    /// `typical` is the mean size of each output. With no grids, there is no mixture.
    pub(super) fn new(grids: Vec<Arc<Grid>>, typical: &[f64]) -> Option<Arc<Self>> {
        let limits = typical.iter().map(|typical| MOST_EXPLAINED * typical).collect();
        (!grids.is_empty()).then(|| Arc::new(Self { grids, limits }))
    }

    /// The grids' slots in a cycle. Each grid gets a power of two of them, to keep its Sobol points balanced.
    fn grid_slots(&self) -> impl Iterator<Item = usize> {
        let spare = self.grids.len().next_power_of_two() - self.grids.len();
        (0..self.grids.len()).chain(0..spare)
    }

    /// The parts in the order of their rounds. The plain points are the part after the last grid.
    pub(crate) fn slots(&self) -> Vec<usize> {
        self.grid_slots().flat_map(|grid| [grid, self.grids.len()]).collect()
    }

    /// A grid's share of the points that are not plain.
    fn share(&self, grid: usize) -> f64 {
        let slots = self.grid_slots().filter(|&slot| slot == grid).count();
        slots as f64 / self.grids.len().next_power_of_two() as f64
    }
}

/// The mixture of the grids and plain points, from the cube onto the sides.
pub(super) struct Defensive<'p> {
    all: Arc<Grids>,
    /// Each grid's share of the points that are not plain.
    shares: Vec<f64>,
    sides: Sides<'p>,
}

impl<'p> Defensive<'p> {
    pub(super) fn new(all: Arc<Grids>, axes: &'p [Axis]) -> Self {
        let shares = (0..all.grids.len()).map(|grid| all.share(grid)).collect();
        Self { all, shares, sides: Sides { axes, is_smoothed: false } }
    }
}

impl Transform for Defensive<'_> {
    fn reserve(&self, shape: &mut Shape) {
        shape.notes = 3;
    }

    /// A large value is weighted by whichever half of the points is the denser there.
    fn ln_density(&self, point: &[f64]) -> f64 {
        let (place, grids) = (in_the_cube(self.sides.axes, point), self.all.grids.iter());
        let densities =
            grids.zip(&self.shares).map(|(grid, share)| share * grid.density_at(&place));
        libm::log((densities.sum::<f64>() * (1.0 - Grids::PLAIN_DENSITY)).max(Grids::PLAIN_DENSITY))
    }

    /// The notes are the weight of the whole value, that of its unexplained part, and the grids'
    /// density. The batch's own weights start afresh, for the Jacobian of the domain.
    fn apply(&self, stage: &Stage, batch: &mut Batch) {
        let notes = std::mem::take(&mut batch.notes);
        let (wholes, rest) = notes.split_at_mut(batch.stride);
        let (excesses, densities) = rest.split_at_mut(batch.stride);
        vectorised!(_ => for round in stage.layout.rounds(batch.start, batch.len / LANES) {
            let places = round.vectors.start * LANES..round.vectors.end * LANES;
            let (own, excess) = (&mut wholes[places.clone()], &mut excesses[places.clone()]);
            let (part, total) = (stage.layout.part(round.index), &mut densities[places.clone()]);
            let grid = self.all.grids.get(part);
            own.fill(1.0);
            total.fill(0.0);
            if let Some(grid) = grid {
                grid.map(batch, places.clone(), own);
            }
            for (index, (other, &share)) in self.all.grids.iter().zip(&self.shares).enumerate() {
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
                let plain_share = plain_share(total);
                let doubled = 2.0 * std::mem::replace(weight, 1.0);
                (*own, *excess) = match grid {
                    Some(_) => {
                        let balanced = doubled * (*own / total);
                        (balanced, -balanced * plain_share)
                    }
                    None => (0.0, doubled * plain_share),
                };
            }
        });
        batch.notes = notes;
        self.sides.apply(stage, batch);
    }

    fn finish(&self, batch: &Batch, values: &mut Values, _: bool) {
        let note = |row: usize| &batch.notes[row * batch.stride..][batch.used.clone()];
        for (output, &limit) in self.all.limits.iter().enumerate() {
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
    use super::super::Fitted;
    use super::super::grid::tests::crowded;
    use super::*;
    use crate::Error;
    use crate::batch::Points;
    use crate::engine::Pipeline;
    use crate::problem::Problem;

    /// The scores of `f`, for three grids that each suit some other function.
    fn scores(f: impl Fn(f64, f64) -> f64, typical: f64) -> Vec<f64> {
        const LEN: u64 = 1 << 17;
        let grids = vec![crowded(3.0, -1.0), crowded(2.0, -1.0), crowded(3.0, 1.0)];
        let fitted = Fitted { grids: Grids::new(grids, &[typical]), jumps: Vec::new() };
        let problem = Problem::boxed(&[(-1.0, 1.0); 2]).unwrap();
        let stage = Stage::single(fitted.plan(&problem, &[0.0], LEN), 1, LEN);
        let evaluate = &mut |points: Points, values: &mut Values| {
            let places = points.row(0).iter().zip(points.row(1));
            values.row(0).iter_mut().zip(places).for_each(|(value, (&x, &y))| *value = f(x, y));
            Ok::<_, Error>(())
        };
        let pipeline = Pipeline::new(&problem, stage, None);
        pipeline.score_by(evaluate, None, 0..LEN, |rows, _| Ok(rows[0].to_vec())).unwrap()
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
