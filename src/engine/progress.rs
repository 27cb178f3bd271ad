//! How far a run has got: its counts, its next check, its estimate so far, and the results that it would
//! store.

use std::ops::Range;

use super::stopping::Verdict;
use super::{Driver, Measurement, Results, Stage, Stopping, accumulation};
use crate::accumulate::{Sums, Tally};
use crate::points::Layout;
use crate::report::{LEAST_TO_GROUP, Segment, Summary};
use crate::simd::LANES;
use crate::{Error, Status};

/// A stage's own estimate is shown once it has one sample for this many evaluations.
pub(super) const SHOWN_FROM: u64 = 16;

impl Driver<'_> {
    pub(crate) fn outputs(&self) -> usize {
        self.state.set_up.outputs
    }

    pub(super) fn budget(&self) -> u64 {
        self.state.budget(&self.settings)
    }

    /// The measurement and its current pass, unless the set-up is under way.
    fn measuring(&self) -> Option<(&Measurement, &Stage<'_>)> {
        Some((self.state.measurement.as_ref()?, &self.pipeline.as_ref()?.stage))
    }

    /// The samples of this pass that fall to this shard.
    pub(super) fn samples(&self) -> Range<u64> {
        let Some((_, stage)) = self.measuring().filter(|_| !self.problem.volume.is_zero()) else {
            return 0..0;
        };
        let (index, count) = self.settings.shard;
        if count == 1 || self.state.takeover.is_some() {
            return 0..stage.len;
        }
        let blocks = accumulation::part(&(0..stage.len.div_ceil(stage.block_len())), count, index);
        blocks.start * stage.block_len()..stage.len.min(blocks.end * stage.block_len())
    }

    pub(crate) fn evaluations(&self) -> u64 {
        self.state.spent + self.state.accumulation.count()
    }

    /// The samples of the measurement, over all its passes.
    pub(super) fn measured(&self) -> u64 {
        self.measuring().map_or(0, |(measurement, _)| self.evaluations() - measurement.start)
    }

    /// The samples that the estimate rests on.
    pub(super) fn counted(&self) -> u64 {
        self.sealed.iter().map(|segment| segment.tally.count()).sum::<u64>() + self.measured()
    }

    /// The measurement's next pass, if the budget has room for one.
    pub(super) fn next_pass(&self) -> Option<Measurement> {
        let measurement = self.state.measurement.as_ref()?;
        measurement.next_pass(self.budget() - self.state.spent - measurement.len())
    }

    pub(super) fn has_spent_its_budget(&self) -> bool {
        self.measuring().is_some()
            && self.state.accumulation.position() >= self.samples().end
            && self.next_pass().is_none()
    }

    /// The count of measured samples at which the tolerance is checked next.
    pub(super) fn next_check(&self) -> Option<u64> {
        let (tolerance, (measurement, stage)) = (self.settings.tolerance?, self.measuring()?);
        let &Measurement { start, replicates, first_point, .. } = measurement;
        if stage.plan.points.is_stratified {
            // Strata cover the domain only at the end of a pass, so they are checked as they double.
            return Some(replicates as u64 * (first_point + measurement.points()));
        }
        // A measurement smaller than its set-up could miss what the set-up saw.
        let mut least = tolerance.min_evaluations.saturating_sub(start).max(start);
        if let thinning @ 1.000_001.. = stage.plan.points.thinning {
            least = least.max((tolerance.min_evaluations as f64 * thinning) as u64);
        }
        Some(Stopping::first_check(self.round(), least).max(self.state.stopping.next_check))
    }

    /// The samples that fill each slot of each replicate once, if there are replicates.
    pub(super) fn round(&self) -> Option<u64> {
        let (&Measurement { replicates, .. }, stage) = self.measuring()?;
        (replicates > 0).then_some((replicates * stage.layout.slots.len().max(1) * LANES) as u64)
    }

    /// The tally of the measurement, over all its passes.
    pub(super) fn tally(&self) -> Result<Option<Tally>, Error> {
        let (Some(measurement), Some(pipeline)) = (&self.state.measurement, &self.pipeline) else {
            return Ok(None);
        };
        let mut own = self.state.accumulation.total(pipeline)?;
        if let (Some(Tally::Sums(sums)), 1..) = (&mut own, measurement.replicates) {
            sums.renumber(measurement.pass.start, measurement.replicates);
        }
        let Some(earlier) = &self.state.passes else { return Ok(own) };
        let mut all = earlier.clone();
        own.iter().for_each(|own| all.absorb(own));
        Ok(Some(all))
    }

    /// The measurement's samples so far.
    fn segment(&self) -> Result<Option<Segment>, Error> {
        let (Some(mut tally), Some((measurement, stage))) = (self.tally()?, self.measuring())
        else {
            return Ok(None);
        };
        // Until a pass over strata ends, its samples lie in clusters, one for each round.
        let is_clustered = stage.plan.points.is_stratified
            && (1..stage.len).contains(&self.state.accumulation.count());
        let cluster = if is_clustered { (stage.replicates() * LANES) as u64 } else { 1 };
        if let Tally::Sums(Sums { bins: Some(bins), .. }) = &mut tally {
            bins.settle();
            bins.largest.iter_mut().for_each(|largest| *largest *= cluster as f64);
        }
        let earlier = self.state.passes.as_ref().map_or(0, Tally::count);
        let counts = Layout::counts(tally.count() - earlier, stage.replicates());
        let counts = match measurement.replicates {
            0 => counts.collect(),
            _ => measurement.counts(counts),
        };
        let effective = tally.count() / if earlier == 0 { cluster } else { 1 };
        Ok(Some(stage.segment(self.problem, tally, counts, effective as f64)))
    }

    /// The estimate from all that counts, held against all that does not.
    pub(super) fn summary(&self) -> Result<Summary, Error> {
        let (problem, bounds) = (self.problem, &self.state.set_up.evidence.bounds);
        let first = self.state.takeover.map_or(0, |takeover| takeover.repeated);
        let set_ups =
            [first, self.evaluations().saturating_sub(first).saturating_sub(self.counted())];
        let (mut own, mut all) = (self.segment()?, self.sealed.clone());
        let segments = if all.is_empty() {
            own.as_mut_slice()
        } else {
            all.extend(own);
            &mut all
        };
        let mut summary =
            problem.scale.summary(problem, self.outputs(), segments, bounds, set_ups)?;
        // Too few samples for groups fill no block, so their scores are still at hand.
        if self.sealed.is_empty() && (1..LEAST_TO_GROUP).contains(&self.measured()) {
            summary.correlate(&self.state.accumulation.pending)?;
        }
        Ok(summary)
    }

    /// The best estimate so far.
    pub(crate) fn running_summary(&self) -> Result<Summary, Error> {
        let is_early = self.measured() <= (self.evaluations() - self.measured()) / SHOWN_FROM;
        let interim = || self.state.set_up.interim().or_else(|| self.interim.clone());
        let summary = is_early.then(interim).flatten().map_or_else(|| self.summary(), Ok)?;
        Ok(summary.ended(self.evaluations(), Status::Unfinished))
    }

    /// What any later revision of the sampling can go on from.
    pub(crate) fn results(&self) -> Results {
        let (evaluations, shards) = (self.evaluations(), self.settings.shard.1);
        let stopped_early =
            self.took_over_a_stop() || !self.has_spent_its_budget() && self.has_stopped();
        let remaining = match self.state.takeover {
            _ if self.problem.volume.is_zero() || self.has_spent_its_budget() || stopped_early => 0,
            None if shards > 1 && self.measuring().is_some() => {
                self.samples().end - self.state.accumulation.position()
            }
            None => ((self.budget() - evaluations) / shards).max(1),
            Some(takeover) => takeover.end - evaluations,
        };
        // Scores whose sum overflows fail the run, and are no result.
        let own = self.segment().ok().flatten();
        Results {
            evaluations,
            repeated: self.state.takeover.map_or(evaluations - self.measured(), |own| own.repeated),
            remaining,
            stopped_early,
            segments: self.sealed.iter().cloned().chain(own).collect(),
            bounds: self.state.set_up.evidence.bounds.clone(),
        }
    }

    pub(super) fn took_over_a_stop(&self) -> bool {
        self.state.takeover.is_some_and(|takeover| takeover.stopped_early)
    }

    /// Whether the run is at a check that ends it.
    fn has_stopped(&self) -> bool {
        let verdict = |tolerance| {
            let summary = &mut self.summary().ok()?;
            Some(self.state.stopping.clone().judge(tolerance, summary, self.counted(), true))
        };
        self.next_check().is_some_and(|check| self.measured() >= check)
            && matches!(
                self.settings.tolerance.as_ref().and_then(verdict),
                Some(Verdict::Done | Verdict::Unreachable)
            )
    }
}
