//! What the trained grids leave out: where to start another, whether they are safe to use, and what
//! an error bar must allow for.

use super::training::{MOST_AXES_FOR_MORE_GRIDS, densities};
use super::{Training, Witness, isolated};
use crate::points::PointSet;
use crate::simd::sum_of;
use crate::stage::{Learned, Stage};

/// A value this many times what the grids predict starts a new one.
const SUSPECT: f64 = 16.0;
/// Half of what a set-up leaves can have ten times the variance of a whole run of Sobol points. So
/// the grids may miss this share of it, and the error is still within 1.5 times theirs.
const MOST_MISSED: f64 = 0.1;
/// With fewer hits than this for each grid, a fifth of the features have had none.
const HITS_FOR_A_GRID: usize = 2;
/// Two features are common, and no sign of more.
const TWO_TAILS: usize = 2;
/// In more axes than this, a sample's neighbours say little about it.
const MOST_AXES_FOR_NEIGHBOURS: usize = 6;
/// A feature that half of the points miss in one run of 20 is worth three of their samples, each
/// of weight 2. That is the reach of a 95% interval whose error is half as much.
pub(super) const UNSEEN_JUMPS: f64 = 3.0;

impl Training {
    /// Holds the grids against the `search` and the `witnesses`, and returns the place of the worst
    /// explained sample, if that one is suspect.
    pub(crate) fn review(
        &mut self,
        search: &dyn PointSet,
        witnesses: &[Witness],
        control_variates: &[f64],
    ) -> Option<Vec<f64>> {
        let axes = self.channels[0].grid.edges.len();
        let (sizes, explainers) =
            (self.sizes(&self.searched), self.explainers(self.channels.len()));
        let (mut ratios, mut missed) = (Vec::with_capacity(sizes.len()), 0.0);
        let (mut worst, floor) = ((SUSPECT, Vec::new()), self.floor());
        let mut suspect = |size: f64, place: Vec<f64>| {
            let density = floor
                + explainers.iter().map(|channel| channel.grid.density_at(&place)).sum::<f64>();
            if size > worst.0 * density {
                worst = (size / density, place);
            }
        };
        search.replay(axes, 0..sizes.len() as u64, |batch| {
            let explained = densities(explainers, floor, batch);
            let sampled = if self.is_first_poor() {
                &densities(&self.channels, floor, batch)
            } else {
                &explained
            };
            for (sample, &size) in sizes[batch.start as usize..][..batch.len].iter().enumerate() {
                ratios.push(size / explained[sample]);
                if size > SUSPECT * explained[sample] && axes <= MOST_AXES_FOR_MORE_GRIDS {
                    suspect(size, batch.points(axes).point(sample));
                }
                if size > SUSPECT * sampled[sample] {
                    missed += size * size / (1.0 + sampled[sample]);
                }
            }
        });
        for Witness { output, place, value, .. } in
            witnesses.iter().filter(|_| axes <= MOST_AXES_FOR_MORE_GRIDS)
        {
            let size = (value - control_variates[*output]).abs() / self.typical[*output];
            suspect(size / control_variates.len() as f64, place.clone());
        }
        // Where nearly every hit needed a grid of its own, most such features have had no hit.
        let later = self.channels[1..].iter().filter(|channel| !channel.masses.is_empty()).count();
        let hits = sizes.iter().filter(|&&size| size > 0.0).count();
        let has_unseen = later > TWO_TAILS && hits < HITS_FOR_A_GRID * later;
        self.covers_the_search =
            missed <= MOST_MISSED * sum_of(&sizes, |size| size * size) && !has_unseen;
        // With several outputs, it would be unclear which has the feature.
        if !self.is_sparse && axes <= MOST_AXES_FOR_NEIGHBOURS && control_variates.len() == 1 {
            self.isolated = isolated::find(search, axes, &sizes, &ratios);
        }
        (!worst.1.is_empty()).then_some(worst.1)
    }

    /// The error in an output's mean score from features that `count` samples of a stage may miss.
    pub(crate) fn unseen(&self, stage: &Stage, output: usize, count: f64) -> f64 {
        let Some((jump, typical)) = self.jumps.get(output).zip(self.typical.get(output)) else {
            return 0.0;
        };
        let starves = stage.is_measurement && matches!(stage.learned, Some(Learned::Mixture(_)));
        let like_those_seen = if starves { jump / count * UNSEEN_JUMPS } else { 0.0 };
        like_those_seen.max(typical * isolated::error(&self.isolated, stage, count))
    }
}
