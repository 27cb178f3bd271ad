//! A version-1 stage's samples, as today's sums.

use super::plan::Stage;
use super::{Ledger, Tree, floats};
use crate::Error;
use crate::accumulate::{Moments, Sums};
use crate::run::soundness::{possible, sums_fit};
use crate::simd::are_finite;

/// How many of `count` samples fell to each replicate, when they were dealt eight at a time.
pub(super) fn counts(count: u64, replicates: usize) -> Vec<u64> {
    let round = 8 * replicates as u64;
    let own = |before: u64| count / round * 8 + (count % round).saturating_sub(before).min(8);
    (0..round).step_by(8).map(own).collect()
}

impl Ledger {
    /// The sums of each tree and then of the pending scores, if the stage could have given them.
    pub(super) fn parts(&self, stage: &Stage, outputs: usize) -> Result<Vec<Sums>, Error> {
        let (forest, scores) = (&self.forest, floats(&self.pending));
        let mut parts = Vec::from_iter(forest.trees.iter().map(|tree| tree.sums(stage)));
        let end = parts.iter().try_fold(forest.start, |start, sums| {
            let fits = sums.count.is_multiple_of(stage.block_len())
                && (sums.count / stage.block_len()).is_power_of_two()
                && start.is_multiple_of(sums.count)
                && sums_fit(sums, outputs, &counts(sums.count, stage.replicates));
            start.checked_add(sums.count).filter(|_| fits)
        });
        let pending = forest.end..forest.end.saturating_add((scores.len() / outputs) as u64);
        possible(
            (forest.start, end) == (stage.samples.start, Some(forest.end))
                && pending.end <= stage.samples.end
                && scores.len().is_multiple_of(outputs)
                && are_finite(&scores)
                && self.outermost.is_sorted()
                && self.outermost.iter().all(|sample| pending.contains(sample)),
            "ledger",
        )?;
        if !pending.is_empty() {
            let row = |output| Vec::from_iter(scores.iter().copied().skip(output).step_by(outputs));
            let rows = Vec::from_iter((0..outputs).map(row));
            let rows = Vec::from_iter(rows.iter().map(Vec::as_slice));
            let mut sums =
                Sums::of(&rows, stage.replicates, pending.start, &self.outermost, &[], true)?;
            // The tail of the last few samples would pass for that of them all.
            sums.outputs.iter_mut().for_each(|moments| moments.tails = Default::default());
            parts.push(sums);
        }
        Ok(parts)
    }
}

impl Tree {
    fn sums(&self, stage: &Stage) -> Sums {
        let outputs = self.outputs.iter().map(|moments| Moments {
            min: moments.min.get(),
            max: moments.max.get(),
            sum: moments.sum.get(),
            squares: moments.squares.get(),
            outermost: moments.outermost.get(),
            replicates: floats(&moments.replicates),
            tails: Default::default(),
        });
        let products = if stage.replicates > 0 { Vec::new() } else { floats(&self.products) };
        Sums { count: self.count, outputs: outputs.collect(), products, bins: None }
    }
}

/// Adds from the last to the first, as the release did.
pub(super) fn total(parts: &[Sums]) -> Option<Sums> {
    let (last, earlier) = parts.split_last()?;
    let mut total = last.clone();
    earlier.iter().rev().for_each(|part| total.absorb(part));
    Some(total)
}
