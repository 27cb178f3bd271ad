//! Grids that the caller trains once, and gives to other runs.

use std::sync::Arc;

use super::Fitted;
use super::defensive::Grids;
use super::grid::Grid;
use super::training::{FULL_ROUND, LEAST_TRAINING, SHORTEST_ROUND};
use crate::engine::{Driver, Interrupt, Settings, floor_power_of_two};
use crate::kernel::Evaluator;
use crate::problem::Problem;
use crate::set_up::{SET_UP_PARTS, STAGE_PARTS, SetUp, mean_size};
use crate::{Error, Method, methods};

/// Where to sample an integrand, as learned by [`Integral::train`](crate::Integral::train).
///
/// A map works on any integrand with as many axes. A poor match costs accuracy, and adds no bias.
/// With the `serde` feature it can be stored like an [`Estimate`](crate::Estimate#storing), and then
/// gives the same bits as before.
///
/// ```
/// use mcquad::{Integral, rand};
///
/// let peak = Integral::over(|[x, y]| (-50.0 * (x * x + y * y)).exp(), [(-1.0, 1.0); 2])?;
/// let map = peak.train(10_000, &mut rand::rng())?;
/// assert_eq!(map.dimension(), 2);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct VegasMap {
    pub(crate) dimension: usize,
    /// One for each separate feature, the heaviest first.
    pub(crate) grids: Vec<Arc<Grid>>,
}

impl VegasMap {
    /// The number of axes of the integrand that it was trained on.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// A hash of its grids.
    pub(crate) fn fingerprint(&self) -> u64 {
        let edges = self.grids.iter().flat_map(|grid| grid.edges.as_flattened());
        edges.map(|edge| edge.to_bits()).fold(0, crate::points::derive_key)
    }

    /// Fits it to another integrand, by estimating the mean size of each output.
    pub(crate) fn fit(&self, set_up: &mut SetUp) -> Result<Fitted, Interrupt> {
        let with_sizes = |typical: &[f64]| {
            let grids = Grids::new(self.grids.clone(), typical);
            Fitted { grids, jumps: Vec::new() }
        };
        let fitted = with_sizes(&vec![0.0; set_up.outputs()]);
        // This many samples give the size of a well-mapped integrand to about a tenth.
        let len = floor_power_of_two(2 * set_up.budget / STAGE_PARTS).min(FULL_ROUND);
        if len < SHORTEST_ROUND {
            return Ok(fitted);
        }
        let plan = fitted.plan(set_up.problem, &set_up.normalisation.constants, len);
        let scores = set_up.sample_plan(plan, len)?.scores;
        Ok(with_sizes(&Vec::from_iter(scores.iter().map(|row| mean_size(row)))))
    }
}

/// Runs a set-up of at most `n` evaluations, for the map that it trains.
pub(crate) fn train(
    kernel: &Evaluator,
    n: u64,
    seed: impl FnOnce() -> u64,
) -> Result<VegasMap, Error> {
    if n < LEAST_TRAINING {
        return Err(Error::invalid("n", n, "training needs at least 500 samples"));
    }
    let problem = Problem { method: Some(Method::Vegas), map: None, ..kernel.problem.clone() };
    let settings = Settings::new("n", n.saturating_mul(SET_UP_PARTS), seed())?;
    let grids = match Driver::set_up_once(&problem, kernel, settings)?.fitted() {
        Some(methods::Fitted::Vegas(Fitted { grids: Some(own), .. })) => own.grids.clone(),
        _ => Vec::new(),
    };
    Ok(VegasMap { dimension: problem.axes.len(), grids })
}
