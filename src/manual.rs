//! The manual: start with the [`guide`], then see the [`recipes`] and [`long_runs`].
//!
//! # Other files
//!
//! The manual also mentions these files, which are not part of this documentation.
//!
//! | File | Holds | Found in |
//! |---|---|---|
//! | `docs/benchmarks.md` | Every measured figure, and the cases in which mcquad loses | the package |
//! | `examples/` | Whole programs, such as `pi.rs`, `asian_option.rs`, `bayes.rs` and `long_run.rs` | the package |
//! | `src/stored/checkpoint/v2/layout.rs` | Every field of a checkpoint | the package |
//! | `examples/mpi/` | A run that is spread over MPI processes | the repository only |
//! | `tests/fixtures/` | Sample checkpoints | the repository only |

/// The targets of the pages' links in rustdoc. Each page ends with relative paths for the same
/// labels, and Markdown takes the first definition of a label.
macro_rules! links {
    () => {
        "
[guide]: crate::manual::guide
[caveats]: crate::manual::guide#caveats
[recipes]: crate::manual::recipes
[derivative]: crate::manual::recipes#a-derivative
[evidence]: crate::manual::recipes#a-log-evidence
[quantile]: crate::manual::recipes#a-quantile
[quantiles]: crate::manual::recipes#inputs-that-are-not-normal
[long runs]: crate::manual::long_runs
[tolerance]: crate::manual::long_runs#tolerance-and-threads

[asian_option]: crate::manual#other-files
[bayes]: crate::manual#other-files
[fixtures]: crate::manual#other-files
[layout]: crate::manual#other-files
[long_run]: crate::manual#other-files
[losses]: crate::manual#other-files
[mpi]: crate::manual#other-files
[pi]: crate::manual#other-files

[`Caveat`]: crate::Caveat
[`Checkpoint`]: crate::Checkpoint
[`Estimator`]: crate::Estimator
[`expectation`]: crate::expectation
[`HitOrMiss`]: crate::HitOrMiss
[`ImportanceSampling`]: crate::ImportanceSampling
[`Integral`]: crate::Integral
[`Integral::batched`]: crate::Integral::batched
[`Integral::histogram`]: crate::Integral::histogram
[`Integral::ln`]: crate::Integral::ln
[`Integral::several`]: crate::Integral::several
[`integrate`]: crate::integrate
[`integrate_nd`]: crate::integrate_nd
[`Job`]: crate::Job
[`mcquad::math`]: crate::math
[`Method`]: crate::Method
[`Normals`]: crate::Normals
[`Points`]: crate::Points
[`Run`]: crate::Run
[`SampleMean`]: crate::SampleMean
[`Sobol`]: crate::Sobol
[`VegasMap`]: crate::VegasMap

"
    };
}

#[doc = "How to read a result, which call to use, and what each method computes."]
#[doc = ""]
#[doc = links!()]
#[doc = include_str!("../docs/guide.md")]
pub mod guide {}

#[doc = "Short programs for common problems, each checked against its exact answer."]
#[doc = ""]
#[doc = links!()]
#[doc = include_str!("../docs/recipes.md")]
pub mod recipes {}

// The page is always shown, but its programs need both features to run.
#[cfg(any(not(doctest), all(feature = "rayon", feature = "serde")))]
#[doc = "Tolerances, threads, checkpoints, shards and stored results."]
#[doc = ""]
#[doc = links!()]
#[doc = include_str!("../docs/long-runs.md")]
pub mod long_runs {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
