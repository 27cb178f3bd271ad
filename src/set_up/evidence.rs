//! What the stages before the measurement saw. It adds nothing to the value, but the result must agree
//! with it.

use super::{LN_ZERO, Normalisation, Samples, Target, adapted_axes};
use crate::accumulate::{Moments, Sums, Tail};
use crate::domain::{Axis, Block};
use crate::engine::{Measured, Pipeline, Plan};
use crate::math::{exp, ln, sort_by_key};
use crate::problem::Problem;
use crate::report::{AGREEMENT, ErrorBudget, Summary};

/// The most extremes from one stage: both sides of 16 outputs.
const PER_STAGE: usize = 32;
/// The most that are kept for an output, which is what a long set-up leaves.
const MOST_EXTREMES: usize = 128;
/// A search on the log target leaves each output this many for each density that may be sampled.
const PER_DENSITY: usize = 3;
/// Each of those would score this many times as much as the one before.
const FARTHER_OUT: f64 = 3.0;
/// An extreme is unexplained if it would lie this many times as far out as any sample of the measurement.
/// Short of that, it is the luck of the draw.
const BEYOND_REACH: f64 = 1.5;
/// The score that it would have is rough by up to this share, from the warp and from rough densities.
const SLACK: f64 = 0.5;
/// What it may add is cut to this many times the largest score, so that an error bar stays a number.
const LARGEST_SHORTFALL: f64 = 1e150;
/// Points that are this many times denser than plain ones at a feature are aimed at it, and will meet it.
const AIMED: f64 = 1.5;
/// Eight replicates are often skewed, and their interval is widened by this.
const CAUTION: f64 = 1.5;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Evidence {
    /// A list for each output, or none.
    pub extremes: Vec<Vec<Extreme>>,
    /// In the order of their outputs.
    features: Vec<Feature>,
    /// For each output, the least and the most that other estimates allow, in the integral's units.
    /// Empty until there is one.
    pub bounds: Vec<[f64; 2]>,
}

/// One of the largest values that the set-up met. It is kept in logarithms, since it may lie far beyond
/// the range of floats.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Extreme {
    /// In unconstrained coordinates.
    pub point: Vec<f64>,
    /// The integrand on the cube is `constant` + `sign` × e^`ln_size`. The sign is 0 if it is not known.
    pub constant: f64,
    pub sign: f64,
    pub ln_size: f64,
    /// The logarithm of that size times the volume that the point stands for.
    pub ln_mass: f64,
}

/// A small feature that the measurement may miss without a sign, since its values lie within the range of
/// the rest of the integrand.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Feature {
    pub output: usize,
    /// In unconstrained coordinates.
    pub point: Vec<f64>,
    /// How far it stands out from its surroundings, in units of 2^`exponent`.
    pub jump: f64,
    pub exponent: i32,
    /// The share of the cube that it stands for.
    pub volume: f64,
}

/// A sample that may become an [`Extreme`].
pub(crate) struct Nominee {
    pub output: usize,
    pub sample: u64,
    pub score: f64,
    /// What it added to the sum of its stage's scores.
    pub deviation: f64,
    /// The higher, the sooner it is kept.
    pub rank: f64,
}

impl Extreme {
    /// Its distance from another constant, in units of e^`ln_unit`. It is zero if the sign is not known.
    pub(crate) fn above(&self, constant: f64, ln_unit: f64) -> f64 {
        match self.sign {
            0.0 => 0.0,
            sign => sign * exp(self.ln_size - ln_unit) + (self.constant - constant),
        }
    }

    /// Its score under a plan, as a part that has its sign and a part from the change of constant.
    fn score(&self, plan: &Plan, output: usize) -> [f64; 2] {
        let ln_density = plan.ln_density(&self.point);
        let shift = match self.constant - plan.control_variate.constants[output] {
            0.0 => 0.0,
            shift => shift * exp(-ln_density),
        };
        [exp(self.ln_size - plan.ln_unit() - ln_density).min(f64::MAX / 4.0), shift]
    }

    /// The least size that this score can have.
    pub(crate) fn size_as_score(&self, plan: &Plan, output: usize) -> f64 {
        let [size, shift] = self.score(plan, output);
        if self.sign == 0.0 { (size - shift.abs()).abs() } else { (self.sign * size + shift).abs() }
    }

    /// What the mean score may lack if the measurement does not confirm this: what it would have added
    /// there, but no more than its mass.
    fn unexplained(&self, &Measured { plan, sums, output, .. }: &Measured) -> f64 {
        let (moments, [size, shift]) = (&sums.outputs[output], self.score(plan, output));
        let (mean, size) =
            (moments.mean(sums.count), size.min(LARGEST_SHORTFALL * moments.largest().max(1.0)));
        let excess = |sign: f64| {
            let score = sign * size + shift;
            let reach = if score > mean { moments.max - mean } else { mean - moments.min };
            let distance = (score - mean).abs();
            if distance - SLACK * size > BEYOND_REACH * reach { distance } else { 0.0 }
        };
        let excess =
            if self.sign == 0.0 { excess(1.0).min(excess(-1.0)) } else { excess(self.sign) };
        exp(self.ln_mass - plan.ln_unit()).min(excess / sums.count as f64)
    }
}

impl Feature {
    /// Its jump as a score of a plan's points, unless they are aimed at it.
    pub(crate) fn score(&self, plan: &Plan) -> f64 {
        let density = exp(plan.ln_density(&self.point));
        if density < AIMED {
            libm::scalbn(self.jump / density, self.exponent - plan.exponent)
        } else {
            0.0
        }
    }
}

impl Evidence {
    pub(crate) fn add_features(&mut self, features: impl IntoIterator<Item = Feature>) {
        self.features.extend(features);
        sort_by_key(&mut self.features, |own| own.output as f64);
    }

    pub(crate) fn features(&self, output: usize) -> impl Iterator<Item = &Feature> {
        let first = self.features.partition_point(|own| own.output < output);
        self.features[first..].iter().take_while(move |own| own.output == output)
    }

    /// Keeps the extremes of a stage of the set-up.
    pub(super) fn add_samples(&mut self, Samples { pipeline, values, scores, .. }: &Samples) {
        let (count, mut nominees) = (pipeline.stage.len, Vec::new());
        for (output, row) in scores.iter().enumerate() {
            let Ok(moments) = Moments::of(row) else { continue };
            nominees.extend(lowest_and_highest(output, &moments, count, |_, score| {
                row.iter().position(|&own| own == score).map(|sample| sample as u64)
            }));
        }
        self.add(pipeline, values, count, nominees);
    }

    /// Keeps those of a measurement that is given up for a better one.
    pub(crate) fn add_sums(&mut self, pipeline: &Pipeline, sums: &Sums) {
        let nominees = sums.outputs.iter().enumerate().flat_map(|(output, moments)| {
            lowest_and_highest(output, moments, sums.count, |tail, _| {
                tail.scores.first().map(|_| tail.farthest)
            })
        });
        self.add(pipeline, &[], sums.count, nominees.collect());
    }

    /// Keeps the first few nominees among `count` samples, whose `values` may no longer be known.
    pub(crate) fn add(
        &mut self,
        pipeline: &Pipeline,
        values: &[Vec<f64>],
        count: u64,
        mut nominees: Vec<Nominee>,
    ) {
        let (plan, problem) = (&pipeline.stage.plan, pipeline.problem);
        let sides = &problem.axes[..kept_axes(&problem.axes)];
        sort_by_key(&mut nominees, |own| -own.rank);
        for Nominee { output, sample, score, deviation, .. } in nominees.into_iter().take(PER_STAGE)
        {
            let point = Vec::from_iter(
                pipeline
                    .point(sample)
                    .into_iter()
                    .zip(sides)
                    .map(|(x, side)| side.unconstrained(x)),
            );
            let constant = plan.control_variate.constants[output];
            let ln_size = match values.get(output) {
                Some(row) => {
                    problem.scale.ln_distance(row[sample as usize], constant)
                        + ln_plain_weight(sides, &point)
                }
                None => ln(score.abs()) + plan.ln_unit() + plan.ln_density(&point),
            };
            let ln_mass = ln(deviation / count as f64) + plan.ln_unit();
            self.keep(output, Extreme { point, constant, sign: score.signum(), ln_size, ln_mass });
        }
    }

    fn keep(&mut self, output: usize, extreme: Extreme) {
        // A value that a transform has stood in for is no evidence.
        if extreme.ln_size.is_nan() || extreme.ln_size == f64::INFINITY {
            return;
        }
        self.extremes.resize(self.extremes.len().max(output + 1), Vec::new());
        let own = &mut self.extremes[output];
        own.drain(..usize::from(own.len() == MOST_EXTREMES));
        own.push(extreme);
    }

    /// Keeps the visits that could cost most to `count` plain points, or to as many from the target's proposal.
    pub(super) fn add_visits(&mut self, target: &Target, count: u64) {
        let (visits, ln_count) = (&target.visits, ln(count as f64));
        let ln_plain = visits.block().1.ln_plain;
        for ln_densities in [&ln_plain, &target.ln_proposals] {
            for (output, &constant) in target.constants.iter().enumerate() {
                let mut least_score = LN_ZERO / 2.0;
                for _ in 0..PER_DENSITY {
                    let all = visits.iter().zip(ln_densities).zip(&ln_plain);
                    let beyond = all.filter(|((own, density), _)| {
                        own.ln_densities[output] - *density > least_score
                    });
                    let risks = beyond.map(|((own, &density), plain)| {
                        (own.ln_risk(output, density, ln_count), own, density, plain)
                    });
                    let Some((_, worst, density, plain)) = risks.max_by(|a, b| a.0.total_cmp(&b.0))
                    else {
                        break;
                    };
                    let ln_target = worst.ln_densities[output];
                    let (ln_size, ln_mass) = (ln_target - plain, ln_target + worst.ln_volume);
                    let point = worst.point[..kept_axes(target.sides)].to_vec();
                    self.keep(output, Extreme { point, constant, sign: 0.0, ln_size, ln_mass });
                    least_score = ln_target - density + ln(FARTHER_OUT);
                }
            }
        }
    }

    pub(crate) fn of(&self, output: usize) -> impl Iterator<Item = &Extreme> {
        self.extremes.get(output).into_iter().flatten()
    }

    /// For each output, the sign of what its largest feature adds to the integral.
    pub(crate) fn directions(
        &self,
        problem: &Problem,
        Normalisation { medians, .. }: &Normalisation,
    ) -> Vec<f64> {
        let direction = |(output, &median)| {
            let gaps = self.of(output).map(|extreme| extreme.above(median, 0.0));
            let farthest = gaps.max_by(|a, b| a.abs().total_cmp(&b.abs()));
            farthest.unwrap_or(1.0).signum() * problem.volume.fraction.signum()
        };
        medians.iter().enumerate().map(direction).collect()
    }

    /// Keeps another estimate. One that missed a peak falls short with a small error bar, so it bounds
    /// the result from one side only, by the [`directions`](Self::directions).
    pub(crate) fn add_estimate(&mut self, summary: &Summary, directions: &[f64]) {
        self.bounds.resize(summary.outputs.len(), [f64::NEG_INFINITY, f64::INFINITY]);
        for (([least, most], estimated), &direction) in
            self.bounds.iter_mut().zip(&summary.outputs).zip(directions)
        {
            let (value, reach) =
                (estimated.estimate.value(), CAUTION * estimated.estimate.half_width(AGREEMENT));
            if direction > 0.0 {
                *least = least.max(value - reach);
            } else {
                *most = most.min(value + reach);
            }
        }
    }

    pub(crate) fn has_terms(&self) -> bool {
        !self.extremes.is_empty() || !self.features.is_empty()
    }

    /// Its term of the error budget: one sample of the largest feature, and the worst unexplained extreme.
    pub(crate) fn error_budget(&self, measured: &Measured) -> ErrorBudget {
        let features = self.features(measured.output);
        let scores = features.map(|own| own.score(measured.plan));
        let unexplained = self.of(measured.output).map(|extreme| extreme.unexplained(measured));
        ErrorBudget {
            unseen: scores.fold(0.0, f64::max) / measured.sums.count as f64,
            unexplained: unexplained.fold(0.0, f64::max),
            remainder: None,
        }
    }
}

/// The axes on which a point is kept. A rotation mixes all normal variables, and no grid has more than these.
fn kept_axes(sides: &[Axis]) -> usize {
    if sides[0].is_normal() { sides.len() } else { adapted_axes(sides.len()) }
}

/// The logarithm of the weight of a plain point, which is 1 unless a side is infinite.
fn ln_plain_weight(sides: &[Axis], point: &[f64]) -> f64 {
    if !sides.iter().any(Axis::is_infinite) {
        return 0.0;
    }
    let jacobians = Block::of_points(point.len(), &[point]).constrain(sides);
    jacobians.ln_jacobians[0] - jacobians.ln_plain[0]
}

/// An output's lowest and highest samples, as far as `find` knows which they were.
fn lowest_and_highest(
    output: usize,
    moments: &Moments,
    count: u64,
    find: impl Fn(&Tail, f64) -> Option<u64>,
) -> impl Iterator<Item = Nominee> {
    // A score of zero is the typical value, and no news.
    let sides = moments
        .tails
        .iter()
        .zip([moments.min, moments.max])
        .filter(|(_, score)| *score != 0.0 && moments.min < moments.max);
    sides.filter_map(move |(tail, score)| {
        let deviation = (score - moments.mean(count)).abs();
        let rank = deviation / moments.unit() / moments.squares.sqrt();
        Some(Nominee { output, sample: find(tail, score)?, score, deviation, rank })
    })
}
