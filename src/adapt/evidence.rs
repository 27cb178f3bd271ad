//! What the stages before the measurement saw. It adds nothing to the value, but the result must
//! agree with it.

use std::f64::consts::LN_2;

use super::terrain::NOTHING;
use super::{Samples, Terrain, mean_size};
use crate::accumulate::{Moments, Sums, Tail};
use crate::math::{exp, ln};
use crate::points::PointSet;
use crate::report::{AGREEMENT, Summary};
use crate::stage::{Stage, adapted_axes};
use crate::transform::{Axis, Sampler};

/// The most witnesses from one stage: both sides of 16 outputs.
const PER_STAGE: usize = 32;
/// The most that are kept for each of those outputs, which is what a long set-up leaves.
const MOST_WITNESSES: usize = 128;
/// A smoothed stage leaves this many of an output's largest values.
const OUTER_VALUES: usize = 8;
/// An exploration leaves each output this many outliers for each density that may be sampled.
const OUTLIERS: usize = 3;
/// A witness is unconfirmed if it lies this many times as far out as any sample of the
/// measurement. Short of that, it is the luck of the draw.
const BEYOND_REACH: f64 = 1.5;
/// An outlier was sought out and not drawn, so it must lie this many times as far out.
const FAR_BEYOND_REACH: f64 = 3.0;
/// What an outlier may add is cut to this, so that an error bar stays a number.
const LARGEST_LACK: f64 = 1e150;
/// A density is rough by up to this share, from the warp and from the slope within a bin.
const SLACK: f64 = 0.5;
/// Eight replicates are often skewed, and their interval is widened by this.
const CAUTION: f64 = 1.5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    pub witnesses: Vec<Witness>,
    /// A list for each output, or none.
    pub outliers: Vec<Vec<Outlier>>,
    /// The places beside the cube's edges that are yet to be tested for jumps.
    pub outer_places: Vec<Vec<f64>>,
    /// For each output or for none, the largest jump that was found there.
    pub jumps: Vec<f64>,
    /// For each output, the least and the most that other estimates allow, in the integral's
    /// units. Empty until there is one.
    pub bounds: Vec<[f64; 2]>,
}

/// The farthest sample of a stage, on one side of one output.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Witness {
    pub output: usize,
    pub place: Vec<f64>,
    /// The integrand there, times the Jacobian of the domain.
    pub value: f64,
    /// How far off `value` may be, since it comes from a score and a rough density.
    pub slack: f64,
    /// What it added to its stage's mean score.
    pub mass: f64,
}

/// A witness in open coordinates and in logarithms, since it may lie far beyond the cube's floats.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Outlier {
    pub point: Vec<f64>,
    /// The logarithm of its distance from the `constant`, times the Jacobian.
    pub height: f64,
    pub constant: f64,
    /// The logarithm of the volume that it stands for.
    pub ln_volume: f64,
}

struct Candidate {
    output: usize,
    sample: u64,
    score: f64,
    /// From its stage's mean score.
    deviation: f64,
    /// The same, relative to the spread of its output.
    rank: f64,
}

impl Evidence {
    /// Remembers the extremes of a stage of the set-up.
    pub(crate) fn see_samples(&mut self, sides: &[Axis], samples: Samples) {
        let (Samples { stage, points, axes, scores }, mut candidates) = (samples, Vec::new());
        for (output, row) in scores.iter().enumerate() {
            let Ok(moments) = Moments::of(row) else { continue };
            candidates.extend(extremes(output, &moments, stage.len, |_, score| {
                row.iter().position(|&own| own == score).map(|sample| sample as u64)
            }));
        }
        self.add(stage, points, sides, stage.len, candidates);
        if stage.method.is_smoothed() {
            self.add(stage, points, sides, stage.len, outer_values(points, axes, scores));
        }
    }

    /// Remembers the extremes of a measurement that is given up for a better one.
    pub(crate) fn see_sums(
        &mut self,
        stage: &Stage,
        points: &dyn PointSet,
        sides: &[Axis],
        sums: &Sums,
    ) {
        let mut candidates = Vec::new();
        for (output, moments) in sums.outputs.iter().enumerate() {
            candidates.extend(extremes(output, moments, sums.count, |tail, _| {
                tail.scores.first().map(|_| tail.farthest)
            }));
        }
        self.add(stage, points, sides, sums.count, candidates);
    }

    /// Remembers the visits that `count` plain points, or samples of its mixture, have most to fear from.
    pub(crate) fn see_visits(&mut self, terrain: &Terrain, sampler: Option<&Sampler>, count: u64) {
        let (visits, ln_count) = (&terrain.visits, ln(count as f64));
        self.outliers.resize(terrain.constants.len(), Vec::new());
        let (cloud, closing) = visits.cloud();
        let mixed = sampler.map(|own| own.ln_densities(&cloud, closing.ln_plain.clone()));
        for ln_densities in [closing.ln_plain].into_iter().chain(mixed) {
            for (output, &constant) in terrain.constants.iter().enumerate() {
                // Each is the worst of those that are far less explained than the one before.
                let mut least_score = NOTHING / 2.0;
                for _ in 0..OUTLIERS {
                    let all = visits.iter().zip(ln_densities.iter().copied());
                    let beyond =
                        all.filter(|(own, density)| own.heights[output] - density > least_score);
                    let risks = beyond.map(|(own, density)| {
                        (own.ln_risk(output, density, ln_count), own, density)
                    });
                    let Some((_, worst, density)) = risks.max_by(|a, b| a.0.total_cmp(&b.0)) else {
                        break;
                    };
                    let (point, height) = (worst.point.to_vec(), worst.heights[output]);
                    self.outliers[output].push(Outlier {
                        point,
                        height,
                        constant,
                        ln_volume: worst.ln_volume,
                    });
                    least_score = height - density + ln(FAR_BEYOND_REACH);
                }
            }
        }
    }

    fn add(
        &mut self,
        stage: &Stage,
        points: &dyn PointSet,
        sides: &[Axis],
        count: u64,
        mut all: Vec<Candidate>,
    ) {
        all.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        for Candidate { output, sample, score, deviation, .. } in all.into_iter().take(PER_STAGE) {
            let constant = stage.control_variates[output];
            if let Some(point) = stage.trace_in_the_open(points, sides, sample) {
                let ln_density = stage.ln_densities(sides, &point)[0];
                let height = ln(score.abs()) + f64::from(stage.unit()) * LN_2 + ln_density;
                let ln_volume = -ln_density - ln(count as f64);
                self.outliers.resize(stage.outputs(), Vec::new());
                self.outliers[output].push(Outlier { point, height, constant, ln_volume });
                continue;
            }
            let (place, density) = stage.trace(points, adapted_axes(sides.len()), sample);
            let centred = score * density;
            let (value, slack) = (centred + constant, SLACK * centred.abs());
            let witness = Witness { output, place, value, slack, mass: deviation / count as f64 };
            self.witnesses.extend(value.is_finite().then_some(witness));
        }
        let most = MOST_WITNESSES * stage.outputs().min(PER_STAGE / 2);
        self.witnesses.drain(..self.witnesses.len().saturating_sub(most));
    }

    /// Whether an output's farthest witness lies above its `typical` value.
    pub(crate) fn points_up(&self, output: usize, typical: f64) -> bool {
        let gaps = self
            .witnesses
            .iter()
            .filter(|witness| witness.output == output)
            .map(|witness| witness.value - typical);
        gaps.max_by(|a, b| a.abs().total_cmp(&b.abs())).is_none_or(|gap| gap > 0.0)
    }

    /// Remembers another estimate. One that missed a peak falls short with a small error bar. So it
    /// bounds the result from one side only: `directions` holds the sign of each output's peaks.
    pub(crate) fn see_estimate(&mut self, summary: &Summary, directions: &[f64]) {
        self.bounds.resize(summary.readings.len(), [f64::NEG_INFINITY, f64::INFINITY]);
        for (([least, most], reading), &direction) in
            self.bounds.iter_mut().zip(&summary.readings).zip(directions)
        {
            let (value, reach) =
                (reading.estimate.value(), CAUTION * reading.estimate.half_width(AGREEMENT));
            if direction > 0.0 {
                *least = least.max(value - reach);
            } else {
                *most = most.min(value + reach);
            }
        }
    }

    /// The error in an output's mean score from a jump beside a bound, which `count` samples may miss.
    pub(crate) fn unseen(&self, stage: &Stage, output: usize, count: f64) -> f64 {
        let jump = self.jumps.get(output).filter(|_| stage.method.is_plain_sequence());
        jump.map_or(0.0, |jump| jump / count)
    }

    /// What an output's mean score may lack, going by the witnesses that the measurement does not
    /// confirm: what one would have added here, but no more than it added where it was seen.
    pub(crate) fn unconfirmed(
        &self,
        stage: &Stage,
        sides: &[Axis],
        output: usize,
        sums: &Sums,
    ) -> f64 {
        let moments = &sums.outputs[output];
        let mean = moments.mean(sums.count);
        let lack = |witness: &Witness| {
            // Weights above 1 are too rough to predict a score by.
            let density = stage.density_at(&witness.place).max(1.0);
            let score = (witness.value - stage.control_variates[output]) / density;
            let reach = if score > mean { moments.max - mean } else { mean - moments.min };
            let distance = (score - mean).abs() - witness.slack / density;
            let is_beyond = distance > BEYOND_REACH * reach;
            if is_beyond { witness.mass.min((score - mean).abs() / sums.count as f64) } else { 0.0 }
        };
        let lack_of_an_outlier = |outlier: &Outlier| {
            let [ln_density, ln_plain] = stage.ln_densities(sides, &outlier.point);
            let height = outlier.height - f64::from(stage.unit()) * LN_2;
            let shift = (outlier.constant - stage.control_variates[output]).abs();
            let score = exp(height - ln_density) - shift * exp(ln_plain - ln_density);
            let is_beyond = score > FAR_BEYOND_REACH * moments.largest();
            let lack = exp(height + outlier.ln_volume).min(score / sums.count as f64);
            if is_beyond { lack.min(LARGEST_LACK) } else { 0.0 }
        };
        let witnesses = self.witnesses.iter().filter(|witness| witness.output == output);
        let outliers = self.outliers.get(output).into_iter().flatten();
        witnesses.map(lack).chain(outliers.map(lack_of_an_outlier)).fold(0.0, f64::max)
    }
}

/// The samples of a smoothed stage with each output's largest values. They lie where no other stage
/// reaches, and their small weights hide them among the scores. Each stands for all that are larger too.
fn outer_values(points: &dyn PointSet, axes: usize, scores: &[Vec<f64>]) -> Vec<Candidate> {
    let mut weights = vec![1.0; scores[0].len()];
    points.replay(axes, 0..weights.len() as u64, |batch| {
        for axis in 0..axes {
            for (weight, s) in weights[batch.start as usize..].iter_mut().zip(batch.row(axis)) {
                *weight *= ((1.0 - s * s) * (1.0 - s * s)).max(f64::EPSILON);
            }
        }
    });
    let mut candidates = Vec::new();
    for (output, row) in scores.iter().enumerate() {
        let mut largest = [(0.0, 0); OUTER_VALUES];
        for (at, (score, weight)) in row.iter().zip(&weights).enumerate() {
            if score.abs() > largest[OUTER_VALUES - 1].0 * weight {
                largest[OUTER_VALUES - 1] = (score.abs() / weight, at);
                largest.sort_by(|a, b| b.0.total_cmp(&a.0));
            }
        }
        let (mut deviation, typical) = (0.0, mean_size(row));
        for &(value, at) in largest.iter().filter(|(value, _)| *value > 0.0) {
            deviation += row[at].abs();
            let (sample, score, rank) = (at as u64, row[at], value / typical);
            candidates.push(Candidate { output, sample, score, deviation, rank });
        }
    }
    candidates
}

/// An output's lowest and highest samples, as far as `find` knows which they were.
fn extremes(
    output: usize,
    moments: &Moments,
    count: u64,
    find: impl Fn(&Tail, f64) -> Option<u64>,
) -> impl Iterator<Item = Candidate> {
    // A score of zero is the typical value, and no news.
    let sides = moments
        .tails
        .iter()
        .zip([moments.min, moments.max])
        .filter(|(_, score)| *score != 0.0 && moments.min < moments.max);
    sides.filter_map(move |(tail, score)| {
        let deviation = (score - moments.mean(count)).abs();
        let rank = deviation / moments.unit() / moments.squares.sqrt();
        Some(Candidate { output, sample: find(tail, score)?, score, deviation, rank })
    })
}
