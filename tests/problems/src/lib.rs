//! Problems with known answers, and the scoring that mcquad's tests and benches share.
//!
//! [`problems`] is the one table. `tests/honesty.rs` holds a quick cut of it to its bounds and to the
//! [`Baseline`], and `benches/honesty.rs` runs all of it.

mod baseline;
mod bounds;
mod chance;
mod cut;
mod exact;
mod factor;
mod formula;
mod generator;
mod integrand;
mod line;
pub mod lyness;
mod problem;
mod score;
mod suite;
mod table;
pub mod workloads;

pub use baseline::Baseline;
pub use bounds::{Bounds, Rigour};
pub use chance::{assert_covers, largest_rmse_ratio, most_expected};
pub use cut::{failures, quick_cut};
pub use exact::irwin_hall;
pub use generator::Generated;
pub use problem::{Problem, Verdict};
pub use score::{Score, Trial};
pub use suite::{DIMENSIONS, Family};
pub use table::problems;

use mcquad::Method;
use rand::SeedableRng;
use rand_pcg::Pcg64;

/// Those that work on any domain of up to a thousand dimensions.
pub const METHODS: [Method; 6] = [
    Method::Independent,
    Method::Sobol,
    Method::Lattice,
    Method::SmoothedLattice,
    Method::Vegas,
    Method::Peaks,
];

/// A named generator, whose stream does not change between versions of rand.
pub fn rng(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}
