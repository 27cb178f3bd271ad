//! Fitted peaks, rotations and logarithms: what is not a rate over many seeds.

use std::cell::Cell;
use std::f64::consts::{PI, TAU};

use mcquad::*;
use mcquad_problems::workloads::{ASIAN_CALLS, asian_call};
use mcquad_problems::{Bounds, Rigour, Score, assert_covers, rng};

const INF: f64 = f64::INFINITY;
const LINE: (f64, f64) = (-INF, INF);
const HALF: (f64, f64) = (0.0, INF);

fn square(x: &[f64], centre: f64) -> f64 {
    x.iter().map(|x| (x - centre) * (x - centre)).sum()
}

#[test]
fn the_choice_is_shown_and_can_be_named() {
    let posterior = Integral::over(|x| (-square(x, 9.0) / 2e-1).exp(), vec![LINE; 4]).unwrap();
    let path = Integral::over(asian_call, Normals(ASIAN_CALLS[0].0)).unwrap();
    let run = Run::new(30_000).seed(1);
    for estimate in [run.estimate(&posterior), run.estimate(&posterior.method(Method::Peaks))] {
        assert_eq!(estimate.as_ref().unwrap().method(), Method::Peaks);
        assert_covers(&estimate.unwrap(), (0.2 * PI).powi(2));
    }
    for estimate in [run.estimate(&path), run.estimate(&path.method(Method::Rotated))] {
        assert_eq!(estimate.as_ref().unwrap().method(), Method::Rotated);
        assert_covers(&estimate.unwrap(), ASIAN_CALLS[0].1);
    }
}

#[test]
fn a_method_or_a_logarithm_that_cannot_work_is_an_error_that_says_why() {
    let message = |result: Result<Estimate, Error>| result.unwrap_err().to_string();
    let named = |method, axes| {
        let integral = Integral::over(|x| x[0], vec![(0.0, 1.0); axes])?;
        integral.method(method).estimate(1_000, &mut rng(1))
    };
    assert!(message(named(Method::Rotated, 2)).contains("`Normals` only"));
    assert!(message(named(Method::Peaks, 1_024)).contains("1,023 dimensions"));
    let ln = |value: f64, sides: Vec<(f64, f64)>, n| {
        Integral::ln(|_| value, sides)?.estimate(n, &mut rng(1))
    };
    assert!(message(ln(0.0, vec![(0.0, 1.0), (1.0, 0.0)], 1_000)).contains("bounds[1]"));
    assert!(message(ln(0.0, vec![(1.0, 1.0)], 1_000)).contains("must rise"));
    assert!(message(ln(0.0, vec![(0.0, 1.0); 1_024], 1_000)).contains("1,023 dimensions"));
    assert!(message(ln(0.0, vec![(0.0, 1.0)], 99)).contains("at least 100"));
    assert!(message(ln(-1e9, vec![(0.0, 1.0)], 1_000)).contains("subtract a constant"));
    for value in [f64::NAN, INF] {
        assert!(matches!(ln(value, vec![(0.0, 1.0); 2], 1_000), Err(Error::NotFinite { .. })));
    }
    let zero = ln(-INF, vec![LINE; 2], 1_000).unwrap();
    assert_eq!((zero.value(), zero.caveat()), (-INF, Some(Caveat::OnlyZeros)));
    assert!(zero.to_string().starts_with("-inf"), "{zero}");
}

#[test]
fn a_logarithm_is_right_at_any_level_with_any_method_and_budget() {
    let methods = mcquad_problems::METHODS.map(Some);
    for level in [-9e7, -9_000.0, 0.0, 5_000.0] {
        for (method, n) in
            methods.into_iter().chain([None]).flat_map(|own| [(own, 100), (own, 20_000)])
        {
            let integral = Integral::ln(|[x, y]| level + x + y, [(0.0, 1.0); 2]).unwrap();
            let integral = method.into_iter().fold(integral, Integral::method);
            let estimate = integral.estimate(n, &mut rng(n)).unwrap();
            assert_covers(&estimate, level + 2.0 * 1f64.exp_m1().ln());
            assert!(estimate.std_error() < 2.0 / (n as f64).sqrt(), "{method:?}: {estimate}");
        }
    }
}

#[test]
fn a_logarithm_finds_its_mass_on_every_kind_of_domain() {
    let run = Run::new(1_000_000).seed(1).abs_tol(1e-3);
    let far = Integral::ln(|x: f64| -(x - 1e6).powi(2) / 2e-6, LINE).unwrap();
    assert_covers(&run.estimate(&far).unwrap(), (1e-3 * TAU.sqrt()).ln());
    let many = Integral::ln(|x| -square(x, 5.0) / 2e-4, vec![LINE; 300]).unwrap();
    assert_covers(&run.estimate(&many).unwrap(), 150.0 * (1e-4 * TAU).ln());
    let surprise = Integral::ln(|z| -square(z, 60.0) * 50.0, Normals(3)).unwrap();
    let estimate = run.estimate(&surprise).unwrap();
    assert_covers(&estimate, -1.5 * 101f64.ln() - 3.0 * 3_600.0 / 2.02);
    assert!(estimate.status() == Status::Converged && estimate.std_error() < 5e-4);
}

#[test]
fn a_value_that_is_not_finite_where_it_could_matter_is_an_error() {
    type Case = (fn(&[f64]) -> f64, (f64, f64));
    let cases: [Case; 4] = [
        (|x| (5.0 - x[0]).sqrt() * (-x[0] - x[1]).exp(), HALF),
        (|x| if square(x, 1.0) < 0.01 { f64::NAN } else { (-square(x, 0.0)).exp() }, LINE),
        (|x| x[0].ln() * (-square(x, 0.0)).exp(), LINE),
        (|_| f64::NAN, LINE),
    ];
    for ((f, side), seed) in
        cases.into_iter().flat_map(|case| (0..10).map(move |seed| (case, seed)))
    {
        let result = integrate_nd_with_rng(f, vec![side; 2], 20_000, &mut rng(seed));
        assert!(matches!(result, Err(Error::NotFinite { x, .. }) if !f(&x).is_finite()));
    }
}

#[test]
fn a_divergent_integral_gets_a_caveat_or_an_error() {
    type Case = (fn(&[f64]) -> f64, (f64, f64));
    let cases: [Case; 6] = [
        (|_| 1.0, LINE),
        (|x| (x[0] - x[1]).exp(), HALF),
        (|x| 1.0 / (1.0 + square(x, 0.0)), LINE),
        (|x| (-x[1] * x[1]).exp(), LINE),
        (|x| (-x[1]).exp() / (1.0 + x[0]), HALF),
        (|x| 1.0 / square(x, 0.3), (0.0, 1.0)),
    ];
    for (index, (f, side)) in cases.into_iter().enumerate() {
        for (n, seed) in
            [10_000, 50_000].into_iter().flat_map(|n| (0..10).map(move |seed| (n, seed)))
        {
            if let Ok(estimate) = integrate_nd_with_rng(f, vec![side; 2], n, &mut rng(seed)) {
                assert!(estimate.caveat().is_some(), "case {index}, seed {seed}: {estimate}");
            }
        }
    }
}

#[test]
fn a_vague_prior_is_right_or_flagged_for_the_mass_that_floats_cannot_reach() {
    for (shape, seed) in
        [0.001, 0.01, 0.05].into_iter().flat_map(|shape| (0..10).map(move |seed| (shape, seed)))
    {
        let ln_prior = |x: [f64; 2]| x.iter().map(|x| (shape - 1.0) * x.ln() - x).sum();
        let estimate =
            Integral::ln(ln_prior, [HALF; 2]).unwrap().estimate(50_000, &mut rng(seed)).unwrap();
        // Below 10⁻³⁰⁰ lies that to the power of the shape: a half, a thousandth, or nothing.
        if shape < 0.05 {
            assert!(estimate.caveat().is_some(), "{shape}: {estimate}");
        } else {
            assert_covers(&estimate, 2.0 * libm::lgamma(shape));
        }
    }
}

#[test]
fn each_output_gets_its_own_peak_and_ratios_keep_their_error_bars() {
    let moments = |[x, y]: [f64; 2]| {
        let density = (-(x - 20.0).powi(2) - 50.0 * (y - x).powi(2)).exp();
        [density, y * y * density, 1e-40 * (-square(&[x, y], -5.0)).exp()]
    };
    let integral = Integral::several(moments, [LINE; 2]).unwrap();
    let run = |seed| integral.estimate(30_000, &mut rng(seed)).unwrap();
    let ratio = Score::of(60, |seed| (run(seed).ratio(1, 0).unwrap(), 400.51));
    let faint = Score::of(60, |seed| (run(seed)[2], 1e-40 * PI));
    for score in [ratio, faint] {
        assert_eq!(Bounds::usable().rmse(3e-3).missed(&score, Rigour::Quick), [""; 0]);
    }
}

#[test]
fn a_poor_fit_is_still_right_on_average() {
    // At this budget the ridge is barely followed.
    let banana = |[x, y]: [f64; 2]| (-x * x - 4.0 * (y - x * x).powi(2)).exp();
    let integral = Integral::over(banana, [LINE; 2]).unwrap().method(Method::Peaks);
    let errors =
        (0..1_000).map(|seed| integral.estimate(1_500, &mut rng(seed)).unwrap().value() - PI / 2.0);
    let (sum, squares) =
        errors.fold((0.0, 0.0), |(sum, squares), own| (sum + own, squares + own * own));
    assert!(sum.abs() < 4.0 * f64::sqrt(squares), "{sum} against {squares}");
}

#[test]
fn budgets_are_kept_and_counted_however_a_hunt_ends() {
    for n in [100, 700, 1_500, 4_096, 9_000, 40_000] {
        for axes in [1, 2, 30, 1_023] {
            let calls = Cell::new(0);
            let f = |x: &[f64]| {
                calls.set(calls.get() + 1);
                -square(x, 3.0)
            };
            let runs = [
                Integral::ln(f, vec![(-9.0, 9.0); axes]).unwrap().estimate(n, &mut rng(n)),
                integrate_nd_with_rng(|x| f(x).exp(), vec![LINE; axes], n, &mut rng(n)),
                integrate_nd_with_rng(
                    |x| f64::from(f(&x[..1]) > -0.1),
                    Normals(axes),
                    n,
                    &mut rng(n),
                ),
            ];
            let spent = runs.map(|estimate| estimate.unwrap().evaluations());
            assert!(spent.iter().all(|&own| own <= n && 10 * own >= 9 * n), "{spent:?} of {n}");
            assert_eq!(spent.iter().sum::<u64>(), calls.get());
        }
    }
}

#[test]
fn a_pole_inside_a_box_is_no_error_but_a_slab_of_voids_is() {
    let within = |at: f64| 2.0 * (at.sqrt() + (1.0 - at).sqrt());
    type Integrand = fn([f64; 2]) -> f64;
    let poles: [(Integrand, f64); 4] = [
        (|[x, y]| 2.0 * y / (x - 0.3).abs().sqrt(), within(0.3)),
        (|[x, y]| 2.0 * y * (x - 0.5) / (x - 0.5).abs().powf(1.5) + 1.0, 1.0),
        (|[x, y]| 1.0 / ((x - 0.3) * (y - 0.6)).abs().sqrt(), within(0.3) * within(0.6)),
        (|[x, y]| 1.0 / (x - y).abs().sqrt(), 8.0 / 3.0),
    ];
    for (f, exact) in poles {
        let integral = Integral::over(f, [(0.0, 1.0); 2]).unwrap();
        let misses = (0..40).filter(|&seed| {
            let estimate = Run::new(200_000).seed(seed).estimate(&integral).unwrap();
            estimate.caveat().is_none()
                && !estimate.confidence_interval(0.95).unwrap().contains(&exact)
        });
        assert!(misses.count() as u32 <= mcquad_problems::most_expected(0.08, 40));
    }
    let slab =
        Integral::over(|[x, y]| y / ((x - 0.3).abs() - 1e-3).sqrt(), [(0.0, 1.0); 2]).unwrap();
    for seed in 0..20 {
        let outcome = Run::new(50_000).seed(seed).estimate(&slab.clone().method(Method::Peaks));
        assert!(matches!(outcome, Err(Error::NotFinite { .. })), "{outcome:?}");
    }
}
