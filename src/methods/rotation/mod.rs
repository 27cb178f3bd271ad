//! [`Method::Rotated`]: a rotation of normal variables, which leaves their distribution as it is, and puts
//! the directions that matter on the first axes.

mod active_subspace;

use std::sync::Arc;

use super::Plain;
use crate::Method;
use crate::batch::Batch;
use crate::domain::{Block, Frame, Sides};
use crate::engine::{Interrupt, Plan, Stage, Transform};
use crate::math::exp;
use crate::problem::Problem;
use crate::set_up::SetUp;
use crate::simd::*;

/// Gradients take at most one part in this many of the budget.
const BUDGET_PARTS: u64 = 8;
/// Only this many axes get the random warp. A rotation leaves no jump along the later ones, where a warp
/// would only add noise.
const WARPED_AXES: usize = 2;
/// The first variable carries most of the integrand, and its outermost points most of the error. It is
/// importance sampled with this standard deviation, so that their weights vanish.
const WIDENING: f64 = 1.3;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Fitted(Arc<Frame>);

/// The rotation, unless the budget or the integrand allows none.
pub(crate) fn fit(set_up: &mut SetUp) -> Result<Option<Fitted>, Interrupt> {
    let frame = set_up.explore(set_up.budget / BUDGET_PARTS, active_subspace::rotation)?;
    Ok(frame.map(|frame| Fitted(Arc::new(frame))))
}

impl Fitted {
    pub(crate) fn plan<'p>(&self, problem: &'p Problem, constants: &[f64]) -> Plan<'p> {
        let mut plan = Plan { method: Method::Rotated, ..Plain::Sobol.plan(problem, constants) };
        (plan.points.warped_axes, plan.points.thinning) = (WARPED_AXES, WIDENING);
        let sides = Sides { axes: &problem.axes, is_smoothed: false };
        plan.transform = Some(Box::new(Rotation(self.0.clone(), sides)));
        plan
    }
}

struct Rotation<'p>(Arc<Frame>, Sides<'p>);

#[inline(always)]
fn weight_at(z: f64) -> f64 {
    WIDENING * exp((1.0 - WIDENING * WIDENING) / 2.0 * z * z)
}

impl Transform for Rotation<'_> {
    fn ln_density(&self, point: &[f64]) -> f64 {
        let mut block = Block::of_points(self.0.centre.len(), &[point]);
        self.0.standardise(&mut block);
        let z = block.at(0, 0) / WIDENING;
        (WIDENING * WIDENING - 1.0) / 2.0 * z * z - libm::log(WIDENING)
    }

    fn apply(&self, stage: &Stage, batch: &mut Batch) {
        self.1.apply(stage, batch);
        let (first, weights) = batch.row_mut(0);
        vectorised!(_ => for (z, weight) in first.iter_mut().zip(weights) {
            *weight *= weight_at(*z);
            *z *= WIDENING;
        });
        let mut block = Block::zeros(self.0.centre.len(), 0);
        block.extend(batch);
        // Every step is done for one group before the next, which then stays in the cache.
        for group in block.lanes.chunks_exact_mut(block.axes) {
            self.0.steps.iter().rev().for_each(|step| step.apply(group, false));
        }
        block.write(batch.rows, batch.stride);
    }
}
