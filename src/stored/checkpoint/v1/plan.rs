//! What a version-1 plan implies but does not store: its stages, its method and its centres.

use std::ops::Range;

use super::estimator::Estimator;
use super::{Plan, Settings, floats};
use crate::Error;
use crate::Method::{self, *};
use crate::run::soundness::possible;
use crate::simd::are_finite;

#[derive(Clone)]
pub(super) struct Stage {
    /// None for independent points.
    pub replicates: usize,
    pub samples: Range<u64>,
}

impl Stage {
    fn new(replicates: u64, len: u64) -> Self {
        Self { replicates: replicates as usize, samples: 0..len }
    }

    pub(super) fn block_len(&self) -> u64 {
        if self.replicates > 0 { 128 * self.replicates as u64 } else { 4_096 }
    }

    fn shard(self, (index, count): (u64, u64)) -> Self {
        let (len, block_len) = (self.samples.end, self.block_len());
        let blocks = u128::from(len.div_ceil(block_len));
        let at = |index: u64| (blocks * u128::from(index) / u128::from(count)) as u64 * block_len;
        Self { samples: at(index)..len.min(at(index + 1)), ..self }
    }
}

pub(super) struct Stages {
    /// The stage of the set-up that the run was in, if it was not yet measuring.
    pub set_up: Option<Stage>,
    /// This shard's part of the measurement.
    pub measurement: Stage,
}

fn floor_power_of_two(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

fn cost(stages: &[Stage]) -> u64 {
    stages.iter().map(|stage| stage.samples.end).sum()
}

impl Plan {
    fn candidates(&self, estimator: &Estimator) -> Vec<Method> {
        match (estimator.method, estimator.dimension()) {
            _ if self.available < 100 => vec![Independent],
            (Some(method), _) => vec![method],
            (None, 1) => vec![SmoothedLattice],
            _ if self.horizon < 4_096 => vec![Sobol],
            (None, ..=5) => vec![Vegas, Sobol, Lattice, SmoothedLattice],
            (None, ..=128) => vec![Vegas, Sobol, Lattice],
            (None, _) => vec![Vegas, Sobol],
        }
    }

    /// The candidate with the least loss.
    pub(super) fn method(&self, estimator: &Estimator) -> Method {
        let candidates = self.candidates(estimator);
        let best =
            floats(&self.losses).into_iter().zip(&candidates).min_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(candidates[0], |(_, method)| *method)
    }

    /// What was subtracted from each output.
    pub(super) fn centres(&self, method: Method, outputs: usize) -> Vec<f64> {
        let centre = |&[low, median, high]: &[f64; 3]| {
            if method != Vegas || high - low <= median.abs() / 100.0 { median } else { 0.0 }
        };
        let mut centres = Vec::from_iter(floats(&self.probed).as_chunks().0.iter().map(centre));
        centres.resize(outputs, 0.0);
        centres
    }

    /// The probe, the training rounds and the pilots.
    fn set_up(&self, estimator: &Estimator) -> [Vec<Stage>; 3] {
        let (candidates, axes) = (self.candidates(estimator), estimator.dimension() as u64);
        let probes = usize::from(candidates != [Independent] && !estimator.has_infinite_side);
        let probe = if axes > 1 && self.available > 500 { 7 } else { 3 };
        let (rounds, least) = match candidates[..] {
            _ if estimator.has_map => (0, 0),
            [Vegas] => (12, 0),
            [Vegas, ..] => (6, if self.horizon < 8_192 { 128 } else { 256 }),
            _ => (0, 0),
        };
        let most = 8_192 * floor_power_of_two(axes / 8).min(4);
        let round = floor_power_of_two(self.horizon / 64).clamp(least, most);
        let pilot = 8 * floor_power_of_two(self.horizon.min(1 << 21) / 512).max(16);
        [
            vec![Stage::new(0, probe); probes],
            vec![Stage::new(0, round); if round < axes.clamp(32, 1_024) { 0 } else { rounds }],
            vec![Stage::new(8, pilot); if candidates.len() > 1 { candidates.len() } else { 0 }],
        ]
    }

    /// Refuses a plan that no run with these sound settings could have reached.
    pub(super) fn stages(
        &self,
        estimator: &Estimator,
        outputs: usize,
        settings: &Settings,
    ) -> Result<Stages, Error> {
        let (kinds, done) = (self.set_up(estimator), self.stages_done);
        let ([probes, rounds, _], set_up) = (kinds.each_ref().map(Vec::len), kinds.concat());
        let (edges, axes) = (floats(&self.map_edges), estimator.dimension().min(1_024));
        // A run with a tolerance may have given up earlier set-ups.
        let begun = set_up.get(..done).and_then(|done| self.spent.checked_sub(cost(done)));
        let end = begun.and_then(|begun| begun.checked_add(self.available));
        possible(
            end.is_some_and(|end| end <= settings.budget)
                && (1..=self.available).contains(&self.horizon)
                && self.probed.len() == 3 * outputs * probes.min(done)
                && are_finite(&floats(&self.probed))
                && self.losses.len() == done.saturating_sub(probes + rounds)
                && [0, 2 * outputs].contains(&self.reference.len())
                && (edges.is_empty() || rounds > 0 && edges.len() == 64 * axes)
                && edges
                    .chunks(64)
                    .all(|axis| axis.is_sorted() && axis[0] == -1.0 && axis[63] <= 1.0),
            "plan",
        )?;

        let (planned, spent) = (self.available - cost(&set_up), self.spent + cost(&set_up[done..]));
        let left = settings.budget - spent;
        let measurement = if self.method(estimator) == Independent {
            Stage::new(0, left)
        } else {
            let points = floor_power_of_two(planned / if axes == 1 { 20 } else { 12 }).max(8);
            let replicates = planned / points;
            // An extended run gave each replicate eight points at a time.
            let step = replicates * if left > planned { 8 } else { points };
            Stage::new(replicates, left / step * step)
        };
        Ok(Stages {
            set_up: set_up.get(done).cloned(),
            measurement: measurement.shard(settings.shard),
        })
    }

    /// The least and the most that the VEGAS pilot allows. It may have missed a feature, so it only
    /// says how far at least the value lies from where scores of zero would put it.
    pub(super) fn bounds(&self, estimator: &Estimator, outputs: usize) -> Vec<[f64; 2]> {
        /// Student's 99.99% for eight replicates, and half as much again for their skew.
        const ERRORS: f64 = 12.0;
        let bounds = |(&[value, error], centre): (&[f64; 2], f64)| {
            let origin = estimator.volume.times(centre).rounded();
            let (least, most) = (value - ERRORS * error, value + ERRORS * error);
            [
                if least > origin { least } else { f64::NEG_INFINITY },
                if most < origin { most } else { f64::INFINITY },
            ]
        };
        let reference = floats(&self.reference);
        reference.as_chunks().0.iter().zip(self.centres(Vegas, outputs)).map(bounds).collect()
    }
}
