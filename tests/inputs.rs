//! Awkward and bad input in one dimension.

use std::cell::Cell;
use std::convert::Infallible;
use std::f64::consts::PI;
use std::rc::Rc;

use mcquad::*;
use mcquad_problems::{assert_covers, rng};
use rand::{Rng, TryRng};
use rand_distr::{Gamma, StandardNormal};

const INF: f64 = f64::INFINITY;

/// The results of `integrate` and of `SampleMean`.
fn both(f: impl Fn(f64) -> f64, a: f64, b: f64, n: u64) -> [Result<Estimate, Error>; 2] {
    let mean = SampleMean::new(&f, a, b).and_then(|estimator| estimator.estimate(n, &mut rng(1)));
    [integrate_with_rng(&f, a, b, n, &mut rng(1)), mean]
}

fn darts(
    f: impl Fn(f64) -> f64,
    (a, b): (f64, f64),
    (low, high): (f64, f64),
    n: u64,
) -> Result<Estimate, Error> {
    HitOrMiss::new(f, a, b, low, high)?.estimate(n, &mut rng(1))
}

#[track_caller]
fn assert_names<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[test]
fn bad_arguments_are_named_with_their_values() {
    for (a, b, n, expected) in
        [(0.0, 1.0, 0, "n = 0"), (f64::NAN, 1.0, 9, "a = NaN"), (0.0, f64::NAN, 9, "b = NaN")]
    {
        both(|x| x, a, b, n).into_iter().for_each(|result| assert_names(result, expected));
        assert_names(darts(|x| x, (a, b), (0.0, 1.0), n), expected);
    }
    assert_names(darts(|x| x, (0.0, INF), (0.0, 1.0), 9), "b = inf");
    assert_names(darts(|x| x, (0.0, 1.0), (f64::NAN, 1.0), 9), "y_min = NaN");
    assert_names(darts(|x| x, (0.0, 1.0), (0.0, INF), 9), "y_max = inf");
    assert_names(darts(|x| x, (0.0, 1.0), (2.0, 1.0), 9), "(y_min, y_max) = (2.0, 1.0)");
    assert_names(estimate_pi(0, &mut rng(1)), "n = 0");
    let estimate = estimate_pi(100, &mut rng(1)).unwrap();
    for level in [0.0, 1.0, -0.5, 95.0, f64::NAN] {
        assert_names(estimate.confidence_interval(level), &format!("level = {level:?}"));
    }
}

#[test]
fn one_sample_has_an_infinite_error() {
    for result in both(|x| x, 0.0, 1.0, 1).into_iter().chain([estimate_pi(1, &mut rng(1))]) {
        let estimate = result.unwrap();
        assert!(estimate.value().is_finite());
        assert_eq!(estimate.std_error(), INF);
        assert_eq!(estimate.confidence_interval(0.95).unwrap(), -INF..=INF);
    }
}

#[test]
fn the_count_is_true_and_within_the_budget() {
    for n in (1..1_400).chain([2_047, 2_048, 2_049, 65_535, 65_536, 81_923, 1_000_003]) {
        let calls = Cell::new(0);
        let f = |x| {
            calls.set(calls.get() + 1);
            x
        };
        let [best, mean] = both(f, 0.0, 1.0, n).map(|result| result.unwrap().evaluations());
        let thrown = darts(f, (0.0, 1.0), (0.0, 1.0), n).unwrap().evaluations();
        assert!(best <= n && 10 * best >= 9 * n, "{best} of {n}");
        assert_eq!((mean, thrown, calls.get()), (n, n, best + 2 * n));
    }
}

#[test]
fn counts_pass_two_to_the_32() {
    let n = (1 << 32) + (1 << 28);
    let estimate = estimate_pi(n, &mut rng(1)).unwrap();
    assert_eq!(estimate.evaluations(), n);
    assert_covers(&estimate, PI);
}

#[test]
fn reversed_bounds_negate_and_equal_bounds_give_zero() {
    let f = |x: f64| (-x * x).exp();
    for (a, b) in [(0.0, 1.0), (-INF, 0.5), (-2.0, INF), (-INF, INF)] {
        for (forward, backward) in both(f, a, b, 5_000).into_iter().zip(both(f, b, a, 5_000)) {
            let exact = PI.sqrt() / 2.0 * (libm::erf(b) - libm::erf(a));
            assert_covers(forward.as_ref().unwrap(), exact);
            assert_eq!(forward.unwrap().value(), -backward.unwrap().value());
        }
    }
    assert_covers(&darts(|x| x, (1.0, 0.0), (0.0, 1.0), 5_000).unwrap(), -0.5);
    for bound in [0.0, 3.0, INF] {
        for result in both(|_| unreachable!(), bound, bound, 100) {
            assert_eq!(result.unwrap().to_string(), "0 ± 0");
        }
    }
}

#[test]
fn a_value_that_is_not_finite_names_its_point() {
    for bad in [f64::NAN, INF, -INF] {
        let f = |x: f64| if (0.7..0.71).contains(&x) { bad } else { x };
        for result in
            both(f, 0.0, 1.0, 10_000).into_iter().chain([darts(f, (0.0, 1.0), (0.0, 1.0), 10_000)])
        {
            let Err(Error::NotFinite { x, value }) = result.clone() else { panic!("{result:?}") };
            assert!((0.7..0.71).contains(&x[0]) && value.to_string() == bad.to_string());
            assert_names(result, &format!("{bad} at x = {:?}", x[0]));
        }
    }
    assert_names(expectation(f64::ln, StandardNormal, 100, &mut rng(1)), "NaN");
}

#[test]
fn leaving_the_box_names_the_point_and_the_box() {
    let result = darts(|x| 2.0 * x, (0.0, 1.0), (0.0, 1.5), 1_000);
    let Err(Error::OutsideBox { x, value, .. }) = result.clone() else { panic!("{result:?}") };
    assert!(value == 2.0 * x[0] && value > 1.5);
    assert_names(result, "y_min = 0.0 to y_max = 1.5");
}

#[test]
fn the_ends_are_never_sampled() {
    let two_steps = |a: f64| (a, a.next_up().next_up());
    let narrow = [0.0, 1.0, -1.0, 2f64.next_down(), 1e300, -5e-324].map(two_steps);
    for (a, b) in narrow.into_iter().chain([
        (0.0, 1.0),
        (1.0, 1.0 + 1e-13),
        (1e9, 1e9 + 1.0),
        (0.0, 1e-300),
        (1.0, INF),
    ]) {
        let f = |x: f64| {
            if a < x && x < b { 1.0 / (1.0 + x.abs().min(1e100).powi(2)) } else { f64::NAN }
        };
        both(f, a, b, 300_000)
            .into_iter()
            .for_each(|result| assert!(result.is_ok(), "{a:e} to {b:e}: {result:?}"));
    }
    for result in both(|_| unreachable!(), 1.0, 1f64.next_up(), 100) {
        assert_names(result, "between the two bounds");
    }
}

#[test]
fn every_scale_gets_its_value_and_error_bar() {
    const N: u64 = 100_000;
    let spread = 1.0 / 12f64.sqrt();
    let steep = (
        |x: f64| (690.0 * x).exp(),
        690f64.exp() / 690.0,
        690f64.exp() * (1.0 / 1_380f64 - 690f64.powi(-2)).sqrt(),
    );
    type Function = fn(f64) -> f64;
    let cases: [(Function, f64, f64); 5] = [
        (|x| 1e200 * x, 0.5e200, 1e200 * spread),
        (|x| 1e-200 * x, 0.5e-200, 1e-200 * spread),
        (|x| 1e9 + x, 1e9 + 0.5, spread),
        (|x| if x < 0.99 { 1e-150 } else { 1e150 }, 1e148, 1e150 * 0.0099f64.sqrt()),
        (steep.0, steep.1, steep.2),
    ];
    for (f, exact, deviation) in cases {
        let [best, mean] = both(f, 0.0, 1.0, N).map(Result::unwrap);
        assert_covers(&best, exact);
        assert_covers(&mean, exact);
        assert!(best.std_error() < mean.std_error());
        // The sample deviation is off by √(kurtosis / 4n), which is 4% at worst here.
        assert!((mean.std_error() * (N as f64).sqrt() / deviation - 1.0).abs() < 0.2, "{mean}");
    }
}

#[test]
fn a_constant_is_exact_and_allows_for_a_sample_that_differs() {
    for constant in [0.1, -7e250, 3e-250] {
        for estimate in both(|_| constant, 1.0, 3.0, 10_000).map(Result::unwrap) {
            assert_eq!((estimate.value(), estimate.caveat()), (2.0 * constant, None));
            let one_sample = estimate.value().abs() / estimate.evaluations() as f64;
            assert!((one_sample..3.0 * one_sample).contains(&estimate.std_error()));
        }
    }
}

#[test]
fn a_width_that_overflows_gives_the_value_or_an_error() {
    for result in both(|x| 1e-300 * (1.0 + x / f64::MAX), f64::MIN, f64::MAX, 10_000) {
        assert_covers(&result.unwrap(), 1e-300 * f64::MAX * 2.0);
    }
    assert_eq!(
        both(|_| 1.0, f64::MIN, f64::MAX, 1_000),
        [Err(Error::Overflow), Err(Error::Overflow)]
    );
}

struct Stuck(u64);

impl TryRng for Stuck {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.0 as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.0)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0 as u8);
        Ok(())
    }
}

#[test]
fn a_stuck_generator_neither_hangs_nor_misleads() {
    for word in [0, u64::MAX] {
        assert_covers(&estimate_pi(10_000, &mut Stuck(word)).unwrap(), PI);
        assert_covers(
            &integrate_with_rng(f64::ln, 0.0, 1.0, 10_000, &mut Stuck(word)).unwrap(),
            -1.0,
        );
        let gamma = Expectation::new(|x: f64| x, Gamma::new(2.0, 1.0).unwrap());
        assert_covers(&gamma.estimate(10_000, &mut Stuck(word)).unwrap(), 2.0);
        assert_eq!(gamma.estimate_direct(10_000, &mut Stuck(word)), Err(Error::StuckGenerator));
        assert_eq!(
            instances::pi().estimate_direct(10_000, &mut Stuck(word)),
            Err(Error::StuckGenerator)
        );
        let integral = Integral::new(|x| x, 0.0, 1.0).unwrap();
        assert_eq!(integral.estimate_direct(10_000, &mut Stuck(word)), Err(Error::StuckGenerator));
    }
}

#[test]
fn any_generator_and_any_closure_will_do() {
    let (shared, dynamic): (_, &mut dyn Rng) = (Rc::new(2.0), &mut rng(1));
    let boxed: Box<dyn Fn(f64) -> f64> = Box::new(move |x| *shared * x);
    assert_covers(
        &SampleMean::new(&boxed, 0.0, 1.0).unwrap().estimate_direct(10_000, dynamic).unwrap(),
        1.0,
    );
    assert_covers(&integrate_with_rng(boxed, 0.0, 1.0, 10_000, dynamic).unwrap(), 1.0);
    let nested = |x: f64| {
        integrate_with_rng(|y| x * y, 0.0, 1.0, 2_000, &mut rng(x.to_bits())).unwrap().value()
    };
    assert!(
        (integrate_with_rng(nested, 0.0, 1.0, 1_000, dynamic).unwrap().value() - 0.25).abs() < 1e-4
    );
}

#[test]
fn f32_integrands_are_summed_in_f64_and_spare_their_ends() {
    let constant =
        SampleMean::new_f32(|_| 0.1, 0.0, 1.0).unwrap().estimate(1 << 25, &mut rng(1)).unwrap();
    assert_eq!(constant.value(), f64::from(0.1f32));
    let singular = Integral::new_f32(|x| (1.0 - x).ln() + x.ln(), 0.0, 1.0).unwrap();
    assert_covers(&singular.estimate(1 << 20, &mut rng(1)).unwrap(), -2.0);
    let thrown = HitOrMiss::new_f32(|x| x * x, 0.0, 1.0, 0.0, 1.0).unwrap();
    assert_covers(&thrown.estimate(10_000, &mut rng(1)).unwrap(), 1.0 / 3.0);
}

#[test]
fn an_overflowing_weight_is_not_blamed_on_the_integrand() {
    let f = |x: f64| if x < 1e3 { 1e307 } else { f64::NAN };
    let result = integrate_with_rng(f, 0.0, INF, 10_000, &mut rng(1));
    assert!(
        matches!(&result, Err(Error::NotFinite { x, value }) if x[0] >= 1e3 && value.is_nan()),
        "{result:?}"
    );
}
