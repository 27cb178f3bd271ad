//! Finished work that stands on its own, and the estimate that it gives.

use super::correlations::Correlations;
use super::extremes::{Dominance, Extremes};
use super::interval::Interval;
use super::scatter::Scatter;
use super::{Caveat, ErrorBudget, Estimate, OutputEstimate, Summary};
use crate::accumulate::{Hits, Moments, Tally};
use crate::domain::Volume;
use crate::math::hypot;
use crate::problem::Problem;
use crate::{Error, Method, PerOutput};

/// Replicates that agree this many times better than their extremes predict have resolved them.
const MOST_LUCK: f64 = 10.0;
/// Replicates that agree may hide six that would not have, once in 400 runs. That is the reach of
/// the widest interval, if its error is this many samples.
pub(crate) const SAMPLES_AT_A_JUMP: f64 = 1.5;

/// Beyond the outermost floats x⁻ᵖ hides p / (1 − p) times what was found on them: this, at p = 0.8.
const HIDDEN: f64 = 4.0;
/// A value is clear of zero if it is at least this many errors from it.
pub(crate) const CLEAR_OF_ZERO: f64 = 5.0;
/// An unexplained value that adds over this many times a measurement's own error contradicts it.
const CONTRADICTED: f64 = 2.0;

/// An output's value is `scale` × (its offset + its mean score), however the points were placed.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Segment {
    pub method: Method,
    /// Shards of one measurement have this in common, and add up replicate by replicate.
    pub design: u64,
    pub scale: Volume,
    pub offsets: PerOutput<f64>,
    /// The samples in each replicate. Empty for independent points.
    pub counts: Vec<u64>,
    pub tally: Tally,
    /// One for each output, or none.
    pub error_budgets: Vec<ErrorBudget>,
    /// As in its plan's [`Design`](crate::engine::Design).
    pub is_half_defensive: bool,
}

impl Segment {
    /// Adds `other`, if they are independent points of one kind or shards of one measurement.
    pub(crate) fn absorb(&mut self, other: &Self) -> bool {
        let is_alike = (self.scale, &self.offsets) == (other.scale, &other.offsets)
            && self.counts.len() == other.counts.len()
            && (self.counts.is_empty() || self.design == other.design);
        if is_alike {
            self.tally.absorb(&other.tally);
            self.counts.iter_mut().zip(&other.counts).for_each(|(own, other)| *own += other);
            self.error_budgets
                .iter_mut()
                .zip(&other.error_budgets)
                .for_each(|(own, other)| own.absorb(other));
        }
        is_alike
    }

    /// How many samples an output that had only one value had it in.
    pub(super) fn agreeing(&self, output: usize) -> u64 {
        let remainder = self.error_budgets.get(output).and_then(|budget| budget.remainder);
        self.tally.count().saturating_add(remainder.map_or(0, |remainder| remainder.agreeing))
    }

    pub(super) fn summary(&self, problem: &Problem) -> Result<Summary, Error> {
        let sums = match &self.tally {
            Tally::Hits(hits) => return self.darts(hits),
            Tally::Sums(sums) => sums,
        };
        let (mut outputs, mut scatters) = (Vec::with_capacity(sums.outputs.len()), Vec::new());
        for (output, moments) in sums.outputs.iter().enumerate() {
            let scatter = Scatter::new(moments, sums.count, &self.counts);
            let estimated = self.estimated(problem, output, moments, &scatter)?;
            if sums.outputs.len() > 1 {
                let sampled_share =
                    self.scaled(moments, scatter.error) / estimated.estimate.std_error;
                scatters.push((scatter, sampled_share));
            }
            outputs.push(estimated);
        }
        let bins = self.bins(sums)?;
        Ok(Summary { outputs, correlations: Correlations::of(sums, &scatters), bins })
    }

    fn darts(&self, hits: &Hits) -> Result<Summary, Error> {
        let darts = hits.darts as f64;
        let [above, below] = hits.shares().map(|share| share.unwrap_or(0.0));
        let value = self.scale.times(self.offsets[0] + (above - below)).to_f64()?;
        let variance = (above + below - (above - below) * (above - below)).max(0.0);
        // Darts that all agree are no proof: allow for one that would not have.
        let error = (variance / (darts - 1.0)).sqrt().max(darts.recip());
        let rounding = f64::EPSILON * value.abs();
        let std_error = match hits.darts {
            1 => f64::INFINITY,
            _ => hypot(self.scale.times(error).rounded(), rounding).max(0f64.next_up()),
        };
        let estimate = Estimate {
            interval: Interval::Binomial { hits: *hits, area: self.scale.rounded() },
            caveat: (above + below == 0.0).then_some(Caveat::OnlyZeros),
            ..Estimate::new(value, std_error, self.method)
        };
        let outputs = vec![OutputEstimate { floor: rounding, ..OutputEstimate::of(estimate) }];
        Ok(Summary::of(outputs))
    }

    /// The size in the integral's units of an `amount` in the unit of the moments.
    fn scaled(&self, moments: &Moments, amount: f64) -> f64 {
        let scaled = self.scale.times(moments.unit()).times(amount);
        if amount.is_finite() { scaled.rounded().abs() } else { amount }
    }

    fn estimated(
        &self,
        problem: &Problem,
        output: usize,
        moments: &Moments,
        scatter: &Scatter,
    ) -> Result<OutputEstimate, Error> {
        let (offset, unit, mean) = (self.offsets[output], moments.unit(), scatter.mean);
        let budget = self.error_budgets.get(output).copied().unwrap_or_default();
        let (count, remainder) = (self.tally.count() as f64, budget.remainder);
        let varies =
            moments.min < moments.max || remainder.is_some_and(|remainder| remainder.agreeing == 0);
        let value = match offset {
            0.0 => self.scale.times(unit).times(mean),
            _ => self.scale.times(offset + mean * unit),
        };
        let may_lack = scatter.error * unit + budget.unseen + budget.unexplained;
        let (value, is_lost) = match value.to_f64() {
            // In a long list, such as of powers, outputs may fade to nothing. That spoils no other.
            Err(Error::Underflow) if self.offsets.len() > 1 => (0.0, false),
            // A value that is this uncertain may be tiny only because the samples missed.
            Err(Error::Underflow) if CLEAR_OF_ZERO * may_lack > (offset + mean * unit).abs() => {
                (0.0, true)
            }
            value => (value?, false),
        };

        let root_mean_square = (mean * mean + moments.squares / count).sqrt();
        let size = self.scaled(moments, root_mean_square).min(f64::MAX) * problem.epsilon
            + self.scale.times(offset).times(problem.epsilon).rounded().abs();
        let rounding = match remainder {
            Some(remainder) => self.scale.times(remainder.floor).rounded().abs(),
            None => size * (problem.axes.len().max(1) as f64).sqrt(),
        };
        let unresolved = self.scaled(moments, HIDDEN * moments.outermost / count);
        let mut sampling = self.scaled(moments, scatter.error);
        let (mut degrees_of_freedom, mut dominance) = (scatter.degrees_of_freedom, Dominance::None);
        if sampling > rounding
            && varies
            && remainder.is_none_or(|own| moments.largest() > own.expected)
        {
            let extremes = Extremes::new(
                moments,
                mean,
                count,
                scatter.deviations.len(),
                self.is_half_defensive,
            );
            dominance = extremes.dominance;
            if scatter.is_lopsided && sampling > unresolved {
                dominance = Dominance::Clear;
            }
            // On a line, replicates may all put the same number of points between two jumps.
            let is_line = problem.axes.len() == 1 && !scatter.deviations.is_empty();
            let floors = [
                extremes.error_of_replicates,
                if is_line { SAMPLES_AT_A_JUMP * extremes.one_sample } else { 0.0 },
            ];
            let plausible = floors.into_iter().filter(|&floor| floor < MOST_LUCK * scatter.error);
            sampling = self.scaled(moments, plausible.fold(scatter.error, f64::max));
            if scatter.deviations.is_empty() {
                degrees_of_freedom = degrees_of_freedom.min(extremes.effective_samples.max(1.0));
            }
        }

        let [unseen, unexplained] =
            [budget.unseen, budget.unexplained].map(|mean| self.scale.times(mean).rounded().abs());
        if unseen > sampling {
            // A few samples that dominate are within the allowance, which is no estimate.
            (dominance, degrees_of_freedom) =
                (Dominance::None, degrees_of_freedom.max(scatter.deviations.len() as f64 - 1.0));
        }
        let own_error = hypot(sampling, rounding + unresolved + unseen);
        let mut std_error = own_error + unexplained;
        if value != 0.0 || varies || mean != 0.0 {
            std_error = std_error.max(0f64.next_up());
        }
        let is_too_steep = is_too_steep(unresolved, value, sampling, rounding, problem.epsilon);
        let caveat = match dominance {
            _ if unexplained > CONTRADICTED * own_error => Some(Caveat::StagesDisagree),
            _ if !varies && mean == 0.0 && offset == 0.0 => Some(Caveat::OnlyZeros),
            Dominance::None if !is_lost => remainder
                .and_then(|remainder| remainder.caveat)
                .or(is_too_steep.then_some(Caveat::UnresolvedBound)),
            _ => Some(Caveat::FewSamplesDominate),
        };
        let estimate = Estimate {
            interval: Interval::Student { degrees_of_freedom },
            caveat,
            ..Estimate::new(value, std_error, self.method)
        };
        let independent = self.scaled(moments, moments.squares.sqrt() / count);
        Ok(OutputEstimate {
            estimate,
            floor: rounding + if unresolved > sampling { unresolved } else { 0.0 },
            is_flat: !varies,
            is_borderline: dominance == Dominance::Borderline
                && caveat == Some(Caveat::FewSamplesDominate)
                && !is_too_steep
                && remainder.is_none_or(|remainder| remainder.caveat.is_none()),
            scatter: [
                hypot(self.scaled(moments, scatter.error), rounding + unresolved),
                independent,
            ],
        })
    }
}

/// Whether what is `unresolved` at a bound takes a power of x below about −¾, and shows beside the
/// other errors: a tenth of the sampling error, and three digits above the rounding.
fn is_too_steep(unresolved: f64, value: f64, sampling: f64, rounding: f64, epsilon: f64) -> bool {
    unresolved
        > (2.0 * epsilon.sqrt().sqrt() * value.abs()).max(sampling / 10.0).max(rounding * 1e3)
}
