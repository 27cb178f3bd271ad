//! One stretch of a run, as plain data: what the schedule decides and the pipeline carries out.

use std::sync::Arc;

use crate::Method;
use crate::points::{Layout, PointSet, Sequence};
use crate::simd::LANES;
use crate::transform::{
    Axis, Cloud, Frame, Grid, Mixture, Piecewise, Rotation, Sampler, Transform, smoothed,
    smoothing_slope_at,
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stage {
    /// Whether its samples count towards the value. Those of the set-up are kept, to learn from.
    pub is_measurement: bool,
    pub method: Method,
    pub key: u64,
    pub len: u64,
    pub layout: Layout,
    /// The points that each replicate was first planned to have.
    pub planned_points: u64,
    pub largest_warp: f64,
    pub learned: Option<Learned>,
    /// The constant control variate: for each output, a typical value that is subtracted before
    /// weighting and added back at the end. Weights then add no noise to a large constant.
    pub control_variates: Vec<f64>,
    /// A logarithmic integrand's values are taken in units of 2^this.
    pub exponent: i32,
}

/// A transform of the cube that the set-up has learned.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Learned {
    /// One grid alone, while it is trained.
    Grid(Arc<Grid>),
    Mixture(Mixture),
    Cells(Arc<Piecewise>),
    Peaks(Arc<Sampler>),
    Rotation(Arc<Frame>),
}

/// In more axes than this, the weights of smoothing add more noise than it takes away.
pub(crate) const MOST_SMOOTHED_AXES: usize = 5;

/// The set-up adapts, and remembers places on, only the axes that Sobol points cover.
pub(crate) fn adapted_axes(dimension: usize) -> usize {
    dimension.min(Sequence::Sobol.axes())
}

impl Stage {
    /// A stage of the set-up with no replicates.
    pub(crate) fn single(method: Method, key: u64, len: u64, control_variates: Vec<f64>) -> Self {
        Self {
            is_measurement: false,
            method,
            key,
            len,
            layout: Layout::SINGLE,
            planned_points: len,
            largest_warp: 0.0,
            learned: None,
            control_variates,
            exponent: 0,
        }
    }

    /// The control variate, if this is the measurement of an adaptive run.
    pub(crate) fn cells(&self) -> Option<&Piecewise> {
        if let Some(Learned::Cells(control)) = &self.learned { Some(control) } else { None }
    }

    /// Its scores are in units of 2^this times the problem's volume.
    pub(crate) fn unit(&self) -> i32 {
        let Some(Learned::Peaks(sampler)) = &self.learned else { return self.exponent };
        self.exponent + sampler.mixture.exponent
    }

    pub(crate) fn outputs(&self) -> usize {
        self.control_variates.len()
    }

    pub(crate) fn replicates(&self) -> usize {
        self.layout.replicates.len()
    }

    /// How many samples are tallied at once. Results depend on this, and on no other division of
    /// the work. A few thousand make the cost of merging small, and stay in the fastest cache.
    pub(crate) fn block_len(&self) -> u64 {
        /// The scores of a whole block of more outputs than this would take tens of megabytes.
        const MANY_OUTPUTS: usize = 1_024;
        match self.replicates() as u64 {
            0 => 4_096,
            replicates if self.outputs() > MANY_OUTPUTS => 32 * replicates,
            replicates => 128 * replicates,
        }
    }

    /// The samples that give each part of each replicate one turn. A mixture is unbiased only over
    /// a whole number of these.
    pub(crate) fn cycle_len(&self) -> u64 {
        (self.layout.width() * self.layout.cycle.len() * LANES).max(1) as u64
    }

    /// Where in the cube a sample fell, after every transform but that onto the domain, and about
    /// what its score must be multiplied by to undo its weight.
    pub(crate) fn trace(&self, points: &dyn PointSet, axes: usize, sample: u64) -> (Vec<f64>, f64) {
        let grid = match &self.learned {
            Some(Learned::Grid(grid)) => Some(grid),
            Some(Learned::Mixture(mixture)) => mixture.grids.get(self.layout.part_of(sample)),
            _ => None,
        };
        let mut place = Vec::new();
        points.replay(axes, sample..sample + 1, |batch| {
            grid.iter().for_each(|grid| grid.apply(batch));
            place = batch.points(axes).point(0);
        });
        if self.method.is_smoothed() {
            place.iter_mut().for_each(|coordinate| *coordinate = smoothed(*coordinate));
        }
        let density = match &self.learned {
            Some(Learned::Mixture(mixture)) if grid.is_none() => mixture.plain_density_at(&place),
            Some(Learned::Mixture(mixture)) => mixture.density_at(&place),
            _ => self.density_at(&place),
        };
        (place, density)
    }

    /// Where a sample fell in open coordinates, if it was drawn in those and not in the cube.
    pub(crate) fn trace_in_the_open(
        &self,
        points: &dyn PointSet,
        sides: &[Axis],
        sample: u64,
    ) -> Option<Vec<f64>> {
        let in_the_cube = |axes: usize| {
            let mut place = Vec::new();
            points.replay(axes, sample..sample + 1, |batch| place = batch.points(axes).point(0));
            Cloud::of_points(axes, &[place])
        };
        let cloud = match self.learned.as_ref()? {
            Learned::Peaks(sampler) => {
                let run = (self.layout.part_of(sample), 1);
                sampler.draw(&in_the_cube(sides.len() + 1), [run].into_iter())
            }
            Learned::Rotation(frame) => Rotation::placed(frame, sides, in_the_cube(sides.len())),
            _ => return None,
        };
        Some(cloud.point(0))
    }

    /// The logarithms of its density and of that of plain points, at a point in open coordinates.
    pub(crate) fn ln_densities(&self, sides: &[Axis], point: &[f64]) -> [f64; 2] {
        let cloud = Cloud::of_points(point.len(), &[point]);
        let ln_plain = cloud.clone().close(sides).ln_plain;
        if let Some(Learned::Peaks(sampler)) = &self.learned {
            return [sampler.ln_densities(&cloud, ln_plain.clone())[0], ln_plain[0]];
        }
        let place = sides.iter().zip(point).map(|(side, &y)| side.in_the_cube(y));
        let place = Vec::from_iter(place.take(adapted_axes(sides.len())));
        // Weights above 1 are too rough to predict a score by.
        [ln_plain[0] + libm::log(self.density_at(&place).max(1.0)), ln_plain[0]]
    }

    /// How many times sparser than uniform points this stage's may be. Smoothing is counted on as
    /// many axes as it is ever chosen for.
    pub(crate) fn thinning(&self, dimension: usize) -> f64 {
        let middle = [0.0; MOST_SMOOTHED_AXES];
        match &self.learned {
            Some(Learned::Mixture(_)) => Mixture::PLAIN_DENSITY.recip(),
            _ => self.density_at(&middle[..dimension.min(MOST_SMOOTHED_AXES)]).recip(),
        }
    }

    /// About how many times denser than uniform points this stage's are at a place in the cube.
    pub(crate) fn density_at(&self, place: &[f64]) -> f64 {
        match &self.learned {
            Some(Learned::Grid(grid)) => grid.density_at(place),
            Some(Learned::Mixture(mixture)) => {
                mixture.density_at(place).max(Mixture::PLAIN_DENSITY)
            }
            Some(Learned::Peaks(sampler)) => sampler.density_at(place),
            Some(Learned::Rotation(frame)) => Rotation::density_at(frame, place),
            None if self.method.is_smoothed() => {
                Grid::density(place.iter().map(|&place| smoothing_slope_at(place)).product())
            }
            _ => 1.0,
        }
    }
}
