//! The ways to place points, each a pairing of a point set with transforms.

use crate::points::Sequence;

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
    /// sampled on fresh stratified points. The rim that lies beyond the outermost cells is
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
    pub(crate) fn sequence(self) -> Option<Sequence> {
        match self {
            Self::Independent | Self::Adaptive => None,
            Self::Sobol | Self::Vegas | Self::Peaks | Self::Rotated => Some(Sequence::Sobol),
            Self::Lattice => Some(Sequence::BakerLattice),
            Self::SmoothedLattice => Some(Sequence::Lattice),
        }
    }

    pub(crate) fn is_lattice(self) -> bool {
        matches!(self, Self::Lattice | Self::SmoothedLattice)
    }

    pub(crate) fn is_smoothed(self) -> bool {
        self == Self::SmoothedLattice
    }

    /// Whether its points are those of a sequence, spread evenly over the cube.
    pub(crate) fn is_plain_sequence(self) -> bool {
        matches!(self, Self::Sobol | Self::Lattice)
    }
}
