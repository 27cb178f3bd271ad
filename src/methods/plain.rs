//! The methods that need no set-up of their own: a point set, mapped straight onto the sides.

use crate::Method;
use crate::domain::Sides;
use crate::engine::{Design, Plan, Transform};
use crate::points::Sequence;
use crate::problem::Problem;

/// In more axes than this, the weights of smoothing add more noise than it takes away.
pub(crate) const MOST_SMOOTHED_AXES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Plain {
    Independent,
    Sobol,
    Lattice,
    SmoothedLattice,
}

impl Plain {
    pub(crate) fn plan<'p>(self, problem: &'p Problem, constants: &[f64]) -> Plan<'p> {
        let (method, sequence) = match self {
            Self::Independent => (Method::Independent, None),
            Self::Sobol => (Method::Sobol, Some(Sequence::Sobol)),
            Self::Lattice => (Method::Lattice, Some(Sequence::BakerLattice)),
            Self::SmoothedLattice => (Method::SmoothedLattice, Some(Sequence::Lattice)),
        };
        let sides = Sides { axes: &problem.axes, is_smoothed: self == Self::SmoothedLattice };
        let mut points = Design::new(sequence, problem.axes.len());
        points.thinning = sides.thinning(MOST_SMOOTHED_AXES);
        let is_in_domain = sequence.is_none() && problem.spreads.len() == problem.axes.len();
        let transform = (!is_in_domain).then(|| Box::new(sides) as Box<dyn Transform>);
        Plan::new(problem, method, points, transform, constants)
    }
}
