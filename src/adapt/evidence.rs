//! What the stages before the measurement saw. It adds nothing to the value, but the result must
//! agree with it.

use super::Samples;
use crate::accumulate::{Moments, Sums, Tail};
use crate::points::PointSet;
use crate::report::{AGREEMENT, Summary};
use crate::stage::Stage;

/// The most witnesses from one stage: both sides of four outputs.
const PER_STAGE: usize = 8;
/// The most that are kept, which is what a long set-up with one output leaves.
const MOST_WITNESSES: usize = 128;
/// A witness is unconfirmed if it lies this many times as far out as any sample of the
/// measurement. Short of that, it is the luck of the draw.
const BEYOND_REACH: f64 = 1.5;
/// A density is rough by up to this share, from the warp and from the slope within a bin.
const SLACK: f64 = 0.5;
/// Eight replicates are often skewed, and their interval is widened by this.
const CAUTION: f64 = 1.5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    pub witnesses: Vec<Witness>,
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
    pub(crate) fn see_samples(&mut self, Samples { stage, points, axes, scores }: Samples) {
        if !stage.is_traceable() {
            return;
        }
        let mut candidates = Vec::new();
        for (output, row) in scores.iter().enumerate() {
            let Ok(moments) = Moments::of(row) else { continue };
            candidates.extend(extremes(output, &moments, stage.len, |_, score| {
                row.iter().position(|&own| own == score).map(|sample| sample as u64)
            }));
        }
        self.add(stage, points, axes, stage.len, candidates);
        if let ([only], true) = (scores, stage.method.is_smoothed()) {
            self.add(stage, points, axes, stage.len, outer_values(points, axes, only));
        }
    }

    /// Remembers the extremes of a measurement that is given up for a better one.
    pub(crate) fn see_sums(
        &mut self,
        stage: &Stage,
        points: &dyn PointSet,
        axes: usize,
        sums: &Sums,
    ) {
        if !stage.is_traceable() {
            return;
        }
        let mut candidates = Vec::new();
        for (output, moments) in sums.outputs.iter().enumerate() {
            candidates.extend(extremes(output, moments, sums.count, |tail, _| {
                tail.scores.first().map(|_| tail.farthest)
            }));
        }
        self.add(stage, points, axes, sums.count, candidates);
    }

    fn add(
        &mut self,
        stage: &Stage,
        points: &dyn PointSet,
        axes: usize,
        count: u64,
        mut all: Vec<Candidate>,
    ) {
        all.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        for Candidate { output, sample, score, deviation, .. } in all.into_iter().take(PER_STAGE) {
            let (place, density) = stage.trace(points, axes, sample);
            let centred = score * density;
            let (value, slack) = (centred + stage.control_variates[output], SLACK * centred.abs());
            let witness = Witness { output, place, value, slack, mass: deviation / count as f64 };
            self.witnesses.extend(value.is_finite().then_some(witness));
        }
        self.witnesses.drain(..self.witnesses.len().saturating_sub(MOST_WITNESSES));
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

    /// What an output's mean score may lack, going by the witnesses that the measurement does not
    /// confirm: what one would have added here, but no more than it added where it was seen.
    pub(crate) fn unconfirmed(&self, stage: &Stage, output: usize, sums: &Sums) -> f64 {
        let moments = &sums.outputs[output];
        let mean = mean(moments, sums.count);
        let lack = |witness: &Witness| {
            // Weights above 1 are too rough to predict a score by.
            let density = stage.density_at(&witness.place).max(1.0);
            let score = (witness.value - stage.control_variates[output]) / density;
            let reach = if score > mean { moments.max - mean } else { mean - moments.min };
            let distance = (score - mean).abs() - witness.slack / density;
            let is_beyond = distance > BEYOND_REACH * reach;
            if is_beyond { witness.mass.min((score - mean).abs() / sums.count as f64) } else { 0.0 }
        };
        self.witnesses
            .iter()
            .filter(|witness| witness.output == output)
            .map(lack)
            .fold(0.0, f64::max)
    }
}

/// The samples of a smoothed stage with the largest values. They lie where no other stage reaches,
/// and their small weights hide them among the scores. Each stands for all that are larger too.
fn outer_values(points: &dyn PointSet, axes: usize, scores: &[f64]) -> Vec<Candidate> {
    let mut values: Vec<(f64, usize)> = scores.iter().map(|score| score.abs()).zip(0..).collect();
    points.replay(axes, 0..scores.len() as u64, |batch| {
        for axis in 0..axes {
            for ((value, _), s) in values[batch.start as usize..].iter_mut().zip(batch.row(axis)) {
                *value /= ((1.0 - s * s) * (1.0 - s * s)).max(f64::EPSILON);
            }
        }
    });
    let larger_first = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let largest = values.select_nth_unstable_by(PER_STAGE, larger_first).0;
    largest.sort_by(larger_first);
    let mut deviation = 0.0;
    let candidate = |&(rank, sample): &(f64, usize)| {
        deviation += scores[sample].abs();
        Candidate { output: 0, sample: sample as u64, score: scores[sample], deviation, rank }
    };
    largest.iter().filter(|(value, _)| *value > 0.0).map(candidate).collect()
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
        let deviation = (score - mean(moments, count)).abs();
        let rank = deviation / moments.unit() / moments.squares.sqrt();
        Some(Candidate { output, sample: find(tail, score)?, score, deviation, rank })
    })
}

fn mean(moments: &Moments, count: u64) -> f64 {
    moments.sum / count as f64 * moments.unit()
}
