//! What a method hands to the engine: points, a transform, a control variate and an error budget.

use super::Stage;
use crate::accumulate::Sums;
use crate::batch::{Batch, Shape, Values};
use crate::domain::Volume;
use crate::points::Sequence;
use crate::problem::Problem;
use crate::report::ErrorBudget;
use crate::simd::LANES;
use crate::{Method, PerOutput};

/// An output's integral is `volume` × 2^`exponent` × (its control variate's integral + its mean score).
pub(crate) struct Plan<'p> {
    /// What the result is labelled with. The engine does not look at it.
    pub method: Method,
    pub points: Design,
    /// With none, independent points are drawn straight on the sides of a finite box.
    pub transform: Option<Box<dyn Transform + 'p>>,
    pub control_variate: ControlVariate,
    /// Its terms add up.
    pub error_budget: Vec<Box<ErrorTerm<'p>>>,
    pub volume: Volume,
    pub exponent: i32,
}

/// Which points to draw in the cube.
pub(crate) struct Design {
    /// None gives independent points.
    pub sequence: Option<Sequence>,
    /// The axes of the cube, which may be more than the domain has.
    pub axes: usize,
    /// How many of them, from the first, get a random warp in each replicate.
    pub warped_axes: usize,
    /// For a mixture, the component that fills each of its slots. Empty if there is only one.
    pub slots: Vec<usize>,
    /// Whether the transform gives each point its own stratum, so that only a whole pass covers the domain.
    pub is_stratified: bool,
    /// Whether half of the points are a defensive sample, whose scores are mostly zero.
    pub is_half_defensive: bool,
    /// How many times sparser than uniform points these may be, where an integrand's features usually lie.
    pub thinning: f64,
}

/// What is subtracted from each output, and added back in exact form.
pub(crate) struct ControlVariate {
    /// These are subtracted before weighting, so that weights add no noise to a large constant.
    pub constants: PerOutput<f64>,
    /// The integral of that, and of whatever [`Transform::finish`] subtracts.
    pub integrals: PerOutput<f64>,
    /// For each output or for none, the size up to which a score is no sign of a heavy tail.
    pub expected: PerOutput<f64>,
}

pub(crate) type ErrorTerm<'p> = dyn Fn(&Measured) -> ErrorBudget + Send + Sync + 'p;

/// One output's samples, as a term of the error budget sees them.
pub(crate) struct Measured<'a> {
    pub plan: &'a Plan<'a>,
    pub sums: &'a Sums,
    pub output: usize,
    /// How many evenly spread samples they are worth: fewer than their count while a first pass over
    /// strata is under way.
    pub effective: f64,
}

/// A change of variable from the cube (−1, 1)ᵈ onto the domain.
pub(crate) trait Transform: Send + Sync {
    /// Moves the points of the batch, and multiplies their weights by the Jacobian.
    fn apply(&self, stage: &Stage, batch: &mut Batch);

    /// The logarithm of its density relative to plain points, at a point in unconstrained coordinates.
    fn ln_density(&self, _point: &[f64]) -> f64 {
        0.0
    }

    /// Asks for the rows of a batch that it needs.
    fn reserve(&self, _: &mut Shape) {}

    /// Turns weighted values into scores, if that takes more than the weights. If `is_whole`, it
    /// subtracts no control variate.
    fn finish(&self, _: &Batch, _: &mut Values, _is_whole: bool) {}

    /// What stands in for a non-finite value at this used sample, if the integrand is negligible there.
    fn stand_in(&self, _: &Batch, _sample: usize, _output: usize) -> Option<f64> {
        None
    }

    /// For strata on a line: for each round of these samples and each of its strata, the largest whole
    /// score at a jump in the weights beside it.
    fn jumps(&self, _: &Stage, _first: u64, _len: usize) -> Vec<[f64; LANES]> {
        Vec::new()
    }
}

impl Design {
    pub(crate) fn new(sequence: Option<Sequence>, axes: usize) -> Self {
        Self {
            sequence,
            axes,
            warped_axes: axes,
            slots: Vec::new(),
            is_stratified: false,
            is_half_defensive: false,
            thinning: 1.0,
        }
    }
}

impl<'p> Plan<'p> {
    /// One that subtracts these `constants`, and has nothing in its error budget.
    pub(crate) fn new(
        problem: &Problem,
        method: Method,
        points: Design,
        transform: Option<Box<dyn Transform + 'p>>,
        constants: &[f64],
    ) -> Self {
        let constants = PerOutput::from_slice(constants);
        let (integrals, expected) = (constants.clone(), PerOutput::new());
        Self {
            method,
            points,
            transform,
            control_variate: ControlVariate { constants, integrals, expected },
            error_budget: Vec::new(),
            volume: problem.volume,
            exponent: 0,
        }
    }

    /// As [`Transform::ln_density`].
    pub(crate) fn ln_density(&self, point: &[f64]) -> f64 {
        self.transform.as_ref().map_or(0.0, |transform| transform.ln_density(point))
    }

    /// The logarithm of the unit of its scores.
    pub(crate) fn ln_unit(&self) -> f64 {
        f64::from(self.exponent) * std::f64::consts::LN_2
    }
}
