//! The automatic choice: how the pilots of the methods are judged.

use crate::Method;
use crate::points::Sequence;
use crate::report::{Reading, Summary};
use crate::stage::{Learned, MOST_SMOOTHED_AXES, Stage};

/// A pilot that falls short of another by this many errors has missed a peak.
const SHORTFALL: f64 = 6.0;
/// Smoothing costs a rough integrand much more than noise in a pilot can show.
const SMOOTHING_MARGIN: f64 = 0.4;
/// Fitted peaks take about twice the time of other points on a cheap integrand.
const COST_OF_PEAKS: f64 = 0.3;
/// A rotation's error comes from the tails of one variable, and falls far faster than a short pilot
/// shows.
const PROMISE_OF_A_ROTATION: f64 = -0.8;
/// Any sequence gains about e^this on a region. Of a gain within about the second number of that,
/// the third share is luck.
const GAIN_AT_A_JUMP: f64 = 0.4;
const WITHIN_LUCK: f64 = 1.3;
const LUCK: f64 = 0.7;
/// On a region a grid takes twice the time of plain points, and gains less as they grow. A lattice
/// may line up with a slanted edge, and then does far worse than its pilot.
const ON_A_REGION: (f64, f64) = (0.3, 0.2);
/// Smoothing that takes this much from a lattice's loss, a factor of 30, has tamed the boundary.
const TAMED: f64 = 3.5;
/// A map cannot do that to a singular corner, so it gains this much less than its pilot promises.
const MAP_BESIDE_TAMING: f64 = 1.2;
/// On a smooth integrand the odd Sobol scramble is far worse than the one on trial. This much of
/// its gain past the first factor of e is held against it, up to the limit that follows.
const SCRAMBLE_RISK: f64 = 0.8;
const MOST_SCRAMBLE_RISK: f64 = 1.8;
/// What a caveat adds to a loss. A trained map has seen much more than its pilot did.
const CAVEAT: f64 = 2.0;
const CAVEAT_OF_A_MAP: f64 = 0.5;
/// A pilot with a caveat whose value is under this many errors is lost.
const LOST_WITHIN: f64 = 5.0;
/// More than the logarithm of any error: a lost pilot ranks last, however small its error.
const LOST: f64 = 1e4;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Pilot {
    pub method: Method,
    /// For each output: its value, its error and its loss. Empty if it gave no estimate.
    pub outputs: Vec<[f64; 3]>,
}

impl Pilot {
    /// `origins` are the values that scores of zero would give. `points` is about how many each
    /// replicate of the measurement will have.
    pub(crate) fn new(
        stage: &Stage,
        summary: Option<&Summary>,
        origins: &[f64],
        points: f64,
    ) -> Self {
        let readings = summary.map_or(&[][..], |summary| &summary.readings);
        let is_uncentred = stage.control_variates.iter().all(|&centre| centre == 0.0);
        let outputs = readings.iter().zip(origins).map(|(reading, origin)| {
            let found = (reading.estimate.value() - origin).abs();
            [
                reading.estimate.value(),
                reading.estimate.std_error(),
                loss(stage, reading, found, is_uncentred, points),
            ]
        });
        Self { method: stage.method, outputs: outputs.collect() }
    }

    /// Adds what a pilot cannot show of an integrand that is mostly zero.
    pub(crate) fn allow_for_regions(&mut self) {
        let margin = match self.method {
            Method::Vegas => ON_A_REGION.0,
            Method::Lattice | Method::SmoothedLattice => ON_A_REGION.1,
            _ => 0.0,
        };
        self.outputs.iter_mut().for_each(|[_, _, loss]| *loss += margin);
    }
}

/// The logarithm of the error that a method promises at the full budget, up to a constant.
fn loss(stage: &Stage, reading: &Reading, found: f64, is_uncentred: bool, full_points: f64) -> f64 {
    let ([mut error, independent], is_map) =
        (reading.scatter, stage.learned.is_some() && stage.method != Method::Rotated);
    let has_caveat = reading.estimate.caveat().is_some();
    if reading.is_flat || has_caveat && found < LOST_WITHIN * error {
        // If all are lost, the map is the best hope, and then the all-rounder.
        return match stage.method {
            _ if is_map => LOST,
            Method::Sobol => 2.0 * LOST,
            _ => 3.0 * LOST,
        };
    }
    let mut independent = independent / error;
    if let Some(Learned::Mixture(_)) = stage.learned {
        // Half of the scores are zero by design, which is no part of the integrand's variance.
        let mean = if is_uncentred { reading.estimate.value() } else { found } / error;
        independent = (independent * independent - mean * mean / stage.len as f64).sqrt();
    }
    let luck = luck(libm::log(independent));
    (independent, error) = (independent / libm::exp(luck), error * libm::exp(luck));
    // The gain on independent points so far shows the rate of convergence, and so the gain to come.
    let (gain, points) = (libm::log(independent.max(1.0)), stage.planned_points as f64);
    let growth = (libm::log(full_points / points) / libm::log(points)).clamp(0.0, 1.0);
    let is_scrambled = stage.method.sequence() == Some(Sequence::Sobol);
    let risk = if is_scrambled {
        (SCRAMBLE_RISK * (gain - 1.0)).clamp(0.0, MOST_SCRAMBLE_RISK)
    } else {
        0.0
    };
    let doubt = if !has_caveat {
        0.0
    } else if is_map {
        CAVEAT_OF_A_MAP
    } else {
        CAVEAT
    };
    let margin = match &stage.learned {
        None if stage.method.is_smoothed() => SMOOTHING_MARGIN,
        Some(Learned::Peaks(_)) => COST_OF_PEAKS,
        Some(Learned::Rotation(frame)) if frame.centre.len() > MOST_SMOOTHED_AXES => {
            PROMISE_OF_A_ROTATION
        }
        _ => 0.0,
    };
    libm::log(error.max(f64::MIN_POSITIVE)) + libm::log(points) / 2.0 - growth * gain
        + risk
        + doubt
        + margin
}

/// The part of the logarithm of a pilot's gain on independent points that is likely to be luck. Their
/// own error is known well, and that of eight replicates only to a quarter.
fn luck(gain: f64) -> f64 {
    let surprise = (gain - GAIN_AT_A_JUMP) / WITHIN_LUCK;
    if surprise.is_finite() {
        LUCK * WITHIN_LUCK * surprise * libm::exp(-surprise * surprise)
    } else {
        0.0
    }
}

fn is_tamed(pilots: &[Pilot], output: usize) -> bool {
    let loss = |method| {
        let pilot = pilots.iter().find(|pilot| pilot.method == method)?;
        pilot.outputs.get(output).map(|&[_, _, loss]| loss)
    };
    let both = loss(Method::SmoothedLattice).zip(loss(Method::Lattice));
    both.is_some_and(|(smoothed, plain)| smoothed + TAMED < plain)
}

/// The method whose pilot promises most, among those that missed nothing that another found.
pub(crate) fn choose(pilots: &[Pilot], directions: &[f64]) -> Option<Method> {
    let total_loss = |pilot: &Pilot| {
        let losses = pilot.outputs.iter().enumerate().map(|(output, &[value, error, loss])| {
            let others = pilots.iter().filter_map(|other| other.outputs.get(output));
            let mut gaps = others
                .map(|&[more, its_error, _]| ((more - value) * directions[output], its_error));
            let has_missed = gaps.any(|(gap, its_error)| gap > SHORTFALL * (error + its_error));
            let is_outpaced = pilot.method == Method::Vegas && is_tamed(pilots, output);
            let loss = if is_outpaced { loss + MAP_BESIDE_TAMING } else { loss };
            if has_missed { loss.max(LOST) } else { loss }
        });
        losses.sum::<f64>()
    };
    let ranked = pilots.iter().filter(|pilot| !pilot.outputs.is_empty());
    ranked.min_by(|a, b| total_loss(a).total_cmp(&total_loss(b))).map(|pilot| pilot.method)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_loss_wins_unless_it_missed_what_another_found() {
        let pilot = |method, outputs: &[[f64; 3]]| Pilot { method, outputs: outputs.to_vec() };
        let pilots = |sobol: f64| {
            [
                pilot(Method::Lattice, &[]),
                pilot(Method::Vegas, &[[1.0, 1e-4, -9.0]]),
                pilot(Method::Sobol, &[[sobol, 1e-2, -4.0]]),
            ]
        };
        assert_eq!(choose(&pilots(1.01), &[1.0]), Some(Method::Vegas));
        assert_eq!(choose(&pilots(2.0), &[1.0]), Some(Method::Sobol));
        assert_eq!(choose(&pilots(2.0), &[-1.0]), Some(Method::Vegas));
    }

    #[test]
    fn smoothing_that_tames_the_boundary_wins_a_close_race() {
        let winner = |lattice: f64| {
            let losses = [
                (Method::Vegas, -2.3),
                (Method::Lattice, lattice),
                (Method::SmoothedLattice, -2.0),
            ];
            let pilots =
                losses.map(|(method, loss)| Pilot { method, outputs: vec![[1.0, 0.1, loss]] });
            choose(&pilots, &[1.0]).unwrap()
        };
        let expected = [Method::Vegas, Method::SmoothedLattice];
        assert_eq!([-1.0, 3.0].map(winner), expected);
    }
}
