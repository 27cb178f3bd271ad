//! When a run with a tolerance stops, and when it must not.

use mcquad::*;
use mcquad_problems::{Rigour, Score, assert_covers};

/// A budget that no test could spend.
const ENDLESS: u64 = 1 << 50;

#[test]
fn independent_sampling_spends_what_theory_asks() {
    for (tolerance, level, z) in [(1e-2, 0.95, 1.96), (1e-3, 0.95, 1.96), (1e-3, 0.999, 3.29)] {
        let needed = 4.0 / 45.0 * (z / tolerance) * (z / tolerance);
        for seed in 0..20 {
            let run = Run::new(u64::MAX)
                .seed(seed)
                .abs_tol(tolerance)
                .rel_tol(1e-12)
                .level(level)
                .min_evaluations(0);
            let spent = run.estimate(&instances::x_squared()).unwrap().evaluations() as f64;
            assert!((0.8..1.3).contains(&(spent / needed)), "{spent} against {needed}");
        }
    }
}

#[test]
fn a_run_does_not_stop_on_a_caveat() {
    let pole = SampleMean::new(f64::recip, 0.0, 1.0).unwrap();
    for seed in 0..20 {
        let estimate = Run::new(100_000).seed(seed).abs_tol(1e3).estimate(&pole).unwrap();
        assert_eq!((estimate.status(), estimate.evaluations()), (Status::NotConverged, 100_000));
        assert!(estimate.to_string().ends_with("(did not converge)"));
    }
}

#[test]
fn one_value_meets_only_a_tolerance_that_allows_for_another() {
    let rare = SampleMean::new(|x| if x < 1e-5 { 1e5 } else { 1.0 }, 0.0, 1.0).unwrap();
    let run = Run::new(ENDLESS).seed(1);
    assert_covers(
        &run.clone().min_evaluations(700_000).rel_tol(0.1).estimate(&rare).unwrap(),
        2.0 - 1e-5,
    );
    for (usual, exact) in [(1.0, 1.0 - 2e-5), (0.0, 2e-5)] {
        let event =
            SampleMean::new(|x| if x < 2e-5 { 1.0 - usual } else { usual }, 0.0, 1.0).unwrap();
        let score = Score::of(100, |seed| {
            (run.clone().seed(seed).abs_tol(1e-5).estimate(&event).unwrap(), exact)
        });
        assert!(score.is_usable(Rigour::Quick) && score.converged == 100, "{score}");
    }
}

#[test]
fn the_default_minimum_meets_a_one_in_a_thousand_event() {
    let f = |x: f64| x + if x < 1e-3 { 1e3 } else { 0.0 };
    let run = |seed| Run::new(ENDLESS).seed(seed).rel_tol(0.2);
    let score = Score::of(1_000, |seed| {
        (run(seed).estimate(&SampleMean::new(f, 0.0, 1.0).unwrap()).unwrap(), 1.5)
    });
    assert!(score.is_usable(Rigour::Study), "{score}");
}

#[test]
fn every_method_spends_its_minimum() {
    for (least, method) in [0, 300, 20_000, 300_000]
        .into_iter()
        .flat_map(|least| mcquad_problems::METHODS.map(|method| (least, method)))
    {
        let integral = Integral::over(|[x, y]| x + y, [(0.0, 1.0); 2]).unwrap().method(method);
        let estimate = Run::new(ENDLESS)
            .seed(1)
            .min_evaluations(least)
            .rel_tol(0.5)
            .estimate(&integral)
            .unwrap();
        assert!(
            (least..8 * least.max(2_000)).contains(&estimate.evaluations()),
            "{method:?} {least}: {}",
            estimate.evaluations()
        );
    }
}

/// The farthest that the reported 95% interval reaches from the value.
fn half_width(estimate: &Estimate) -> f64 {
    let (low, high) = estimate.confidence_interval(0.95).unwrap().into_inner();
    (estimate.value() - low).max(high - estimate.value())
}

#[test]
fn a_constant_stops_early_and_converges_only_if_its_interval_meets_the_tolerance() {
    let run = || Run::new(ENDLESS).seed(1);
    for (constant, run, allowed, status) in [
        (2.5, run().rel_tol(1e-3), 2.5e-3, Status::Converged),
        (2.5, run().rel_tol(2e-4).min_evaluations(100), 5e-4, Status::Converged),
        (0.0, run().abs_tol(1e-3), 1e-3, Status::Converged),
        (2.5, run().rel_tol(1e-7), 2.5e-7, Status::NotConverged),
        (2.5, run().rel_tol(1e-13), 2.5e-13, Status::NotConverged),
        (-2.5, run().abs_tol(1e-12), 1e-12, Status::NotConverged),
    ] {
        for estimate in [
            run.estimate(&SampleMean::new(|_| constant, 0.0, 1.0).unwrap()),
            run.estimate(&Integral::new(|_| constant, 0.0, 1.0).unwrap()),
            run.estimate(&Integral::over(|_| constant, [(0.0, 1.0); 3]).unwrap()),
            run.estimate(&Integral::over(|_| constant, Normals(3)).unwrap()),
            run.estimate(&Expectation::new(|_: f64| constant, rand_distr::Exp1)),
        ] {
            let estimate = estimate.unwrap();
            assert_eq!((estimate.value(), estimate.status()), (constant, status), "{run:?}");
            assert_eq!(half_width(&estimate) <= allowed, status == Status::Converged, "{run:?}");
            assert!(estimate.evaluations() < 150_000, "{}", estimate.evaluations());
        }
    }
}

#[test]
fn a_zero_or_constant_output_does_not_hold_up_a_tolerance_that_it_cannot_meet() {
    let run = Run::new(ENDLESS).seed(1).abs_tol(1e-8);
    let all = run
        .estimate(&Integral::several(|x: f64| [x.exp(), 0.0, 3.0], (0.0, 1.0)).unwrap())
        .unwrap();
    let alone = run.estimate(&Integral::new(f64::exp, 0.0, 1.0).unwrap()).unwrap();
    let numbers = |own: &Estimate| (own.value(), own.std_error(), own.evaluations());
    assert_eq!(numbers(&all[0]), numbers(&alone));
    assert_eq!(
        (alone.status(), all[1].caveat(), all[2].value()),
        (Status::Converged, Some(Caveat::OnlyZeros), 3.0)
    );
    assert_eq!(all.map(|output| output.status()), [Status::NotConverged; 3]);
}

#[test]
fn a_run_has_converged_only_if_every_interval_meets_the_tolerance() {
    let f = |x: &[f64]| [x[0].exp(), 0.0, 3.0, 1e-9 * f64::from(x[0] < 1e-4)];
    for (dimension, method) in [(1, Method::Adaptive), (1, Method::Independent), (2, Method::Sobol)]
    {
        let integral = Integral::several(f, vec![(0.0, 1.0); dimension]).unwrap().method(method);
        for (seed, tolerance) in (0..40).zip([1e-2, 1e-3, 1e-4, 1e-5, 1e-9].into_iter().cycle()) {
            let all = Run::new(300_000).seed(seed).abs_tol(tolerance).estimate(&integral).unwrap();
            let widest = all.iter().map(half_width).fold(0.0, f64::max);
            let has_converged = all.iter().any(|output| output.status() == Status::Converged);
            assert!(!has_converged || widest <= tolerance, "{method:?} {tolerance}: {widest}");
            assert!(has_converged || tolerance < 1e-2, "{method:?}: {all:?}");
        }
    }
    // Its interval is infinite, and so is what a relative tolerance allows around −∞.
    let nothing = Integral::ln(|_| f64::NEG_INFINITY, [(0.0, 1.0); 2]).unwrap();
    let estimate = Run::new(300_000).seed(1).rel_tol(0.1).estimate(&nothing).unwrap();
    assert_eq!(estimate.status(), Status::NotConverged);
}

#[test]
fn a_tolerance_below_rounding_ends_soon() {
    for run in [
        Run::new(ENDLESS).rel_tol(1e-17),
        Run::new(ENDLESS).abs_tol(1e-30),
        Run::new(ENDLESS).rel_tol(0.0),
    ] {
        let run = run.seed(1);
        for estimate in [
            run.estimate(&instances::pi()),
            run.estimate(&instances::x_squared()),
            run.estimate(&Integral::new(f64::exp, 0.0, 1.0).unwrap()),
            run.estimate(&Integral::new(|x| (x - 0.3).abs().powf(-0.8), 0.0, 1.0).unwrap()),
            run.estimate(&Integral::new(|_| 1.0, 0.0, 1.0).unwrap()),
            run.estimate(&Integral::over(|[x, y]| x * y, [(0.0, 1.0); 2]).unwrap()),
        ] {
            let estimate = estimate.unwrap();
            assert_eq!(estimate.status(), Status::NotConverged);
            assert!(estimate.evaluations() < 1_000_000, "{}", estimate.evaluations());
        }
    }
    let single = Integral::new_f32(f32::exp, 0.0, 1.0).unwrap();
    let estimate = Run::new(ENDLESS).seed(1).rel_tol(1e-9).estimate(&single).unwrap();
    assert_eq!(estimate.status(), Status::NotConverged);
    assert_covers(&estimate, 1f64.exp_m1());
}
