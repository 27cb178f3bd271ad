//! A quick, seeded cut of the study in `benches/honesty.rs`, and the accuracy that goes with it.

mod common;

use std::f64::consts::PI;

use common::score::Score;
use common::suite::Family;
use common::table::{Kind, table};
use common::{ESTIMATORS, assert_covers, estimate, most_expected, rng};
use mcquad::*;
use rand_distr::{Bernoulli, Exp1, Poisson, UnitSphere};
use statrs::distribution::{Binomial, ContinuousCDF, Discrete, StudentsT};

/// A true 95% interval stays within this bound in all but one of 10,000 such checks.
#[track_caller]
fn assert_honest(score: &Score, name: &str) {
    assert!(score.misses <= most_expected(0.05, score.runs), "{name}: {score:?}");
}

#[test]
fn intervals_cover_on_the_table() {
    for (case, estimator) in
        table().iter().flat_map(|case| ESTIMATORS.map(|estimator| (case, estimator)))
    {
        if estimator == "HitOrMiss" && case.heights.is_none() {
            continue;
        }
        let name = format!("{estimator} on {}", case.name);
        let score = |n, seeds| {
            Score::of(seeds, |seed| {
                (estimate(estimator, case, &Run::new(n).seed(seed)).unwrap(), case.exact)
            })
        };
        assert_honest(&score(1_000, 400), &name);
        let large = score(1 << 16, 60);
        assert_honest(&large, &name);
        assert!(
            case.kind == Kind::Singular || large.caveats <= most_expected(0.02, large.runs),
            "{name}: {large:?}"
        );
    }
}

#[test]
fn intervals_cover_wherever_a_step_falls() {
    for edge in (0..20).map(|place| 0.25 + f64::from(place) / 20.0 / 1_024.0) {
        let step = |x: f64| f64::from(u8::from(x < edge));
        let line = Score::of(200, |seed| {
            (integrate_with_rng(step, 0.0, 1.0, 16_000, &mut rng(seed)).unwrap(), edge)
        });
        assert_honest(&line, "a step on a line");
        let square =
            Integral::over(|[x, _]| step(x), [(0.0, 1.0); 2]).unwrap().method(Method::Sobol);
        assert_honest(
            &Score::of(200, |seed| (square.estimate(16_000, &mut rng(seed)).unwrap(), edge)),
            "a step in a square",
        );
    }
}

#[test]
fn intervals_cover_on_windows_of_any_width() {
    for (n, centre) in [(300, 0.5), (1_000, 0.43), (10_000, 0.5), (10_000, 0.43)] {
        for width in (0..40).map(|step| 0.01 * 1.11f64.powi(step)) {
            let window = |x: f64| f64::from(u8::from((x - centre).abs() < width / 2.0));
            let run =
                |seed| (integrate_with_rng(window, 0.0, 1.0, n, &mut rng(seed)).unwrap(), width);
            assert_honest(&Score::of(100, run), &format!("a window of {width} at n = {n}"));
        }
    }
}

#[test]
fn intervals_cover_on_a_strip_along_a_face() {
    for (n, depth) in [(8_000, 0.002), (16_000, 0.002), (16_000, 0.004), (30_000, 0.002)] {
        let f = |[x, y]: [f64; 2]| x + f64::from(u8::from(y < depth));
        let run = |seed| {
            (integrate_nd_with_rng(f, [(0.0, 1.0); 2], n, &mut rng(seed)).unwrap(), 0.5 + depth)
        };
        assert_honest(&Score::of(200, run), &format!("a strip of {depth} at n = {n}"));
    }
}

#[test]
fn intervals_cover_on_the_suite() {
    for (family, dimension) in Family::ALL.into_iter().flat_map(|family| [(family, 2), (family, 8)])
    {
        let score = Score::of(100, |seed| {
            let (f, exact) = family.member(dimension, seed);
            (
                integrate_nd_with_rng(f, vec![(0.0, 1.0); dimension], 1 << 15, &mut rng(seed))
                    .unwrap(),
                exact,
            )
        });
        assert_honest(&score, &format!("{family:?} in {dimension} dimensions"));
        assert!(
            !family.is_smooth() || score.caveats <= most_expected(0.05, score.runs),
            "{family:?}: {score:?}"
        );
    }
}

#[test]
fn integrate_meets_its_accuracy_targets() {
    for case in table() {
        let target = match (case.kind, case.name) {
            (Kind::Smooth, _) => 1e-9,
            (Kind::InfiniteRange, _) => 1e-8,
            (_, "x^-1/2" | "(1-x)^-1/2") => 1e-5,
            (_, "x<0.50001") => 2e-4,
            _ => continue,
        };
        let score = Score::of(50, |seed| {
            (estimate("integrate", &case, &Run::new(1 << 16).seed(seed)).unwrap(), case.exact)
        });
        assert!(score.relative_rmse() < target, "{}: {:e}", case.name, score.relative_rmse());
    }
}

#[test]
fn a_divergent_integral_carries_a_caveat() {
    for seed in 0..50 {
        let mean = SampleMean::new(f64::recip, 0.0, 1.0)
            .unwrap()
            .estimate(1 << 16, &mut rng(seed))
            .unwrap();
        let tail =
            integrate_with_rng(f64::recip, 1.0, f64::INFINITY, 1 << 16, &mut rng(seed)).unwrap();
        for estimate in
            [mean, tail, integrate_with_rng(f64::recip, 0.0, 1.0, 1 << 16, &mut rng(seed)).unwrap()]
        {
            assert!(estimate.to_string().contains("unreliable"), "{estimate}");
        }
    }
    // With this many samples the pole is cut off by the spacing of floats, and no longer stands out.
    assert!(
        integrate_with_rng(f64::recip, 0.0, 1.0, 1 << 27, &mut rng(0)).unwrap().caveat().is_some()
    );
}

#[test]
fn no_hits_is_not_certainty() {
    let missed =
        HitOrMiss::new(|_| 0.0, 0.0, 2.0, 0.0, 1.0).unwrap().estimate(1_000, &mut rng(1)).unwrap();
    let interval = missed.confidence_interval(0.95).unwrap();
    assert_eq!(
        (missed.value(), missed.caveat(), *interval.start()),
        (0.0, Some(Caveat::OnlyZeros), 0.0)
    );
    // The exact bound for no hits in 1,000 is 1 − 0.025^(1/1000) of the area.
    assert!((2.0 * 0.003_68..0.01).contains(interval.end()));
}

#[test]
fn binomial_intervals_cover_rare_hits_without_a_caveat_to_help() {
    let interval = |hits: u64| {
        let thrown = std::cell::Cell::new(0);
        let region =
            HitOrMiss::region(|[_]| thrown.replace(thrown.get() + 1) < hits, [(0.0, 1.0)]).unwrap();
        region.estimate(500, &mut rng(1)).unwrap().confidence_interval(0.95).unwrap()
    };
    let intervals: Vec<_> = (0..=500).map(interval).collect();
    for share in (1..200).map(|step| f64::from(step).powi(2) * 1e-5) {
        let binomial = Binomial::new(share, 500).unwrap();
        let covering = (0..=500).filter(|&hits| intervals[hits as usize].contains(&share));
        assert!(covering.map(|hits| binomial.pmf(hits)).sum::<f64>() > 0.945, "{share}");
    }
}

#[test]
fn independent_intervals_are_students_t() {
    for (n, level) in
        [2, 3, 4, 10, 100, 100_000].into_iter().flat_map(|n| [(n, 0.5), (n, 0.95), (n, 0.999)])
    {
        let estimate = instances::x_squared().estimate(n, &mut rng(n)).unwrap();
        let ours = (estimate.confidence_interval(level).unwrap().end() - estimate.value())
            / estimate.std_error();
        let theirs =
            StudentsT::new(0.0, 1.0, n as f64 - 1.0).unwrap().inverse_cdf(0.5 + level / 2.0);
        assert!((ours / theirs - 1.0).abs() < 1e-4, "{ours} against {theirs} at n = {n}");
    }
}

#[test]
fn expectations_cover_for_every_kind_of_distribution() {
    type Seeded<'a> = &'a dyn Fn(u64) -> Result<Estimate, Error>;
    let runs: [(Seeded, f64); 5] = [
        (
            &|seed| expectation(|k: f64| k * k, Poisson::new(3.0).unwrap(), 3_000, &mut rng(seed)),
            12.0,
        ),
        (&|seed| expectation(f64::from, Bernoulli::new(0.3).unwrap(), 3_000, &mut rng(seed)), 0.3),
        (
            &|seed| expectation(|[x, y, _]: [f64; 3]| x * x + y, UnitSphere, 3_000, &mut rng(seed)),
            1.0 / 3.0,
        ),
        (
            &|seed| {
                ImportanceSampling::new(|x: f64| (-2.0 * x).exp(), Exp1, |x| (-x).exp())
                    .estimate(3_000, &mut rng(seed))
            },
            0.5,
        ),
        (&|seed| instances::pi().estimate_direct(3_000, &mut rng(seed)), PI),
    ];
    for (run, exact) in runs {
        let score = Score::of(400, |seed| (run(seed).unwrap(), exact));
        assert_honest(&score, "an expectation");
        assert_eq!(score.caveats, 0);
    }
}

#[test]
fn a_ratio_gets_an_error_bar_of_the_right_size() {
    // The errors of the two outputs nearly cancel, so ignoring their covariance would overrate it.
    let pair = |[x, y]: [f64; 2]| [(x * y).exp() * (10.0 + x), (x * y).exp()];
    let exact = 10.0 + (std::f64::consts::E - 2.0) / 1.317_902_151_454_404;
    for method in [Method::Independent, Method::Sobol, Method::Vegas] {
        let integral = Integral::several(pair, [(0.0, 1.0); 2]).unwrap().method(method);
        let score = Score::of(400, |seed| {
            (integral.estimate(5_000, &mut rng(seed)).unwrap().ratio(0, 1).unwrap(), exact)
        });
        assert_honest(&score, "a ratio");
        assert!(
            400 - score.misses <= most_expected(0.97, 400),
            "{method:?} is too cautious: {score:?}"
        );
    }
    assert_covers(
        &Integral::several(pair, [(0.0, 1.0); 2])
            .unwrap()
            .estimate(50_000, &mut rng(1))
            .unwrap()
            .ratio(0, 1)
            .unwrap(),
        exact,
    );
}
