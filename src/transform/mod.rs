//! Changes of variable that carry the cube (−1, 1)ᵈ onto the domain.
//!
//! Each multiplies the samples' weights by its Jacobian, so that the mean score is unchanged.

mod axis;
mod cloud;
mod frame;
mod line;
mod mixture;
mod normal;
mod open;
mod peak;
mod peaks;
mod piecewise;
mod profile;
mod rotation;
mod sides;
mod span;
mod vegas;
mod volume;

pub(crate) use axis::Axis;
pub(crate) use cloud::Cloud;
pub(crate) use frame::{Frame, Step};
pub(crate) use line::Line;
pub use mixture::VegasMap;
pub(crate) use mixture::{Defended, Mixture};
pub(crate) use open::{Closing, LN_ROOT_TAU};
pub(crate) use peak::{LAWS, Law, Peak};
pub(crate) use peaks::{Bulk, Mixed, Peaks, Sampler, add_in_logs};
pub(crate) use piecewise::{Excuses, Piece, Piecewise, Polynomial, Residuals, by_terms};
pub(crate) use profile::{KNOTS, Profile};
pub(crate) use rotation::Rotation;
pub(crate) use sides::{Sides, smoothed, smoothing_slope_at};
pub(crate) use span::{Span, by_kind};
pub(crate) use vegas::{BINS, Edges, Grid, widths};
pub(crate) use volume::Volume;

use crate::batch::{Batch, Values};
use crate::simd::LANES;

pub(crate) trait Transform: Send + Sync {
    /// Moves the points of the batch, on all axes, and updates their weights.
    fn apply(&self, batch: &mut Batch);

    /// The rows of the batch's notes that it needs.
    fn notes(&self) -> usize {
        0
    }

    /// The logarithms of the used samples' weights, if it leaves them to a logarithmic integrand.
    fn ln_weights<'b>(&self, _: &'b Batch) -> Option<&'b [f64]> {
        None
    }

    /// What stands in for a value that is not finite at this used sample, if that does no harm.
    fn excuse(&self, _: &Batch, _sample: usize, _output: usize) -> Option<f64> {
        None
    }

    /// Finishes the scores, for a transform whose weights depend on the integrand's values.
    fn reweigh(&self, _: &Batch, _: &mut Values) {}

    /// If the samples of a turn lie side by side on a line: for each round of these samples and each
    /// place in a turn, the largest whole score at any jump in the weights beside it.
    fn flanks(&self, _first: u64, _len: usize) -> Vec<[f64; LANES]> {
        Vec::new()
    }

    /// As [`reweigh`](Self::reweigh) for one output, but subtracts no control variate.
    fn reweigh_whole(&self, batch: &Batch, values: &mut Values) {
        self.reweigh(batch, values);
    }
}
