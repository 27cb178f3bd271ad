//! The manual.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[cfg_attr(all(feature = "rayon", feature = "serde"), doc = include_str!("../docs/long-runs.md"))]
struct Manual;
