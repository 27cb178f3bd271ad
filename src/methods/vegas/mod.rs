//! [`Method::Vegas`]: importance sampling from products of one adaptive grid for each axis (Lepage 1978),
//! with one such product for each separate feature, and half of the points left plain.

mod defensive;
mod grid;
mod isolated;
mod map;
mod refinement;
mod review;
mod training;

use std::sync::Arc;

#[cfg(feature = "serde")]
pub(crate) use grid::{BinEdges, Grid, widths};
pub use map::VegasMap;
pub(crate) use map::train;
pub(crate) use training::{MOST_AXES_FOR_MORE_GRIDS, ROUNDS, Training, round_len};

use super::{Plain, UNSEEN_REGION};
use crate::Method;
use crate::engine::{Measured, Plan};
use crate::problem::Problem;
use crate::report::ErrorBudget;
use crate::simd::LANES;
use defensive::{Defensive, Grids};

/// What training leaves.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Fitted {
    /// With no grids, the points are plain.
    grids: Option<Arc<Grids>>,
    /// Empty, or one for each output, as [`Search::jumps`](crate::set_up::Search::jumps).
    jumps: Vec<f64>,
}

impl Fitted {
    /// The points that a replicate needs to sample every grid.
    pub(crate) fn least_points(&self) -> u64 {
        self.grids.as_ref().map_or(0, |grids| (LANES * grids.slots().len()) as u64)
    }

    /// For replicates of so many `points`.
    pub(crate) fn plan<'p>(
        &self,
        problem: &'p Problem,
        constants: &[f64],
        points: u64,
    ) -> Plan<'p> {
        let mut plan = Plan { method: Method::Vegas, ..Plain::Sobol.plan(problem, constants) };
        plan.points.is_half_defensive = true;
        if let Some(grids) = self.grids.clone().filter(|_| points >= self.least_points()) {
            (plan.points.slots, plan.points.thinning) =
                (grids.slots(), Grids::PLAIN_DENSITY.recip());
            plan.transform = Some(Box::new(Defensive::new(grids, &problem.axes)));
            // Where the search met one region, there may be another that only the plain half can meet.
            let jumps = self.jumps.clone();
            plan.error_budget.push(Box::new(move |&Measured { sums, output, .. }| {
                let jump = jumps.get(output).unwrap_or(&0.0);
                ErrorBudget::unseen(UNSEEN_REGION * jump / sums.count as f64)
            }));
        }
        plan
    }
}
