//! One stretch of a run: a plan, and how many samples of it to take in how many replicates.

use std::ops::Range;

use super::measurement::TYPICAL_REPLICATES;
use super::{Measured, Plan};
use crate::accumulate::Tally;
use crate::domain::Volume;
use crate::points::Layout;
use crate::problem::Problem;
use crate::report::{ErrorBudget, Segment};
use crate::simd::LANES;

/// The warp should change the density of points by this share, so that replicates differ at a jump.
const WARP: f64 = 0.1;
/// It adds noise on every axis, so over all of them its changes add up to at most this.
const WARP_IN_ALL: f64 = 0.25;
/// But to move a jump out of its cell, it must shift points by this many cells.
const LEAST_WARP_IN_CELLS: f64 = 1.5;
/// Cells wider than this share of an axis show a jump without that help.
const MOST_FORCED_WARP: f64 = 0.006;

pub(crate) struct Stage<'p> {
    pub plan: Plan<'p>,
    pub key: u64,
    pub len: u64,
    pub layout: Layout,
    pub largest_warp: f64,
    /// Whether its samples count towards the value.
    pub is_measurement: bool,
}

impl<'p> Stage<'p> {
    /// A stage of the set-up with no replicates.
    pub(crate) fn single(plan: Plan<'p>, key: u64, len: u64) -> Self {
        let layout = Layout { slots: plan.points.slots.clone(), ..Layout::SINGLE };
        Self { plan, key, len, layout, largest_warp: 0.0, is_measurement: false }
    }

    /// These `replicates` of so many `points` each, in a run whose set-up is sized for a `budget`.
    pub(crate) fn replicated(
        plan: Plan<'p>,
        key: u64,
        replicates: Range<usize>,
        points: u64,
        budget: u64,
    ) -> Self {
        // A cell is as wide as it is at the earliest count at which the run may report.
        let cells = points.min(budget / TYPICAL_REPLICATES).max(1) as f64;
        let (axes, len) = (plan.points.axes as f64, replicates.len() as u64 * points);
        let mut stage = Self::single(plan, key, len);
        stage.largest_warp = (WARP / axes.sqrt())
            .min(WARP_IN_ALL / axes)
            .max((LEAST_WARP_IN_CELLS / cells).min(MOST_FORCED_WARP));
        stage.layout.replicates = replicates;
        stage
    }

    pub(crate) fn outputs(&self) -> usize {
        self.plan.control_variate.constants.len()
    }

    pub(crate) fn replicates(&self) -> usize {
        self.layout.replicates.len()
    }

    /// How many samples are tallied at once. Results depend on this, and on no other division of
    /// the work. A few thousand make the cost of merging small, and stay in the fastest cache.
    pub(crate) fn block_len(&self) -> u64 {
        /// The scores of a whole block of more outputs than this would take tens of megabytes.
        const MANY_OUTPUTS: usize = 1_024;
        match self.replicates() as u64 {
            0 => 4_096,
            replicates if self.outputs() > MANY_OUTPUTS => 32 * replicates,
            replicates => 128 * replicates,
        }
    }

    /// The samples that fill each slot of each replicate once. A mixture is unbiased only over a whole
    /// number of these.
    pub(crate) fn cycle_len(&self) -> u64 {
        (self.layout.width() * self.layout.slots.len() * LANES).max(1) as u64
    }

    /// Its samples as a result, given how many each replicate has and how many evenly spread ones they are
    /// all worth.
    pub(crate) fn segment(
        &self,
        problem: &Problem,
        tally: Tally,
        counts: Vec<u64>,
        effective: f64,
    ) -> Segment {
        let plan = &self.plan;
        let error_budgets = match &tally {
            Tally::Sums(sums) if !plan.error_budget.is_empty() => {
                let of_output = |output| {
                    let measured = Measured { plan, sums, output, effective };
                    let terms = plan.error_budget.iter().map(|term| term(&measured));
                    terms.fold(ErrorBudget::default(), ErrorBudget::plus)
                };
                (0..self.outputs()).map(of_output).collect()
            }
            _ => Default::default(),
        };
        let baseline = problem.darts.map_or(0.0, |darts| darts.baseline);
        Segment {
            method: plan.method,
            design: self.key,
            scale: Volume { exponent: plan.volume.exponent + plan.exponent, ..plan.volume },
            offsets: plan.control_variate.integrals.iter().map(|own| own + baseline).collect(),
            counts,
            tally,
            error_budgets,
            is_half_defensive: plan.points.is_half_defensive,
        }
    }
}
