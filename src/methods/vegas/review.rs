//! What the trained grids leave out: where to start another, and whether they are safe to use.

use super::training::{MOST_AXES_FOR_MORE_GRIDS, densities};
use super::{Training, isolated};
use crate::domain::{Block, in_the_cube};
use crate::set_up::{Feature, Search, SetUp, sizes};
use crate::simd::sum_of;

/// A value this many times what the grids predict is unexplained, and starts a new grid.
const UNEXPLAINED: f64 = 16.0;
/// The grids may leave this share of the search's variance unexplained. The plain half of the points
/// measures it with up to ten times the variance of a whole run of Sobol points, so the error is
/// still within 1.5 times that of such a run.
const MOST_MISSED: f64 = 0.1;
/// In more axes than this, a sample's neighbours say little about it.
const MOST_AXES_FOR_NEIGHBOURS: usize = 6;

/// What the grids do not explain.
pub(crate) struct Unexplained {
    /// The place in the cube of the worst explained sample, if it calls for another grid.
    pub place: Option<Vec<f64>>,
    /// Samples of the search that stand apart from their neighbours.
    pub isolated: Vec<Feature>,
}

impl Training {
    /// Compares the grids with the samples of the search, and with the extremes of every other stage.
    pub(crate) fn review(&mut self, set_up: &SetUp, search: &Search) -> Unexplained {
        let (sides, constants) = (&set_up.problem.axes, &set_up.normalisation.constants);
        let axes = self.channels[0].grid.edges.len();
        let (sizes, explainers) =
            (sizes(&search.scores, &self.typical), self.explainers(self.channels.len()));
        let (mut ratios, mut missed) = (Vec::with_capacity(sizes.len()), 0.0);
        let (mut worst, floor) = ((UNEXPLAINED, Vec::new()), self.floor());
        let mut consider = |size: f64, place: Vec<f64>| {
            let density = floor
                + explainers.iter().map(|channel| channel.grid.density_at(&place)).sum::<f64>();
            if size > worst.0 * density {
                worst = (size / density, place);
            }
        };
        search.points.replay(axes, 0..sizes.len() as u64, |batch| {
            let explained = densities(explainers, floor, batch);
            for (sample, &size) in sizes[batch.start as usize..][..batch.len].iter().enumerate() {
                ratios.push(size / explained[sample]);
                if size > UNEXPLAINED * explained[sample] {
                    missed += size * size / (1.0 + explained[sample]);
                    if axes <= MOST_AXES_FOR_MORE_GRIDS {
                        consider(size, batch.points(axes).point(sample));
                    }
                }
            }
        });
        let ln_unit = f64::from(set_up.normalisation.exponent) * std::f64::consts::LN_2;
        let extremes = set_up.evidence.extremes.iter().filter(|_| axes <= MOST_AXES_FOR_MORE_GRIDS);
        for ((extremes, &constant), typical) in extremes.zip(constants).zip(&self.typical) {
            for extreme in extremes {
                let size =
                    extreme.above(constant, ln_unit).abs() / typical / constants.len() as f64;
                consider(size, in_the_cube(sides, &extreme.point));
            }
        }
        self.covers_the_search = missed <= MOST_MISSED * sum_of(&sizes, |size| size * size);
        // With several outputs, it would be unclear which has the feature.
        let mut isolated = Vec::new();
        if !self.is_sparse && axes <= MOST_AXES_FOR_NEIGHBOURS && constants.len() == 1 {
            for (place, height) in isolated::find(&*search.points, axes, &sizes, &ratios) {
                let mut point = Block::of_points(axes, &[place]);
                point.unconstrain(sides);
                isolated.push(Feature {
                    output: 0,
                    point: point.point(0),
                    jump: height * self.typical[0],
                    exponent: set_up.normalisation.exponent,
                    volume: (search.len() as f64).recip(),
                });
            }
        }
        Unexplained { place: Some(worst.1).filter(|place| !place.is_empty()), isolated }
    }
}
