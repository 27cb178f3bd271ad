//! `Method::Adaptive`: what must fail or be flagged, and how it works with the rest of a run. The
//! formulas that must succeed are in the table of problems.

use std::cell::Cell;
use std::f64::consts::{E, PI};
use std::ops::ControlFlow;

use mcquad::*;
use mcquad_problems::{Rigour, Score, assert_covers, largest_rmse_ratio, most_expected, rng};

const INF: f64 = f64::INFINITY;
const BUDGETS: [u64; 6] = [100, 230, 1_000, 4_000, 30_000, 300_000];

type Function = fn(f64) -> f64;

fn runs() -> impl Iterator<Item = Run> {
    let fixed = BUDGETS.into_iter().flat_map(|n| (0..20).map(move |seed| Run::new(n).seed(seed)));
    fixed.chain((0..20).map(|seed| Run::new(200_000).seed(seed).rel_tol(1e-6)))
}

fn bump(x: f64, centre: f64, width: f64) -> f64 {
    (-((x - centre) / width).powi(2)).exp() / (width * PI.sqrt())
}

/// Uniform on (−½, ½), and unrelated from one float to the next.
fn noise(x: f64) -> f64 {
    let word =
        (0..3).fold(x.to_bits(), |word, _| (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9));
    (word >> 11) as f64 / 2f64.powi(53) - 0.5
}

#[test]
fn a_value_that_is_not_finite_where_it_could_matter_is_an_error_that_names_it() {
    let cases: [(Function, f64, f64); 11] = [
        (|x| (5.0 - x).sqrt() * (-x).exp(), 0.0, INF),
        (|x| (x - 1.0).sqrt() * (-x).exp(), 0.0, 1e9),
        (|x| (x - 1e-3).sqrt(), 0.0, 1.0),
        (|x| (1.0 - x * x).sqrt(), -1.0, 1.01),
        (|x| if (0.3..0.5).contains(&x) { f64::NAN } else { x }, 0.0, 1.0),
        (|x| if x.abs() < 0.3 { f64::NAN } else { (x.abs() - 0.6).max(0.0) }, -1.0, 1.0),
        (f64::exp, 0.0, INF),
        (f64::exp, -INF, INF),
        (|x| (1e-9 * x).exp(), 0.0, INF),
        (f64::ln, -1.0, 1.0),
        (|_| f64::NAN, -INF, INF),
    ];
    for ((case, (f, a, b)), run) in
        cases.into_iter().enumerate().flat_map(|case| runs().map(move |run| (case, run)))
    {
        let result = run.estimate(&Integral::new(f, a, b).unwrap());
        let Err(Error::NotFinite { x, value }) = result else {
            panic!("case {case}, {run:?}: {result:?}")
        };
        assert!(!value.is_finite() && !f(x[0]).is_finite() && a < x[0] && x[0] < b);
    }
}

#[test]
fn a_narrow_hole_fails_once_it_is_touched_and_a_hopeless_integrand_fails_soon() {
    for (seed, width) in (0..60).zip([1e-3, 1e-5, 3e-6].into_iter().cycle()) {
        let touched = Cell::new(false);
        let f = |x: f64| {
            touched.set(touched.get() || (x - 0.4).abs() < width / 2.0);
            if (x - 0.4).abs() < width / 2.0 { f64::NAN } else { x.sin() }
        };
        assert_eq!(
            integrate_with_rng(f, 0.0, 1.0, 200_000, &mut rng(seed)).is_err(),
            touched.get()
        );
    }
    let calls = Cell::new(0u64);
    let f = |x: f64| {
        calls.set(calls.get() + 1);
        (-1.0 - x).sqrt()
    };
    assert!(
        integrate_with_rng(f, 0.0, 1.0, 1 << 50, &mut rng(1)).is_err() && calls.get() < 1 << 23
    );
}

#[test]
fn a_bad_value_on_one_float_or_in_a_sliver_at_a_bound_does_no_harm() {
    let sinc = Integral::new_f32(|x| (x - 1.0).sin() / (x - 1.0), 0.99, 1.01).unwrap();
    let sign = Integral::new(|x| (x - 0.3) / (x - 0.3).abs(), 0.0, 1.0).unwrap();
    let rounded = Integral::new(|x| (1.0 - x * x).sqrt(), -1.0 - 1e-12, 1.0 + 1e-12).unwrap();
    let width = f64::from(1.01f32) - f64::from(0.99f32);
    for run in (0..20).map(|seed| Run::new(1_000_000).seed(seed)) {
        assert_covers(&run.estimate(&sinc).unwrap(), width - width.powi(3) / 72.0);
        assert_covers(&run.estimate(&sign).unwrap(), 0.4);
        assert_covers(&run.estimate(&rounded).unwrap(), PI / 2.0);
    }
}

#[test]
fn what_diverges_or_converges_only_conditionally_is_never_a_plain_number() {
    let cases: [(Function, f64, f64); 15] = [
        (f64::recip, 0.0, 1.0),
        (f64::recip, 1.0, INF),
        (f64::recip, -1.0, 2.0),
        (|x| 1.0 / (x - 0.3), 0.0, 1.0),
        (|x| 1.0 / (x - 0.3).abs(), 0.0, 1.0),
        (|x| 1.0 / (x * x - 2.0).powi(2), 0.0, 2.0),
        (|x| 1.0 / (1.0 - x), 0.0, 1.0),
        (|x| 1.0 + 1e-9 / x, 0.0, 1.0),
        (|x| 1.0 / (x * x.ln()), 2.0, INF),
        (|x| 1.0 / (x.exp() - 1.0), 0.0, INF),
        (|x| x / (1.0 + x * x), -INF, INF),
        (|x| (1.0 - (-1.0 / x.powi(3)).exp()) * x * x, 1.0, INF),
        (|x| x.sin() / x, 0.0, INF),
        (|x| (x * x).sin(), 0.0, INF),
        (|_| 1.0, 0.0, INF),
    ];
    for ((case, (f, a, b)), run) in
        cases.into_iter().enumerate().flat_map(|case| runs().map(move |run| (case, run)))
    {
        if let Ok(estimate) = run.estimate(&Integral::new(f, a, b).unwrap()) {
            let is_flagged = estimate.caveat().is_some() && estimate.status() != Status::Converged;
            assert!(is_flagged, "case {case}, {run:?}: {estimate}");
        }
    }
}

#[test]
fn a_noisy_or_nowhere_smooth_integrand_is_no_worse_than_with_the_sample_mean() {
    fn weierstrass(x: f64) -> f64 {
        1.0 + (1..24).map(|k| (f64::from(1 << k) * PI * x).cos() / f64::from(k).sqrt()).sum::<f64>()
    }
    let cases: [(Function, f64); 5] = [
        (|x| 1.0 + noise(x), 1.0),
        (|x| 1.0 + 1e-6 * noise(x), 1.0),
        (|x| x + 0.1 * noise(x), 0.5),
        (|x| f64::from(noise(x) > 0.4), 0.1),
        (weierstrass, 1.0),
    ];
    for ((case, (f, exact)), n) in
        cases.into_iter().enumerate().flat_map(|case| [(case, 2_000), (case, 20_000)])
    {
        let ours = Score::of(300, |seed| {
            (integrate_with_rng(f, 0.0, 1.0, n, &mut rng(seed)).unwrap(), exact)
        });
        let plain = Score::of(300, |seed| {
            (SampleMean::new(f, 0.0, 1.0).unwrap().estimate(n, &mut rng(seed)).unwrap(), exact)
        });
        let ratio = ours.relative_rmse() / plain.relative_rmse();
        assert!(
            ours.is_usable(Rigour::Quick) && ratio < largest_rmse_ratio(300.0),
            "case {case}, {n}: {ratio} {ours}"
        );
    }
}

#[test]
fn noise_costs_a_small_budget_little_more_than_its_first_rungs() {
    let cases: [(Function, f64); 5] = [
        (|x| 1.0 + noise(x), 1.0),
        (|x| 1.0 + 1e-6 * noise(x), 1.0),
        (|x| f64::from(noise(x) > 0.0), 0.5),
        (|x| f64::from(noise(x) > 0.4), 0.1),
        (|x| (1e6 * PI * x).sin().powi(2), 0.5),
    ];
    // The rungs and the looks beside them leave this many samples, in whole replicates.
    for (n, measured) in [(100, 72.0), (300, 256.0), (1_000, 960.0)] {
        for (case, (f, exact)) in cases.into_iter().enumerate() {
            let ours = Score::of(300, |seed| {
                (integrate_with_rng(f, 0.0, 1.0, n, &mut rng(seed)).unwrap(), exact)
            });
            let plain = Score::of(300, |seed| {
                (SampleMean::new(f, 0.0, 1.0).unwrap().estimate(n, &mut rng(seed)).unwrap(), exact)
            });
            let ratio = ours.relative_rmse() / plain.relative_rmse();
            let most = largest_rmse_ratio(300.0) * (n as f64 / measured).sqrt();
            assert!(
                ours.is_honest(Rigour::Quick) && ratio < most,
                "case {case}, {n}: {ratio} {ours}"
            );
        }
    }
}

#[test]
fn a_feature_that_most_runs_miss_is_still_right_on_average() {
    // It is a hundredth of a sample wide, so about one run in a thousand measures it.
    const RUNS: u32 = 200_000;
    let f = |x: f64| x + if (x - 0.6).abs() < 2.5e-5 { 2e4 } else { 0.0 };
    let values = (0..RUNS)
        .map(|seed| integrate_with_rng(f, 0.0, 1.0, 200, &mut rng(seed.into())).unwrap().value());
    let (sum, squares) =
        values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
    let (mean, runs) = (sum / f64::from(RUNS), f64::from(RUNS));
    let error = ((squares / runs - mean * mean) / runs).sqrt();
    assert!((mean - 1.5).abs() < 4.0 * error && error < 0.1, "{mean} ± {error}");
}

#[test]
fn every_integral_of_one_dimension_adapts() {
    let (run, peak) = (Run::new(20_000).seed(1), |x: f64| bump(x, 0.3, 1e-3));
    for (estimate, exact) in [
        (run.estimate(&Integral::over(|[x]| peak(x), [(0.0, 1.0)]).unwrap()), 1.0),
        (run.estimate(&Integral::over(|x| peak(x[0]), vec![(INF, -INF)]).unwrap()), -1.0),
        (run.estimate(&Integral::new(peak, 0.0, 1.0).unwrap().method(Method::Adaptive)), 1.0),
        (run.estimate(&Integral::over(|z| z[0].exp(), Normals(1)).unwrap()), E.sqrt()),
        (
            run.estimate(&Integral::over(|z| f64::from(z[0] > 10.0), Normals(1)).unwrap()),
            7.619_853_024_160_525e-24,
        ),
    ] {
        let estimate = estimate.unwrap();
        assert_covers(&estimate, exact);
        assert!(
            estimate.method() == Method::Adaptive && estimate.std_error() < 1e-12 * exact.abs(),
            "{estimate}"
        );
    }
    let square = Integral::over(|[x, y]| x * y, [(0.0, 1.0); 2]).unwrap().method(Method::Adaptive);
    for result in [run.estimate(&square), square.estimate(1_000, &mut rng(1))] {
        assert_eq!(
            result.unwrap_err().to_string(),
            "method = Adaptive is invalid: it works in one dimension only"
        );
    }
}

#[test]
fn each_of_several_outputs_gets_its_own_features_resolved() {
    let f = |x: f64| {
        let cancelling = (1.0 - x.cos()) / (x * x);
        [1e-30 * bump(x, 0.7, 1e-4), 1e30 * f64::from(x < 0.2), (1.0 - x).ln(), cancelling, 0.0]
    };
    for seed in 0..20 {
        let all = Run::new(100_000)
            .seed(seed)
            .estimate(&Integral::several(f, (0.0, 1.0)).unwrap())
            .unwrap();
        for (estimate, exact) in all.iter().zip([1e-30, 2e29, -1.0, 0.486_385_376_235_322_73]) {
            assert_covers(estimate, exact);
            assert!(estimate.std_error() < 1e-8 * exact.abs(), "{all}");
        }
        assert_eq!((all[4].value(), all[4].caveat()), (0.0, Some(Caveat::OnlyZeros)));
    }
    let moments = |x: f64| std::array::from_fn::<f64, 200, _>(|power| x.powi(power as i32));
    let all =
        Run::new(5_000).seed(1).estimate(&Integral::several(moments, (0.0, 1.0)).unwrap()).unwrap();
    assert!(
        all.iter()
            .zip(1..)
            .all(|(estimate, power)| (estimate.value() * f64::from(power) - 1.0).abs() < 1e-12)
    );
}

/// One with every kind of step: endpoint scans, cancellation, a jump, a pole, a wave and a hidden bump.
fn eventful() -> (Integral<Function>, f64) {
    let f: Function = |x| {
        (1.0 - x.cos()) / (x * x)
            + f64::from(x > 0.25)
            + (x - 0.5).abs().ln()
            + (300.0 * x).cos()
            + bump(x, 0.8, 2e-5)
    };
    let exact = 0.486_385_376_235_322_73 + 0.75 + (0.5f64.ln() - 1.0) + 300f64.sin() / 300.0 + 1.0;
    (Integral::new(f, 0.0, 1.0).unwrap(), exact)
}

#[test]
fn a_run_that_is_stopped_at_every_step_ends_on_the_same_bits() {
    let (integral, exact) = eventful();
    for run in [Run::new(60_000), Run::new(1 << 40).rel_tol(1e-7).min_evaluations(20_000)] {
        let run = run.seed(3);
        let (unbroken, mut job, mut stops) =
            (run.estimate(&integral).unwrap(), run.start(&integral).unwrap(), 0);
        assert_covers(&unbroken, exact);
        assert!(unbroken.std_error() < 1e-7);
        let resumed = loop {
            // Each call starts with a step of one sample, so a later one is needed to get on.
            let mut steps = 0;
            let estimate = job.run_with(|_| {
                steps += 1;
                if steps > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if estimate.as_ref().unwrap().status() != Status::Unfinished {
                break estimate.unwrap();
            }
            let saved = job.checkpoint();
            #[cfg(feature = "serde")]
            let saved = serde_json::from_str(&serde_json::to_string(&saved).unwrap()).unwrap();
            (job, stops) = (run.resume(&integral, saved).unwrap(), stops + 1);
        };
        assert!(resumed == unbroken && stops > 10);
        #[cfg(feature = "rayon")]
        assert_eq!(run.par_estimate(&integral).unwrap(), unbroken);
    }
}

#[test]
fn a_larger_budget_or_a_stricter_tolerance_goes_on_refining() {
    let (integral, exact) = eventful();
    let mut flagged = 0;
    for seed in 0..20 {
        for [first, later] in [
            [Run::new(100), Run::new(100_000)],
            [Run::new(30_000), Run::new(100_000)],
            [1e-2, 1e-8]
                .map(|tolerance| Run::new(1 << 30).min_evaluations(20_000).rel_tol(tolerance)),
        ] {
            let mut job = first.seed(seed).start(&integral).unwrap();
            job.run().unwrap();
            let estimate = later.resume(&integral, job.checkpoint()).unwrap().run().unwrap();
            flagged += u32::from(estimate.caveat().is_some());
            assert!(
                (estimate.value() - exact).abs() < 2e-8 && estimate.evaluations() <= 100_000,
                "{estimate}"
            );
        }
    }
    assert!(flagged <= most_expected(0.05, 60));
}

#[test]
fn a_tiny_peak_beside_zero_keeps_its_tail_on_the_other_side() {
    for (seed, power) in (0..400u32).map(|step| (step, -16.0 - f64::from(step) / 100.0)) {
        let sigma = 10f64.powf(power);
        let f = |x| bump(x, -4.0 * sigma, sigma);
        let estimate = integrate_with_rng(f, -INF, INF, 3_000, &mut rng(seed.into())).unwrap();
        assert!((estimate.value() - 1.0).abs() < 1e-9, "σ = {sigma:e}: {estimate}");
    }
}

#[test]
fn waves_that_take_many_nodes_do_not_end_the_search() {
    let f = |x: f64| 1.0 + (300.0 * x).cos() + bump(x, 0.8, 2e-5);
    for seed in 0..20 {
        let estimate = integrate_with_rng(f, 0.0, 1.0, 100_000, &mut rng(seed)).unwrap();
        assert!((estimate.value() - 2.0 - 300f64.sin() / 300.0).abs() < 1e-9, "{estimate}");
    }
}

#[test]
fn a_tolerance_resolves_a_feature_that_only_its_measurement_met() {
    let integral = Integral::new(|x| bump(x, 800.0, 1.0), -INF, INF).unwrap();
    let score = Score::of(50, |seed| {
        (Run::new(10_000_000).seed(seed).rel_tol(1e-9).estimate(&integral).unwrap(), 1.0)
    });
    assert!(
        score.is_usable(Rigour::Quick) && score.converged == 50 && score.mean_evaluations() < 1e5,
        "{score}"
    );
}
