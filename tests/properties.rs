//! Properties that hold for any bounds, budget and seed.

use mcquad::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_pcg::Pcg64;

fn rng(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

fn bound() -> impl Strategy<Value = f64> {
    // Random floats are almost never neighbours, or equal.
    let edges = vec![0.0, 5e-324, 1.0, 1f64.next_up(), f64::MAX, f64::INFINITY, f64::NAN];
    prop_oneof![-10.0..10.0, proptest::num::f64::ANY, proptest::sample::select(edges)]
}

/// Whether the bounds are refused: one is NaN, or they differ with no number between them.
fn are_invalid(a: f64, b: f64) -> bool {
    a.is_nan() || b.is_nan() || (a != b && a.min(b).next_up() == a.max(b))
}

/// Whether the integral of 1/(1 + |x|)² may be positive and yet below the normal floats. Far from
/// the origin the integrand is that small, and near it the range may be.
fn may_underflow(a: f64, b: f64) -> bool {
    let least = (1.0 + a.abs().max(b.abs())).powi(-2);
    a != b && (a - b).abs() * least < f64::MIN_POSITIVE
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn any_bounds_give_a_sound_estimate_or_the_error_that_they_earn(a in bound(), b in bound(), n in 1..3_000u64, seed: u64) {
        let f = |x: f64| {
            assert!(a.min(b) < x && x < a.max(b), "sampled {x:e}");
            1.0 / (1.0 + x.abs()).powi(2)
        };
        let mean = SampleMean::new(f, a, b).and_then(|estimator| estimator.estimate(n, &mut rng(seed)));
        for result in [mean, integrate_with_rng(f, a, b, n, &mut rng(seed))] {
            let estimate = match result {
                Err(Error::InvalidArgument { name, .. }) if are_invalid(a, b) => {
                    prop_assert_eq!(name, if a.is_nan() { "a" } else { "b" });
                    continue;
                }
                Err(Error::Underflow) if !are_invalid(a, b) && may_underflow(a, b) => continue,
                Err(error) => return Err(TestCaseError::fail(error.to_string())),
                Ok(estimate) => estimate,
            };
            prop_assert!(!are_invalid(a, b), "bad bounds gave {estimate}");
            prop_assert!(estimate.value().is_finite() && estimate.std_error() >= 0.0);
            prop_assert!(estimate.confidence_interval(0.95).unwrap().contains(&estimate.value()));
            prop_assert!(!estimate.to_string().contains("NaN"));
        }
    }

    #[test]
    fn scaling_by_a_power_of_two_scales_the_result(power in -900..900, n in 2..5_000u64, seed: u64) {
        let scale = 2f64.powi(power);
        let run = |scale: f64| integrate_with_rng(|x| scale * x.exp(), 0.0, 1.0, n, &mut rng(seed)).unwrap();
        let (plain, scaled) = (run(1.0), run(scale));
        prop_assert_eq!(plain.value(), scaled.value() / scale);
        prop_assert!((plain.std_error() / (scaled.std_error() / scale) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_sample_mean_matches_a_two_pass_sum(offset in -1e6..1e6f64, n in 2..7_000u64, seed: u64) {
        let values = std::cell::RefCell::new(Vec::new());
        let f = |x: f64| {
            values.borrow_mut().push(offset + x - offset);
            offset + x
        };
        let estimate = SampleMean::new(f, 0.0, 1.0).unwrap().estimate(n, &mut rng(seed)).unwrap();
        let (values, n) = (values.into_inner(), n as f64);
        let mean = values.iter().sum::<f64>() / n;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0);
        prop_assert!((estimate.value() - offset - mean).abs() < 1e-9);
        prop_assert!((estimate.std_error() - (variance / n).sqrt()).abs() < 1e-9);
    }

    #[test]
    fn darts_stay_within_the_box(low in -5.0..5.0f64, height in 0.1..5.0f64, n in 1..3_000u64, seed: u64) {
        let darts = HitOrMiss::new(|x| low + height * x, 0.0, 1.0, low, low + height).unwrap();
        let estimate = darts.estimate(n, &mut rng(seed)).unwrap();
        prop_assert!((estimate.value() - (low + height / 2.0)).abs() <= height);
        let [narrow, wide] = [0.5, 0.99].map(|level| estimate.confidence_interval(level).unwrap());
        prop_assert!(wide.contains(narrow.start()) && wide.contains(narrow.end()));
    }
}
