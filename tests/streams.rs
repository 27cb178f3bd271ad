//! The keyed generator, tested for the correlations that would spoil an error bar.

use std::cell::RefCell;

use mcquad::{Estimator, Run, SampleMean};
use rand::{Rng, RngExt};
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// Every coordinate of a run in the unit cube, point by point.
fn coordinates(dimension: usize, n: u64, seed: u64) -> Vec<f64> {
    let seen = RefCell::new(Vec::new());
    let record = |x: &[f64]| {
        seen.borrow_mut().extend_from_slice(x);
        0.0
    };
    Run::new(n)
        .seed(seed)
        .estimate(&SampleMean::over(record, vec![(0.0, 1.0); dimension]).unwrap())
        .unwrap();
    seen.into_inner()
}

/// Pearson's test of pairs on a 16 by 16 grid, at a level of one in a million on either side. It
/// looks at the leading bits, and again twelve bits down.
#[track_caller]
fn assert_independent(pairs: impl Iterator<Item = (f64, f64)> + Clone, name: &str) {
    for scale in [16.0, 65_536.0] {
        let (mut counts, cell) = ([0.0; 256], |x: f64| (x * scale) as usize % 16);
        pairs.clone().for_each(|(x, y)| counts[16 * cell(x) + cell(y)] += 1.0);
        let expected = counts.iter().sum::<f64>() / 256.0;
        let statistic =
            counts.iter().map(|count| (count - expected) * (count - expected) / expected).sum();
        let p = ChiSquared::new(255.0).unwrap().cdf(statistic);
        assert!((1e-6..1.0 - 1e-6).contains(&p), "{name}: p = {p}");
    }
}

/// Pairs that share no number, `lag` apart.
fn lagged(values: &[f64], lag: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
    values
        .chunks_exact(2 * lag)
        .flat_map(move |part| part.iter().copied().zip(part[lag..].iter().copied()))
}

#[test]
fn lanes_steps_batches_and_axes_are_independent() {
    for dimension in [1, 2, 3] {
        let values = coordinates(dimension, 1 << 20, 0);
        for lag in (1..=17).chain([24, 32, 512, 1_024, 1_536, 2_048, 4_096]) {
            assert_independent(
                lagged(&values, lag),
                &format!("lag {lag} in {dimension} dimensions"),
            );
        }
    }
}

#[test]
fn neighbouring_seeds_and_batches_start_apart() {
    let starts: Vec<Vec<f64>> = (0..20_000).map(|seed| coordinates(1, 8, seed)).collect();
    let batches: Vec<Vec<f64>> =
        coordinates(1, 1_024 * 10_000, 0).chunks(1_024).map(|batch| batch[..8].to_vec()).collect();
    for (starts, name) in [(starts, "seeds"), (batches, "batches")] {
        for (first, second) in (0..64).map(|lanes| (lanes / 8, lanes % 8)) {
            assert_independent(
                starts.as_chunks::<2>().0.iter().map(|pair| (pair[0][first], pair[1][second])),
                name,
            );
        }
    }
}

#[test]
fn neighbouring_seeds_share_no_numbers() {
    let mut all: Vec<u64> =
        (0..100).flat_map(|seed| coordinates(1, 10_000, seed)).map(f64::to_bits).collect();
    all.sort_unstable();
    all.dedup();
    // A million 52-bit numbers hold a repeat once in 9,000 tries.
    assert_eq!(all.len(), 1_000_000);
}

#[test]
fn the_draws_of_a_users_estimator_are_independent() {
    struct Recorder(RefCell<Vec<f64>>);
    impl Estimator for Recorder {
        fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
            self.0.borrow_mut().extend((0..4).map(|_| rng.random::<f64>()));
            0.0
        }
    }
    let recorder = Recorder(RefCell::default());
    Run::new(1 << 18).seed(0).estimate(&recorder).unwrap();
    for lag in (1..=9).chain([32, 4_096]) {
        assert_independent(lagged(&recorder.0.borrow(), lag), &format!("lag {lag}"));
    }
}
