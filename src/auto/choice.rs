//! The automatic choice: the error that each pilot promises at the full budget, and which wins.

use crate::Method;
use crate::engine::Stage;
use crate::report::Summary;
use crate::set_up::{Feature, SetUp};

const SHORTFALL: f64 = 6.0;
const LOST_WITHIN: f64 = 5.0;
const LOST: f64 = 1e4;

pub(super) struct Pilot {
    method: Method,
    /// For each output: its value, its error and its loss.
    outputs: Vec<[f64; 3]>,
}

impl Pilot {
    pub(super) fn new(
        set_up: &SetUp,
        stage: &Stage,
        summary: &Summary,
        isolated: &[(Feature, f64)],
        full_points: f64,
    ) -> Self {
        let points = (stage.len / stage.replicates() as u64) as f64;
        let volume = set_up.problem.volume.rounded();
        let is_map = matches!(stage.plan.method, Method::Vegas | Method::Peaks);
        let outputs = summary.outputs.iter().enumerate().map(|(output, estimated)| {
            let found =
                (estimated.estimate.value() - volume * set_up.normalisation.medians[output]).abs();
            let [error, mut independent] = estimated.scatter;
            let iso: f64 = isolated
                .iter()
                .map(|(own, volume)| {
                    own.score(stage.plan.ln_density(&own.point)) * own.jump * volume
                })
                .sum();
            let iso = (iso / stage.len as f64).sqrt() * volume.abs();
            let has_caveat = estimated.estimate.caveat().is_some();
            let mean = (estimated.estimate.value()
                - volume * stage.plan.control_variate.constants[output])
                .abs();
            let error = error.hypot(iso);
            let loss = if estimated.is_flat || has_caveat && found < LOST_WITHIN * error {
                LOST * if is_map {
                    1.0
                } else if stage.plan.method == Method::Sobol {
                    2.0
                } else {
                    3.0
                }
            } else {
                independent /= error;
                if stage.plan.points.is_half_defensive {
                    independent = (independent * independent
                        - (mean / error).powi(2) / stage.len as f64)
                        .sqrt();
                }
                let gain = libm::log(independent.max(1.0));
                let growth = (libm::log(full_points / points) / libm::log(points)).clamp(0.0, 1.0);
                libm::log(error.max(f64::MIN_POSITIVE)) + libm::log(points) / 2.0 - growth * gain
            };
            [estimated.estimate.value(), estimated.estimate.std_error(), loss]
        });
        Self { method: stage.plan.method, outputs: outputs.collect() }
    }
}

pub(super) fn choose(pilots: &[Pilot], directions: &[f64]) -> Option<Method> {
    let total_loss = |pilot: &Pilot| {
        let losses = pilot.outputs.iter().enumerate().map(|(output, &[value, error, loss])| {
            let others = pilots.iter().filter_map(|other| other.outputs.get(output));
            let mut gaps = others
                .map(|&[more, its_error, _]| ((more - value) * directions[output], its_error));
            let has_missed = gaps.any(|(gap, its_error)| gap > SHORTFALL * (error + its_error));
            if has_missed { loss.max(LOST) } else { loss }
        });
        losses.sum::<f64>()
    };
    pilots.iter().min_by(|a, b| total_loss(a).total_cmp(&total_loss(b))).map(|pilot| pilot.method)
}
