//! How far a figure may stray by chance alone.

use mcquad::Estimate;
use statrs::distribution::{
    Binomial, ContinuousCDF, DiscreteCDF, FisherSnedecor, Hypergeometric, Normal,
};

/// How often a sound method fails one check.
const FALSE_ALARMS: f64 = 1e-4;

/// The count that an event of probability `rate` exceeds in one of 10,000 sets of `runs`.
pub fn most_expected(rate: f64, runs: u32) -> u32 {
    let binomial = Binomial::new(rate, runs.into()).unwrap();
    (0..runs).find(|&count| binomial.sf(count.into()) < FALSE_ALARMS).unwrap_or(runs)
}

/// The ratio that two RMSEs of equally good methods exceed in one of 10,000 checks.
///
/// Its square follows Fisher's F, with the degrees of `freedom` of each mean square.
pub fn largest_rmse_ratio(freedom: f64) -> f64 {
    let squared = FisherSnedecor::new(freedom, freedom).unwrap();
    let mut ratios = (0..).map(|step| 1.01f64.powi(step));
    ratios.find(|ratio| squared.sf(ratio * ratio) < FALSE_ALARMS).unwrap()
}

/// How many standard deviations a normal figure strays to either side in one of 10,000 checks.
pub(crate) fn farthest_deviation() -> f64 {
    Normal::standard().inverse_cdf(1.0 - FALSE_ALARMS / 2.0)
}

/// Whether two counts, each out of `runs`, differ by more than chance allows: Fisher's exact test.
pub(crate) fn counts_differ([a, b]: [u32; 2], runs: u32) -> bool {
    let split = Hypergeometric::new(2 * u64::from(runs), (a + b).into(), runs.into()).unwrap();
    a != b && split.cdf(a.min(b).into()) < FALSE_ALARMS
}

/// Fails unless the estimate has no caveat, and its 99.999% interval holds the truth.
#[track_caller]
pub fn assert_covers(estimate: &Estimate, exact: f64) {
    assert_eq!(estimate.caveat(), None, "{estimate}");
    assert!(
        estimate.confidence_interval(0.999_99).unwrap().contains(&exact),
        "{estimate} misses {exact:e}"
    );
}
