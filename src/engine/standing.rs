//! Where a run stands: its counts, its estimate so far, and the results that it would store.

use std::ops::Range;

use super::measurement::Measurement;
use super::stopping::Verdict;
use super::{Driver, Phase, Results, accumulation};
use crate::accumulate::{Sums, Tally};
use crate::points::Layout;
use crate::report::{Doubt, LEAST_TO_GROUP, Segment, Summary};
use crate::simd::LANES;
use crate::stage::Learned;
use crate::transform::Volume;
use crate::{Error, Status};

/// A stage's own estimate is shown once it has this share of the evaluations before it.
const GROWN_UP: u64 = 16;

impl Driver<'_> {
    pub(crate) fn outputs(&self) -> usize {
        self.state.schedule.outputs
    }

    pub(super) fn budget(&self) -> u64 {
        self.state.budget(&self.settings)
    }

    /// The samples of this stage that fall to this shard. Every shard repeats the set-up.
    pub(super) fn samples(&self) -> Range<u64> {
        let (stage, (index, count)) = (&self.pipeline.stage, self.settings.shard);
        if self.problem.volume.is_zero() {
            return 0..0;
        }
        if !stage.is_measurement || count == 1 || self.state.takeover.is_some() {
            return 0..stage.len;
        }
        let blocks = accumulation::part(&(0..stage.len.div_ceil(stage.block_len())), count, index);
        blocks.start * stage.block_len()..stage.len.min(blocks.end * stage.block_len())
    }

    pub(crate) fn evaluations(&self) -> u64 {
        self.state.schedule.spent + self.state.accumulation.count()
    }

    /// The samples of this stage, over all its passes.
    pub(super) fn measured(&self) -> u64 {
        self.evaluations() - self.state.schedule.stage_start
    }

    /// The samples that the estimate rests on.
    pub(super) fn counted(&self) -> u64 {
        self.sealed.iter().map(|segment| segment.tally.count()).sum::<u64>() + self.measured()
    }

    pub(super) fn has_spent_its_budget(&self) -> bool {
        self.pipeline.stage.is_measurement
            && self.state.accumulation.position() >= self.samples().end
            && self.state.schedule.next_pass(self.budget()).is_none()
    }

    /// The measurement, if it is under way and has replicates that passes can extend.
    fn replicated(&self) -> Option<&Measurement> {
        self.state.schedule.measurement().filter(|measurement| measurement.replicates > 0)
    }

    /// The tally of this stage, over all its passes.
    pub(super) fn tally(&self) -> Result<Option<Tally>, Error> {
        let mut own = self.state.accumulation.total(&self.pipeline)?;
        if let (Some(Tally::Sums(sums)), Some(measurement)) = (&mut own, self.replicated()) {
            sums.renumber(measurement.pass.start, measurement.replicates);
        }
        let Some(mut all) = self.state.passes.clone() else { return Ok(own) };
        own.iter().for_each(|own| all.absorb(own));
        Ok(Some(all))
    }

    /// This stage's samples so far.
    pub(super) fn segment(&self) -> Result<Option<Segment>, Error> {
        if self.state.schedule.is_exploring() {
            return Ok(None);
        }
        let Some(mut tally) = self.tally()? else { return Ok(None) };
        let (stage, schedule) = (&self.pipeline.stage, &self.state.schedule);
        if let Tally::Sums(Sums { bins: Some(bins), .. }) = &mut tally {
            bins.settle();
            // Until a pass over cells ends, a whole round of samples lands in a bin or misses it.
            if stage.cells().is_some() && (1..stage.len).contains(&self.state.accumulation.count())
            {
                let clump = (stage.replicates() * LANES) as f64;
                bins.largest.iter_mut().for_each(|largest| *largest *= clump);
            }
        }
        let earlier = self.state.passes.as_ref().map_or(0, Tally::count);
        let counts = Layout::counts(tally.count() - earlier, stage.replicates());
        let counts = match self.replicated() {
            Some(measurement) => measurement.counts(counts),
            None => counts.collect(),
        };
        if let (Some(survey), Some(control)) = (&schedule.survey, stage.cells()) {
            // Until a first pass ends, its samples lie in clumps, one for each round.
            let is_clumped = earlier == 0 && tally.count() < stage.len;
            let spread =
                tally.count() / if is_clumped { (stage.replicates() * LANES) as u64 } else { 1 };
            let found = |output: usize| match &tally {
                Tally::Sums(sums) => sums.outputs[output].mean(sums.count),
                Tally::Hits(_) => 0.0,
            };
            let doubt = |output| survey.doubt(control, output, spread as f64, found(output));
            let (doubts, offsets) =
                ((0..stage.outputs()).map(doubt).collect(), control.integrals.clone());
            let (method, design, scale) = (stage.method, stage.key, control.line.scale());
            return Ok(Some(Segment { method, design, scale, offsets, counts, tally, doubts }));
        }
        let doubts = match &tally {
            Tally::Sums(sums) if self.problem.has_set_up() => {
                let doubt = |output: usize| Doubt {
                    unseen: schedule
                        .training
                        .unseen(stage, output, sums.count as f64)
                        .max(schedule.evidence.unseen(stage, output, sums.count as f64)),
                    witnessed: schedule.evidence.unconfirmed(
                        stage,
                        &self.problem.axes,
                        output,
                        sums,
                    ),
                    remainder: None,
                };
                let doubt = |output: usize| match (&schedule.findings, &stage.learned) {
                    (Some(findings), Some(Learned::Peaks(sampler))) => {
                        findings.add_to(doubt(output), sampler, stage.unit(), output, sums)
                    }
                    _ => doubt(output),
                };
                (0..stage.outputs()).map(doubt).collect()
            }
            _ => Vec::new(),
        };
        let baseline = self.problem.darts.map_or(0.0, |darts| darts.baseline);
        let offsets = stage.control_variates.iter().map(|constant| constant + baseline).collect();
        Ok(Some(Segment {
            method: stage.method,
            design: stage.key,
            scale: Volume {
                exponent: self.problem.volume.exponent + stage.unit(),
                ..self.problem.volume
            },
            offsets,
            counts,
            tally,
            doubts,
        }))
    }

    /// The estimate from this stage's samples alone.
    pub(super) fn own_summary(&self) -> Result<Summary, Error> {
        Summary::new(self.problem, self.outputs(), self.segment()?.as_slice(), &[], [0; 2])
    }

    /// The estimate from all that counts, held against all that does not.
    pub(super) fn summary(&self) -> Result<Summary, Error> {
        let (problem, bounds) = (self.problem, &self.state.schedule.evidence.bounds);
        let first = self.state.takeover.map_or(0, |takeover| takeover.repeated);
        let set_ups =
            [first, self.evaluations().saturating_sub(first).saturating_sub(self.counted())];
        if problem.is_ln {
            return Summary::of_logarithm(problem, self.segments()?, set_ups);
        }
        if self.sealed.is_empty() {
            let own = self.segment()?;
            let mut summary =
                Summary::new(problem, self.outputs(), own.as_slice(), bounds, set_ups)?;
            // Too few samples for groups fill no block, so their scores are still at hand.
            if own.is_some_and(|own| own.tally.count() < LEAST_TO_GROUP) {
                summary.correlate(&self.state.accumulation.pending)?;
            }
            return Ok(summary);
        }
        Summary::new(problem, self.outputs(), &self.segments()?, bounds, set_ups)
    }

    /// All that counts.
    pub(super) fn segments(&self) -> Result<Vec<Segment>, Error> {
        let own = if self.pipeline.stage.is_measurement { self.segment()? } else { None };
        Ok(self.sealed.iter().cloned().chain(own).collect())
    }

    /// The best estimate so far.
    pub(crate) fn running_summary(&self) -> Result<Summary, Error> {
        let is_young = self.measured() <= self.state.schedule.stage_start / GROWN_UP;
        let survey = self.state.schedule.survey.as_ref().zip(self.problem.line.as_ref());
        let summary = match (&self.earlier, survey) {
            (_, Some((survey, line))) if is_young || self.state.schedule.phase == Phase::Survey => {
                Summary::of_a_survey(survey.totals(line))
            }
            (Some(earlier), _) if is_young || self.state.schedule.is_exploring() => earlier.clone(),
            _ => self.summary()?,
        };
        Ok(summary.ended(self.evaluations(), Status::Unfinished))
    }

    /// What any later revision of the sampling can go on from.
    pub(crate) fn results(&self) -> Results {
        let (evaluations, shards) = (self.evaluations(), self.settings.shard.1);
        let stopped_early =
            self.took_over_a_stop() || !self.has_spent_its_budget() && self.has_stopped();
        let remaining = match self.state.takeover {
            _ if self.problem.volume.is_zero() || self.has_spent_its_budget() || stopped_early => 0,
            None if shards > 1 && self.pipeline.stage.is_measurement => {
                self.samples().end - self.state.accumulation.position()
            }
            None => ((self.budget() - evaluations) / shards).max(1),
            Some(takeover) => takeover.end - evaluations,
        };
        let own_set_up = evaluations.min(
            self.state.schedule.stage_start
                + if self.pipeline.stage.is_measurement { 0 } else { self.measured() },
        );
        Results {
            evaluations,
            repeated: self.state.takeover.map_or(own_set_up, |takeover| takeover.repeated),
            remaining,
            stopped_early,
            // Scores whose sum overflows fail the run, and are no result.
            segments: self.segments().unwrap_or_else(|_| self.sealed.clone()),
            bounds: self.state.schedule.evidence.bounds.clone(),
        }
    }

    pub(super) fn took_over_a_stop(&self) -> bool {
        self.state.takeover.is_some_and(|takeover| takeover.stopped_early)
    }

    /// Whether the run is at a check that ends it.
    pub(super) fn has_stopped(&self) -> bool {
        let is_due = self.pipeline.stage.is_measurement
            && self.next_check().is_some_and(|check| self.measured() >= check);
        let verdict = |tolerance| {
            Some(self.state.stopping.clone().judge(
                tolerance,
                &mut self.summary().ok()?,
                self.counted(),
                true,
            ))
        };
        is_due
            && matches!(
                self.settings.tolerance.as_ref().and_then(verdict),
                Some(Verdict::Done | Verdict::Unreachable)
            )
    }
}
