//! The samples of the current stage, and how more are added on any number of threads.

use std::ops::Range;

use super::Crew;
use crate::Error;
use crate::sampler::{Sampler, Worker};
use crate::simd::Aligned;
use crate::tally::{Forest, Tally};

/// Many small tasks leave no thread idle for long at the end of a step.
const TASKS_PER_THREAD: u64 = 32;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Ledger {
    /// The whole blocks.
    pub forest: Forest,
    /// The scores after them. Keeping these lets a costly block be shared between threads, or
    /// be interrupted, with no change to its tally.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub pending: Vec<f64>,
    /// Which of the pending samples lie on the domain's outermost floats.
    pub outermost: Vec<u64>,
}

/// One of `parts` nearly equal parts of `range`.
pub(super) fn part(range: &Range<u64>, parts: u64, index: u64) -> Range<u64> {
    let at = |index: u64| {
        range.start
            + (u128::from(range.end - range.start) * u128::from(index) / u128::from(parts)) as u64
    };
    if parts == 1 { range.clone() } else { at(index)..at(index + 1) }
}

fn tally(sampler: &Sampler, first: u64, scores: &[f64], outermost: &[u64]) -> Result<Tally, Error> {
    Tally::of(scores, sampler.outputs(), sampler.design.replicates, first, outermost)
}

/// Adds the scores of `samples`, or leaves both lists as they were.
fn append(
    sampler: &Sampler,
    worker: Worker,
    samples: Range<u64>,
    scores: &mut Vec<f64>,
    outermost: &mut Vec<u64>,
) -> Result<(), Error> {
    if samples.is_empty() {
        return Ok(());
    }
    let (mut new, mut listed) =
        (Aligned::new((samples.end - samples.start) as usize * sampler.outputs()), Vec::new());
    sampler.score(worker, samples, &mut new, &mut listed)?;
    scores.extend_from_slice(&new);
    outermost.append(&mut listed);
    Ok(())
}

impl Ledger {
    pub(crate) fn starting_at(start: u64) -> Self {
        Self { forest: Forest::starting_at(start), pending: Vec::new(), outermost: Vec::new() }
    }

    /// The index of the next sample.
    pub(crate) fn position(&self, outputs: usize) -> u64 {
        self.forest.end + (self.pending.len() / outputs) as u64
    }

    pub(super) fn total(&self, sampler: &Sampler) -> Result<Option<Tally>, Error> {
        let rest = (!self.pending.is_empty())
            .then(|| tally(sampler, self.forest.end, &self.pending, &self.outermost));
        Ok(self.forest.total(rest.transpose()?))
    }

    /// Adds the samples up to `end`, as whole blocks where there are enough to go round.
    pub(super) fn tally_until(
        &mut self,
        end: u64,
        sampler: &Sampler,
        crew: Crew,
    ) -> Result<(), Error> {
        let block_len = sampler.design.block_len();
        let first_whole = self.position(sampler.outputs()).next_multiple_of(block_len);
        let blocks_each = end.saturating_sub(first_whole) / block_len / crew.threads();
        // Beside many whole blocks, the odd samples at either end are not worth sharing.
        let odd_crew = if blocks_each >= 64 { crew.alone() } else { crew };
        if blocks_each >= if crew.threads() > 1 { 8 } else { 1 } {
            self.score_until(first_whole, sampler, odd_crew)?;
            self.tally_pending(sampler)?;
            self.tally_blocks(end - end % block_len, sampler, crew)?;
        }
        self.score_until(end, sampler, odd_crew)?;
        self.tally_pending(sampler)
    }

    /// Tallies the samples up to `end` and keeps no scores. If the last block is cut short, no more
    /// can be added.
    pub(super) fn tally_blocks(
        &mut self,
        end: u64,
        sampler: &Sampler,
        crew: Crew,
    ) -> Result<(), Error> {
        let block_len = sampler.design.block_len();
        let blocks = self.forest.end / block_len..end.div_ceil(block_len);
        let tasks = if crew.threads() > 1 {
            (TASKS_PER_THREAD * crew.threads()).min(blocks.end - blocks.start)
        } else {
            1
        };
        let forests = crew.map(tasks, |worker, task| {
            let blocks = part(&blocks, tasks, task);
            let mut forest = Forest::starting_at(blocks.start * block_len);
            let mut memory = Aligned::new(block_len as usize * sampler.outputs());
            let mut outermost = Vec::new();
            for first in blocks.map(|block| block * block_len) {
                let len = block_len.min(end - first);
                let scores = &mut memory[..len as usize * sampler.outputs()];
                outermost.clear();
                sampler.score(worker, first..first + len, scores, &mut outermost)?;
                forest.push(tally(sampler, first, scores, &outermost)?);
            }
            Ok(forest)
        })?;
        forests.into_iter().for_each(|forest| self.forest.append(forest));
        Ok(())
    }

    /// Adds the samples up to `end` to the pending scores.
    pub(super) fn score_until(
        &mut self,
        end: u64,
        sampler: &Sampler,
        crew: Crew,
    ) -> Result<(), Error> {
        let samples = self.position(sampler.outputs())..end;
        let count = samples.end - samples.start;
        if crew.threads() == 1 {
            // Room for a whole block saves moving the scores as short steps add to them.
            let planned =
                sampler.design.len.min(sampler.design.block_len()) as usize * sampler.outputs();
            self.pending.reserve(planned.saturating_sub(self.pending.len()));
            return append(sampler, crew.worker, samples, &mut self.pending, &mut self.outermost);
        }
        let tasks = count.min(8 * crew.threads());
        let parts = crew.map(tasks, |worker, task| {
            let (mut scores, mut outermost) = (Vec::new(), Vec::new());
            append(sampler, worker, part(&samples, tasks, task), &mut scores, &mut outermost)?;
            Ok((scores, outermost))
        })?;
        for (scores, outermost) in parts {
            self.pending.extend(scores);
            self.outermost.extend(outermost);
        }
        Ok(())
    }

    fn tally_pending(&mut self, sampler: &Sampler) -> Result<(), Error> {
        let block_len = sampler.design.block_len();
        let (mut scores_done, mut outermost_done) = (0, 0);
        let outcome = self
            .pending
            .chunks_exact(block_len as usize * sampler.outputs())
            .try_for_each(|scores| {
                let (first, outermost) = (self.forest.end, &self.outermost[outermost_done..]);
                let inside = outermost.partition_point(|&sample| sample < first + block_len);
                self.forest.push(tally(sampler, first, scores, &outermost[..inside])?);
                (scores_done, outermost_done) =
                    (scores_done + scores.len(), outermost_done + inside);
                Ok(())
            });
        self.pending.drain(..scores_done);
        self.outermost.drain(..outermost_done);
        outcome
    }
}
