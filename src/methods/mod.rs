//! The methods. Each has a set-up that learns from the integrand, and gives the engine a [`Plan`].

pub(crate) mod mixture;
mod plain;
pub(crate) mod quadrature;
pub(crate) mod rotation;
pub(crate) mod vegas;

use std::sync::Arc;

pub(crate) use plain::{MOST_SMOOTHED_AXES, Plain};

use crate::Error;
use crate::engine::Plan;
use crate::logarithm::Scale;
use crate::problem::Problem;
use crate::set_up::Normalisation;

/// A region that a defensive half of the points misses in one run of 20 is worth three of their samples, each
/// of weight 2. That is the reach of a 95% interval whose error is half as much.
const UNSEEN_REGION: f64 = 3.0;

/// How points are placed. [`Integral`](crate::Integral) picks one unless you name one, and
/// [`Estimate::method`](crate::Estimate::method) tells which was used. All are unbiased.
///
/// ```
/// use mcquad::{Estimator, Integral, Method, rand};
///
/// let integral = Integral::over(|[x, y]| x * y, [(0.0, 1.0); 2])?.method(Method::Sobol);
/// assert_eq!(integral.estimate(10_000, &mut rand::rng())?.method(), Method::Sobol);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Independent pseudo-random points.
    Independent,
    /// Scrambled Sobol points: the all-rounder. Axes past the 1,024th are pseudo-random.
    Sobol,
    /// A shifted lattice, for smooth integrands. Axes past the 128th are pseudo-random.
    Lattice,
    /// A shifted lattice crowded towards the boundary: the best in very few dimensions, and for
    /// singular edges and corners.
    SmoothedLattice,
    /// Sobol points, of which half go through a trained VEGAS map: for mild peaks, products over
    /// axes and small regions.
    Vegas,
    /// Cells that adapt to the integrand, with a polynomial in each as a control variate. It is for
    /// one dimension only, and is the default there except for a logarithm.
    ///
    /// With p for the polynomials, ∫f = ∫p + ∫(f − p). The first term is exact, and the second is
    /// sampled on fresh stratified points. The tail that lies beyond the outermost cells is
    /// extrapolated, and allowed for in the error bar.
    ///
    /// A range of under about 4,096 floats has no room for cells, and gets [`Sobol`](Self::Sobol) points.
    Adaptive,
    /// Sobol points through a mixture of fitted peaks, each with its own centre, covariance and
    /// shape: for posteriors, rare events and peaks of any scale, in up to 1,023 dimensions.
    ///
    /// If it finds nothing to fit, the run uses [`Sobol`](Self::Sobol) points.
    Peaks,
    /// Sobol points, rotated so that the directions in which the integrand changes most lie on the
    /// first axes: for long paths. It is for [`Normals`](crate::Normals) only.
    ///
    /// If no direction stands out, the run uses [`Sobol`](Self::Sobol) points.
    Rotated,
}

/// Stored checkpoints and estimates hold these names.
pub(crate) const METHOD_NAMES: [(Method, &str); 8] = [
    (Method::Independent, "independent"),
    (Method::Sobol, "sobol"),
    (Method::Lattice, "lattice"),
    (Method::SmoothedLattice, "smoothed lattice"),
    (Method::Vegas, "vegas"),
    (Method::Adaptive, "adaptive"),
    (Method::Peaks, "peaks"),
    (Method::Rotated, "rotated"),
];

impl Method {
    /// What a result reports if no method has had a say in it.
    pub(crate) const FALLBACK: Self = Self::Independent;

    /// A method is named by a call that cannot fail, so a run checks that it suits the problem.
    pub(crate) fn check(self, problem: &Problem) -> Result<(), Error> {
        let rule = match self {
            Self::Adaptive if problem.axes.len() > 1 => "it works in one dimension only",
            Self::Adaptive if problem.scale == Scale::Logarithmic => "it does not take a logarithm",
            Self::Peaks if problem.axes.len() > mixture::MOST_AXES => {
                "it works in up to 1,023 dimensions"
            }
            Self::Rotated if !problem.is_normal() => "it works over `Normals` only",
            _ => return Ok(()),
        };
        Err(Error::invalid("method", self, rule))
    }
}

/// What a method's set-up has learned, as plain data.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Fitted {
    Plain(Plain),
    Quadrature(Arc<quadrature::Partition>),
    Mixture(Arc<mixture::Fitted>),
    Vegas(vegas::Fitted),
    Rotation(rotation::Fitted),
}

impl Fitted {
    /// The fewest points that a replicate should have.
    pub(crate) fn least_points(&self) -> u64 {
        match self {
            Self::Mixture(own) => own.least_points(),
            Self::Vegas(own) => own.least_points(),
            _ => 0,
        }
    }

    /// Its plan for replicates of so many `points`.
    pub(crate) fn plan<'p>(
        &self,
        problem: &'p Problem,
        normalisation: &Normalisation,
        points: u64,
    ) -> Plan<'p> {
        let Normalisation { medians, constants, .. } = normalisation;
        match self {
            Self::Plain(own) => own.plan(problem, medians),
            Self::Quadrature(own) => own.plan(problem, constants),
            Self::Mixture(own) => own.plan(problem, constants, points),
            Self::Vegas(own) => own.plan(problem, constants, points),
            Self::Rotation(own) => own.plan(problem, medians),
        }
    }
}
