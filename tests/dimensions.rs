//! Boxes of many dimensions.

use std::cell::Cell;
use std::f64::consts::PI;

use mcquad::*;
use mcquad_problems::{METHODS, Score, assert_covers, most_expected, rng};

const INF: f64 = f64::INFINITY;

fn run(f: impl Fn(&[f64]) -> f64, bounds: &[(f64, f64)], n: u64) -> Result<Estimate, Error> {
    integrate_nd_with_rng(f, bounds, n, &mut rng(1))
}

fn peak(x: &[f64], centre: f64) -> f64 {
    (-100.0 * x.iter().map(|x| (x - centre).powi(2)).sum::<f64>()).exp()
}

#[test]
fn every_method_takes_reversed_and_infinite_sides() {
    let f = |[x, y, z]: [f64; 3]| x * (-y).exp() * (-z * z).exp();
    for method in METHODS {
        let integral =
            Integral::over(f, [(2.0, 0.0), (0.0, INF), (-INF, INF)]).unwrap().method(method);
        let estimate = integral.estimate(100_000, &mut rng(1)).unwrap();
        assert_covers(&estimate, -2.0 * PI.sqrt());
        assert_eq!(estimate.method(), method);
    }
}

#[test]
fn arrays_and_slices_give_the_same_bits() {
    let bounds: [(f64, f64); 11] = std::array::from_fn(|axis| (0.0, axis as f64 + 1.0));
    let f = |x: &[f64]| x.iter().zip(1..).map(|(x, rate)| x.sqrt() * f64::from(rate)).sum();
    assert_eq!(
        integrate_nd_with_rng(|x| f(&x), bounds, 30_000, &mut rng(1)),
        run(f, &bounds, 30_000)
    );
}

#[test]
fn the_textbook_estimators_work_on_boxes() {
    let bounds = vec![(-1.0, 1.0); 3];
    let square = |x: &[f64]| x.iter().map(|x| x * x).sum::<f64>();
    let settings = Run::new(100_000).seed(1);
    assert_covers(&settings.estimate(&SampleMean::over(square, &bounds).unwrap()).unwrap(), 8.0);
    assert_covers(
        &settings
            .estimate(&HitOrMiss::over(|x| square(x) - 2.0, &bounds, -2.0, 1.0).unwrap())
            .unwrap(),
        -8.0,
    );
    assert_covers(
        &settings.estimate(&HitOrMiss::region(|x| square(x) < 1.0, &bounds).unwrap()).unwrap(),
        4.0 * PI / 3.0,
    );
}

#[test]
fn errors_name_the_axis_or_the_point() {
    let message =
        |bounds: &[(f64, f64)]| run(|x| (x[1] - 0.5).ln(), bounds, 100).unwrap_err().to_string();
    assert!(message(&[]).contains("bounds.len() = 0"));
    assert!(message(&vec![(0.0, 1.0); 100_001]).contains("100,000"));
    assert!(message(&[(0.0, 1.0), (0.0, f64::NAN)]).contains("bounds[1].1 = NaN"));
    assert!(message(&[(7.0, 7.001), (0.0, 1.0)]).contains("NaN at x = [7.000"));
    let unbounded = HitOrMiss::region(|_| true, [(0.0, 1.0), (-INF, 0.0)]).unwrap_err();
    assert!(unbounded.to_string().contains("bounds[1].0 = -inf"));
}

#[test]
fn budgets_are_kept_with_training_included() {
    let budgets = [
        1, 2, 99, 100, 103, 200, 505, 2_047, 2_048, 4_095, 4_096, 5_000, 8_192, 10_000, 77_777,
        300_000,
    ];
    for (n, dimension) in budgets.into_iter().flat_map(|n| [(n, 2), (n, 9)]) {
        for method in [None, Some(Method::Vegas)] {
            let calls = Cell::new(0);
            let counted = |x: &[f64]| {
                calls.set(calls.get() + 1);
                x[0] * x[1]
            };
            let integral = Integral::over(counted, vec![(0.0, 1.0); dimension]).unwrap();
            let integral = method.into_iter().fold(integral, Integral::method);
            assert_eq!(integral.estimate(n, &mut rng(n)).unwrap().evaluations(), calls.get());
            assert!(calls.get() <= n && 10 * calls.get() >= 9 * n, "{} of {n}", calls.get());
        }
    }
}

#[test]
fn training_survives_flat_sparse_and_extreme_integrands() {
    type Function = fn([f64; 3]) -> f64;
    let cases: [(Function, f64); 5] = [
        (|[x, y, _]| if x < 0.1 && y < 0.3 { 1.0 } else { 0.0 }, 0.03),
        (|_| 2.5, 2.5),
        (|[x, y, z]| 1e200 * x * y * z, 1.25e199),
        (|[x, y, z]| 1e-200 * x * y * z, 1.25e-201),
        (|[x, y, z]| 1e9 + x * y * z, 1e9 + 0.125),
    ];
    for method in [None, Some(Method::Vegas)] {
        let run = |f: Function| {
            let integral = method
                .into_iter()
                .fold(Integral::over(f, [(0.0, 1.0); 3]).unwrap(), Integral::method);
            integral.estimate(50_000, &mut rng(1)).unwrap()
        };
        assert_eq!(run(|_| 0.0).caveat(), Some(Caveat::OnlyZeros));
        cases.iter().for_each(|&(f, exact)| assert_covers(&run(f), exact));
        assert!(run(cases[4].0).std_error() < 1e-3);
    }
}

#[test]
fn a_volume_beyond_f64_gives_the_value_if_it_fits() {
    let (huge, tiny) = (vec![(0.0, 10.0); 500], vec![(0.0, 0.1); 500]);
    assert_covers(&run(|x| 1e-300 * x[0], &huge, 2_000).unwrap(), 5e200);
    assert_covers(&run(|x| 1e300 * x[0], &tiny, 2_000).unwrap(), 5e-202);
    assert_eq!(run(|_| 1.0, &huge, 5_000), Err(Error::Overflow));
    assert_eq!(run(|_| 1.0, &tiny, 5_000), Err(Error::Underflow));
}

#[test]
fn axes_past_the_tables_are_sampled_too() {
    for method in [Method::Sobol, Method::Lattice, Method::Vegas] {
        let integral =
            Integral::over(|x| x[1_099] * x[1_098] + x[0], vec![(0.0, 1.0); 1_100]).unwrap();
        assert_covers(&integral.method(method).estimate(5_000, &mut rng(1)).unwrap(), 0.75);
    }
}

#[test]
fn a_peak_in_a_large_box_is_found_or_flagged() {
    let bounds = [(-2.0, 2.0), (0.0, 2.0), (0.0, 2.0), (0.0, 2.0)];
    let score = Score::of(300, |seed| {
        (
            integrate_nd_with_rng(|x| peak(&x, 0.5), bounds, 10_000, &mut rng(seed)).unwrap(),
            PI * PI / 1e4,
        )
    });
    assert!(score.misses <= most_expected(0.05, score.runs), "{score:?}");
}

#[test]
fn both_of_two_peaks_are_found() {
    for (n, height) in [(20_000, 1.0), (200_000, 1.0), (200_000, 0.05)] {
        let f = |x: [f64; 4]| peak(&x, 0.25) + height * peak(&x, 0.75);
        let exact = (1.0 + height) * (PI.sqrt() / 20.0 * (libm::erf(2.5) + libm::erf(7.5))).powi(4);
        let score = Score::of(100, |seed| {
            (integrate_nd_with_rng(f, [(0.0, 1.0); 4], n, &mut rng(seed)).unwrap(), exact)
        });
        assert!(score.misses <= most_expected(0.05, score.runs), "{score:?}");
        // Losing a peak would cost height / (1 + height).
        assert!(score.relative_rmse() < height / 10.0, "{n}: {score:?}");
    }
}

#[test]
fn a_trained_map_helps_a_similar_integrand() {
    let (calls, bounds) = (Cell::new(0), [(0.0, 1.0); 4]);
    let counted = |x: [f64; 4]| {
        calls.set(calls.get() + 1);
        peak(&x, 0.5)
    };
    let trainer = Integral::over(counted, bounds).unwrap();
    for n in [500, 819, 820, 3_277] {
        trainer.train(n, &mut rng(1)).unwrap();
        assert!(calls.replace(0) <= n);
    }
    for n in (500..700).step_by(9) {
        // A search that finds nothing goes on for longest.
        Integral::over(|x| 0.0 * counted(x), bounds).unwrap().train(n, &mut rng(1)).unwrap();
        assert!(calls.replace(0) <= n);
    }
    let map = trainer.train(20_000, &mut rng(1)).unwrap();
    let similar = Integral::over(|x| peak(&x, 0.51), bounds).unwrap();
    let mapped =
        similar.clone().with_map(map.clone()).unwrap().estimate(10_000, &mut rng(2)).unwrap();
    assert_covers(&mapped, PI * PI / 1e4);
    assert!(
        10.0 * mapped.std_error()
            < similar.method(Method::Sobol).estimate(10_000, &mut rng(2)).unwrap().std_error()
    );
    assert!(Integral::new(|x| x, 0.0, 1.0).unwrap().with_map(map).is_err());
}

#[test]
fn normals_beat_independent_draws() {
    let integral = Integral::over(|z| (z.iter().sum::<f64>() / 16.0).exp(), Normals(64)).unwrap();
    let [best, plain] = [integral.clone(), integral.method(Method::Independent)]
        .map(|integral| integral.estimate(1 << 17, &mut rng(1)).unwrap());
    assert_covers(&best, 0.125f64.exp());
    assert_covers(&plain, 0.125f64.exp());
    assert!(3.0 * best.std_error() < plain.std_error());
}

#[test]
fn covariances_match_theory_at_any_scale() {
    let outputs = Integral::several(|x| [1e150 * x, -1e-150 * x * x, 1.0], (0.0, 1.0))
        .unwrap()
        .method(Method::Independent);
    let estimates = outputs.estimate(1_000_000, &mut rng(1)).unwrap();
    let covariance = estimates.covariance();
    // cov(x, x²) = 1/12, which a million samples find to about 0.1%.
    assert!((covariance[0][1] * 1e6 * 12.0 + 1.0).abs() < 0.01);
    assert_eq!((covariance[0][1], covariance[0][2]), (covariance[1][0], 0.0));
    assert!(estimates.ratio(0, 3).is_err());
}

#[test]
fn a_bad_density_is_an_error() {
    let estimator = ImportanceSampling::new(|x: f64| x, rand_distr::Exp1, |_| -1.0);
    assert!(
        estimator.estimate(10, &mut rng(1)).unwrap_err().to_string().contains("density(x) = -1.0")
    );
}

#[test]
fn smoothing_stays_out_of_corners_where_cosines_round_to_one() {
    // About one point in a million would otherwise fall where the denominator is zero.
    let f = |[x, y]: [f64; 2]| (x * x + y * y) / (2.0 - x.cos() - y.cos());
    let run = |method| {
        Integral::over(f, [(0.0, 1.0); 2]).unwrap().method(method).estimate(1 << 24, &mut rng(1))
    };
    let (smoothed, plain) = (run(Method::SmoothedLattice).unwrap(), run(Method::Lattice).unwrap());
    assert!(
        (smoothed.value() - plain.value()).abs() < 5.0 * (smoothed.std_error() + plain.std_error())
    );
}

#[test]
fn an_error_stays_short_in_many_dimensions() {
    let error = run(|_| f64::NAN, &vec![(0.0, 1.0); 100_000], 10).unwrap_err();
    assert!(error.to_string().contains("99988 more"));
    assert!(error.to_string().len() < 400 && format!("{error:?}").len() < 400);
}

#[test]
fn a_thousand_outputs_fit_on_the_stack_of_a_thread() {
    const OUTPUTS: usize = 1_000;
    let f = |[x, y]: [f64; 2]| std::array::from_fn::<_, OUTPUTS, _>(|index| x + index as f64 * y);
    let check = move || {
        let integral = Integral::several(f, [(0.0, 1.0); 2]).unwrap();
        for integral in [integral.clone().method(Method::Independent), integral] {
            let estimates = Run::new(5_000).seed(1).estimate(&integral).unwrap();
            assert_covers(&estimates[OUTPUTS - 1], OUTPUTS as f64 / 2.0);
            assert_covers(&estimates.ratio(3, 1).unwrap(), 2.0);
            assert!(estimates.covariance()[OUTPUTS - 1][500] > 0.0);
            assert_eq!(estimates.to_string().matches('±').count(), OUTPUTS);
        }
    };
    std::thread::spawn(check).join().unwrap();
}
