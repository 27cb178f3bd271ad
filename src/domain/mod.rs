//! The sides of a domain, and the coordinates in which methods work on it.
//!
//! Points start in the cube (−1, 1)ᵈ. Plain points go straight from there onto the sides. Fitted densities
//! work in unconstrained coordinates, which run over the whole line on every side.

mod axis;
mod block;
mod frame;
pub(crate) mod normal;
mod sides;
mod unconstrained;
mod volume;

pub(crate) use axis::Axis;
pub(crate) use block::{Block, Lane};
pub(crate) use frame::{Frame, Step};
pub(crate) use sides::{Sides, smoothed};
pub(crate) use unconstrained::{Jacobians, LN_ROOT_TAU, in_the_cube};
pub(crate) use volume::Volume;
