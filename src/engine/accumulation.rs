//! The samples of the current stage, and how more are added on any number of threads.

use std::ops::Range;

use super::{Executor, Pipeline, Worker};
use crate::Error;
use crate::accumulate::{Pairwise, Tally};

/// Many small tasks leave no thread idle for long at the end of a step.
const TASKS_PER_THREAD: u64 = 32;
/// With fewer blocks than this for each thread, sharing sample by sample balances better.
const FEW_BLOCKS: u64 = 8;
/// Beside this many blocks for each thread, the odd samples at either end are not worth sharing.
const MANY_BLOCKS: u64 = 64;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Accumulation {
    /// The whole blocks.
    pub blocks: Pairwise,
    /// The scores after them, a row for each output. Keeping these lets a costly block be shared
    /// between threads, or be interrupted, with no change to its tally.
    pub pending: Vec<Vec<f64>>,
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

impl Accumulation {
    pub(crate) fn starting_at(start: u64) -> Self {
        Self { blocks: Pairwise::starting_at(start), pending: Vec::new(), outermost: Vec::new() }
    }

    fn pending_len(&self) -> usize {
        self.pending.first().map_or(0, Vec::len)
    }

    /// The index of the next sample.
    pub(crate) fn position(&self) -> u64 {
        self.blocks.end + self.pending_len() as u64
    }

    pub(crate) fn count(&self) -> u64 {
        self.position() - self.blocks.start
    }

    /// The tally of the samples so far, up to the last whole cycle of a mixture.
    pub(super) fn total(&self, pipeline: &Pipeline) -> Result<Option<Tally>, Error> {
        let len = self.pending_len() - self.pending_len() % pipeline.stage.cycle_len() as usize;
        let rest = (len > 0)
            .then(|| pipeline.tally_part(self.blocks.end, &self.pending, &self.outermost, 0..len));
        Ok(self.blocks.total(rest.transpose()?))
    }

    /// Adds the samples that follow these, from the next shard.
    pub(crate) fn append(&mut self, next: Self) {
        self.blocks.append(next.blocks);
        (self.pending, self.outermost) = (next.pending, next.outermost);
    }

    /// Adds the samples up to `end`, as whole blocks where there are enough to go round.
    pub(super) fn tally_until(
        &mut self,
        end: u64,
        pipeline: &Pipeline,
        executor: Executor,
    ) -> Result<(), Error> {
        let block_len = pipeline.stage.block_len();
        let first_whole = self.position().next_multiple_of(block_len);
        let blocks_each = end.saturating_sub(first_whole) / block_len / executor.threads();
        let for_the_ends = if blocks_each >= MANY_BLOCKS { executor.alone() } else { executor };
        // The odd samples at either end would cost a batched integrand two more calls.
        let few = if executor.threads() > 1 { FEW_BLOCKS } else { 1 };
        if blocks_each >= few.max(2 * (pipeline.blocks_at_once() - 1)) {
            self.score_until(first_whole, pipeline, for_the_ends)?;
            self.tally_pending(pipeline)?;
            self.tally_blocks(end - end % block_len, pipeline, executor)?;
        }
        self.score_until(end, pipeline, for_the_ends)?;
        self.tally_pending(pipeline)
    }

    /// Tallies the samples up to `end` and keeps no scores. If the last block is cut short, no more
    /// can be added.
    pub(super) fn tally_blocks(
        &mut self,
        end: u64,
        pipeline: &Pipeline,
        executor: Executor,
    ) -> Result<(), Error> {
        let block_len = pipeline.stage.block_len();
        let blocks = self.blocks.end / block_len..end.div_ceil(block_len);
        let at_once = pipeline.blocks_at_once();
        let tasks = executor.tasks(blocks.end - blocks.start, at_once, TASKS_PER_THREAD);
        let push = |worker: Worker, blocks: Range<u64>, reduction: &mut Pairwise| {
            let end = end.min(blocks.end * block_len);
            blocks.step_by(at_once as usize).map(|block| block * block_len).try_for_each(|first| {
                pipeline.push_blocks(worker, first..end.min(first + at_once * block_len), reduction)
            })
        };
        if executor.threads() == 1 {
            return push(executor.worker, blocks, &mut self.blocks);
        }
        let parts = executor.map(tasks, |worker, task| {
            let blocks = part(&blocks, tasks, task);
            let mut reduction = Pairwise::starting_at(blocks.start * block_len);
            push(worker, blocks, &mut reduction).map(|()| reduction)
        })?;
        parts.into_iter().for_each(|part| self.blocks.append(part));
        Ok(())
    }

    /// Adds the samples up to `end` to the pending scores.
    pub(super) fn score_until(
        &mut self,
        end: u64,
        pipeline: &Pipeline,
        executor: Executor,
    ) -> Result<(), Error> {
        let samples = self.position()..end;
        if samples.is_empty() {
            return Ok(());
        }
        if executor.threads() == 1 {
            return pipeline.score(executor.worker, samples, |rows, outermost| {
                self.extend(rows, outermost);
                Ok(())
            });
        }
        let tasks = executor.tasks(
            samples.end - samples.start,
            pipeline.problem.least_batch(false),
            FEW_BLOCKS,
        );
        let parts = executor.map(tasks, |worker, task| {
            pipeline.score(worker, part(&samples, tasks, task), |rows, outermost| {
                Ok((Vec::from_iter(rows.iter().map(|row| row.to_vec())), outermost.to_vec()))
            })
        })?;
        parts.iter().for_each(|(rows, outermost)| self.extend(rows, outermost));
        Ok(())
    }

    fn extend(&mut self, rows: &[impl AsRef<[f64]>], outermost: &[u64]) {
        self.pending.resize_with(rows.len(), Vec::new);
        self.pending
            .iter_mut()
            .zip(rows)
            .for_each(|(row, more)| row.extend_from_slice(more.as_ref()));
        self.outermost.extend_from_slice(outermost);
    }

    fn tally_pending(&mut self, pipeline: &Pipeline) -> Result<(), Error> {
        let (block_len, mut done) = (pipeline.stage.block_len() as usize, 0);
        let first = self.blocks.end;
        let outcome = (0..self.pending_len() / block_len).try_for_each(|_| {
            let places = done..done + block_len;
            self.blocks.push(pipeline.tally_part(first, &self.pending, &self.outermost, places)?);
            done += block_len;
            Ok(())
        });
        self.pending.iter_mut().for_each(|row| drop(row.drain(..done)));
        self.outermost.retain(|&sample| sample >= self.blocks.end);
        outcome
    }
}
