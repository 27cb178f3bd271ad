//! A quick, seeded cut of the study in `benches/honesty.rs`, and the checks that are not rates.

use std::collections::HashSet;

use mcquad::*;
use mcquad_problems::*;
use statrs::distribution::{Binomial, ContinuousCDF, Discrete, StudentsT};

/// Runs every problem of a group before it fails, so that one miss does not hide another.
fn check(group: &str) {
    let mut cut = problems();
    cut.retain(|problem| problem.group() == group);
    let failures = failures(&quick_cut(&cut), &Baseline::read());
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

macro_rules! groups {
    ($($group:ident),*) => {
        const GROUPS: &[&str] = &[$(stringify!($group)),*];

        mod bounds_hold_on {
            $(#[test]
            fn $group() {
                super::check(stringify!($group));
            })*
        }
    };
}

groups!(
    rare, bumps, certain, discs, peaks, posteriors, modes, met, shapes, paths, axes, singular,
    spike, tails, means, line, formulas, steps, suite, choice, tolerance
);

#[test]
fn every_problem_has_a_name_of_its_own_and_a_group_that_is_tested() {
    let mut names = HashSet::new();
    for problem in problems() {
        assert!(GROUPS.contains(&problem.group()), "{}", problem.name);
        assert!(names.insert(problem.name.clone()), "{}", problem.name);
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
fn a_ratio_gets_an_error_bar_of_the_right_size() {
    // The errors of the two outputs nearly cancel, so ignoring their covariance would overrate it.
    let pair = |[x, y]: [f64; 2]| [(x * y).exp() * (10.0 + x), (x * y).exp()];
    let exact = 10.0 + (std::f64::consts::E - 2.0) / 1.317_902_151_454_404;
    for method in [Method::Independent, Method::Sobol, Method::Vegas] {
        let integral = Integral::several(pair, [(0.0, 1.0); 2]).unwrap().method(method);
        let score = Score::of(400, |seed| {
            (integral.estimate(5_000, &mut rng(seed)).unwrap().ratio(0, 1).unwrap(), exact)
        });
        let missed = Bounds::usable().calibrated().missed(&score, Rigour::Quick);
        assert!(missed.is_empty(), "{method:?}: {missed:?}");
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
