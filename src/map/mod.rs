//! Changes of variable that carry the cube (−1, 1)ᵈ onto the domain, one axis at a time.
//!
//! Each multiplies the samples' weights by its slope, so that the mean score is unchanged.

mod axis;
mod landmarks;
mod normal;
mod training;
mod vegas;
mod volume;

pub use axis::Axis;

pub(crate) use landmarks::Landmark;
pub(crate) use training::Round;
pub use vegas::VegasMap;
pub use volume::Volume;
