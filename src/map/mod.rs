//! Changes of variable that carry the cube (−1, 1)ᵈ onto the domain, one axis at a time.
//!
//! Each multiplies the samples' weights by its slope, so that the mean score is unchanged.

mod axis;
mod normal;
mod vegas;
mod volume;

pub use axis::Axis;
pub(crate) use axis::Smoothing;
pub use vegas::VegasMap;
pub(crate) use vegas::{refined_edges, training_masses};
pub use volume::Volume;
